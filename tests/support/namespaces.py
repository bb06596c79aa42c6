"""Hosts of our own: network namespaces joined by virtual cables, with no route to anywhere else."""

import ctypes
import os
import secrets
import shutil
import socket
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from tests.support.samples import need

_CLONE_NEWNET = 0x40000000


class Host:
    def __init__(self):
        need(hasattr(os, "geteuid") and os.geteuid() == 0 and shutil.which("ip"), "root and iproute2, for namespaces")
        self.name = f"lexgate-{secrets.token_hex(4)}"
        made = subprocess.run(["ip", "netns", "add", self.name], capture_output=True)
        need(made.returncode == 0, "permission to make network namespaces")
        self.prefix = ["ip", "netns", "exec", self.name]
        self.ip("link set lo up")

    def __enter__(self):
        return self

    def __exit__(self, *_):
        subprocess.run(["ip", "netns", "delete", self.name], check=True)
        shutil.rmtree(Path("/etc/netns", self.name), ignore_errors=True)

    def knows(self, hosts):
        """Give the programs that run here these lines as their only names."""
        folder = Path("/etc/netns", self.name)
        folder.mkdir(parents=True)
        (folder / "hosts").write_text(hosts)
        (folder / "resolv.conf").write_text("nameserver 127.0.0.1\n")

    def ip(self, command):
        subprocess.run(["ip", "-n", self.name, *command.split()], check=True)

    def run(self, *command, **options):
        return subprocess.run([*self.prefix, *map(str, command)], capture_output=True, timeout=60, **options)

    def cable(self, device, addresses, other, other_addresses):
        self.ip(f"link add {device} type veth peer name {device} netns {other.name}")
        for host, own in ((self, addresses), (other, other_addresses)):
            for address in own:
                host.ip(f"address add {address} dev {device}" + (" nodad" if ":" in address else ""))
            host.ip(f"link set {device} up")

    def call(self, function):
        """Run `function` in a thread that is inside this host. Sockets that it opens stay there."""

        def inside():
            with Path("/run/netns", self.name).open() as handle:
                assert ctypes.CDLL(None).setns(handle.fileno(), _CLONE_NEWNET) == 0
            return function()

        with ThreadPoolExecutor(1) as pool:
            return pool.submit(inside).result()

    def listen(self, address, port=0):
        family = socket.AF_INET6 if ":" in address else socket.AF_INET
        return self.call(lambda: socket.create_server((address, port), family=family))
