"""A real `lexgate run` in a process of its own, and clients that go through it."""

import http.client
import re
import socket
import sqlite3
import ssl
import subprocess
import sys
import threading
import time
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlencode, urljoin, urlsplit

import h2.config
import h2.connection
import h2.events

LEXGATE = [sys.executable, "-m", "lexgate"]


def wait_for(condition, seconds=20):
    """Poll until `condition` gives something true, and return that."""
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.01)
    return result


def lexgate(*arguments, **options):
    command = [*LEXGATE, *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, timeout=170, **options)


@dataclass
class Answer:
    status: int
    headers: object
    body: bytes

    @property
    def verdict(self):
        """X-Lexgate-Verdict without its reference."""
        return self.headers.get("x-lexgate-verdict", "").partition("; ref=")[0]


class Proxy:
    def __init__(self, folder, *arguments, settings=None, listen="127.0.0.1:0", prefix=(), program=LEXGATE):
        self.state, self.config = folder / "state", folder / "lexgate.toml"
        self.ca = self.state / "ca" / "mitmproxy-ca-cert.pem"
        arguments = (*arguments, "--listen", listen) if listen else arguments
        if settings is not None:
            self.config.write_text(settings)
            arguments = (*arguments, "--config", self.config)
        self._start([*prefix, *program, "run", "--verbose", "--state-dir", self.state, *arguments])

    def _start(self, command):
        self.lines = []
        self.process = subprocess.Popen(
            list(map(str, command)), stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
        )
        self._reader = threading.Thread(target=lambda: [self.lines.append(x) for x in self.process.stdout], daemon=True)
        self._reader.start()
        pattern = re.compile(r"listening (?:on|at) \[?(\S+?)\]?:(\d+)\.")
        ready = wait_for(lambda: pattern.search(self.output) or self.process.poll() is not None, 60)
        assert ready is not True, self.output
        self.host, self.port = ready[1], int(ready[2])
        self.url = f"http://{self.host}:{self.port}"

    def said(self, name):
        """What the start-up text gives after a name and a colon."""
        return wait_for(lambda: re.search(rf"{name}: (\S+)", self.output))[1]

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.terminate()
        try:
            self.process.wait(20)
        finally:
            self.process.kill()
        self._reader.join(5)
        self.process.stdout.close()

    @property
    def output(self):
        return "".join(self.lines)

    def command(self, *arguments, status=0, **options):
        """Run another command on this proxy's settings and state."""
        settings = ["--config", self.config] if self.config.exists() and arguments[0] != "password" else []
        result = lexgate(*arguments, "--state-dir", self.state, *settings, **options)
        assert result.returncode == status and "Traceback" not in result.stderr, result.stderr
        return result.stdout + result.stderr

    def stored(self, query="SELECT address FROM verdicts"):
        if not (self.state / "journal.sqlite").exists():
            return []
        with closing(sqlite3.connect(self.state / "journal.sqlite")) as database, database:
            try:
                return database.execute(query).fetchall()
            except sqlite3.OperationalError:  # not made yet
                return []

    def report(self, url, blocked=None, connection=None):
        """Press "This is wrong" on a block page."""
        form = (blocked or self.get(url)).body.decode()
        action, sealed = re.search(r'action="(.*?)".*name="page" value="(.*?)"', form, re.DOTALL).groups()
        return self.get(urljoin(url, action), method="POST", body=urlencode({"page": sealed}), connection=connection)

    @property
    def metrics_port(self):
        return urlsplit(self.said("Metrics")).port

    def metrics(self):
        lines = self._observe("/metrics").read().decode().splitlines()
        return {name: float(value) for name, value in (line.rsplit(" ", 1) for line in lines if line[0] != "#")}

    def health(self):
        return self._observe("/health").status

    def _observe(self, path):
        connection = http.client.HTTPConnection("127.0.0.1", self.metrics_port, timeout=30)
        connection.request("GET", path, headers={"Connection": "close"})
        return connection.getresponse()

    def logged(self, url):
        """The verdict that the proxy printed for an address."""
        return wait_for(
            lambda: next((x.split(f" {url} ")[1].strip() for x in self.lines[::-1] if f" {url} " in x), None)
        )

    def peak_memory(self, reset=False):
        """In megabytes."""
        folder = Path(f"/proc/{self.process.pid}")
        if reset:
            (folder / "clear_refs").write_text("5")
        return int(re.search(r"VmHWM:\s*(\d+)", (folder / "status").read_text())[1]) / 1000

    def context(self):
        return ssl.create_default_context(cafile=self.ca)

    def connect(self, url, timeout=30, source=None):
        """`source` is another of this computer's addresses, to stand for another device."""
        target, options = urlsplit(url), {"timeout": timeout, "source_address": source and (source, 0)}
        if target.scheme == "http":
            return http.client.HTTPConnection(self.host, self.port, **options)
        connection = http.client.HTTPSConnection(self.host, self.port, context=self.context(), **options)
        connection.set_tunnel(target.hostname, target.port or 443)
        return connection

    def open(self, url, headers=None, method="GET", body=None, connection=None):
        connection = connection or self.connect(url)
        target = url if url.startswith("http:") else "/" + url.split("/", 3)[3]
        connection.request(method, target, body, headers or {})
        return connection.getresponse()

    def get(self, url, headers=None, method="GET", body=None, connection=None, source=None):
        response = self.open(url, headers, method, body, connection or self.connect(url, source=source))
        return Answer(response.status, response.headers, response.read())

    def tunnel(self, host, port):
        """Send CONNECT. Gives the socket and the status."""
        sock = socket.create_connection((self.host, self.port), timeout=30)
        sock.sendall(f"CONNECT {host}:{port} HTTP/1.1\r\nHost: {host}:{port}\r\n\r\n".encode())
        return sock, int(read_head(sock).split()[1])


class Mitmdump(Proxy):
    def __init__(self, folder, *arguments):
        self.ca = folder / "mitmproxy-ca-cert.pem"
        script = Path(__file__).parents[2] / "proxy_addon" / "addon.py"
        program = [sys.executable, "-u", Path(sys.executable).with_name("mitmdump"), "--set", f"confdir={folder}"]
        self._start([*program, "--listen-host", "127.0.0.1", "--listen-port", "0", "-s", script, *arguments])


def read_head(sock):
    head = b""
    while not head.endswith(b"\r\n\r\n") and (byte := sock.recv(1)):
        head += byte
    return head


class H2Client:
    """One HTTP/2 connection through the proxy. Streams in `starved` are granted no window."""

    def __init__(self, proxy, origin):
        context = proxy.context()
        context.set_alpn_protocols(["h2", "http/1.1"])
        self.sock = context.wrap_socket(proxy.tunnel(origin.host, origin.port)[0], server_hostname=origin.host)
        assert self.sock.selected_alpn_protocol() == "h2"
        self.peer = h2.connection.H2Connection(h2.config.H2Configuration(header_encoding="latin-1"))
        self.peer.initiate_connection()
        self.peer.increment_flow_control_window(1 << 30)
        self.answers, self.ended, self.starved, self.reset_codes = {}, {}, set(), {}

    def ask(self, url, headers=(), method="GET", end=True):
        target, stream_id = urlsplit(url), self.peer.get_next_available_stream_id()
        start = {":method": method, ":scheme": "https", ":authority": target.netloc, ":path": target.path}
        self.peer.send_headers(stream_id, [*start.items(), *headers], end_stream=end)
        self.sock.sendall(self.peer.data_to_send())
        return stream_id

    def upload(self, stream_id, size):
        """Send up to `size` bytes, stopping if the window stays shut. Gives the number sent."""
        sent = 0
        self.sock.settimeout(2)
        try:
            while sent < size:
                room = min(self.peer.local_flow_control_window(stream_id), 1 << 14, size - sent)
                if room:
                    self.peer.send_data(stream_id, bytes(room), end_stream=sent + room == size)
                    self.sock.sendall(self.peer.data_to_send())
                    sent += room
                else:
                    self.receive()
        except TimeoutError:
            pass
        self.sock.settimeout(30)
        return sent

    def feed(self, stream_id):
        self.starved.remove(stream_id)
        self.peer.increment_flow_control_window(1 << 30, stream_id)
        self.sock.sendall(self.peer.data_to_send())

    def answer(self, stream_id):
        while stream_id not in self.ended:
            self.receive()
        return self.answers[stream_id]

    def receive(self):
        data = self.sock.recv(1 << 16)
        assert data, "the proxy closed the connection"
        for event in self.peer.receive_data(data):
            if isinstance(event, h2.events.ResponseReceived):
                headers = dict(event.headers)
                self.answers[event.stream_id] = Answer(int(headers[":status"]), headers, bytearray())
            elif isinstance(event, h2.events.DataReceived):
                self.answers[event.stream_id].body += event.data
                if event.stream_id not in self.starved:
                    self.peer.acknowledge_received_data(event.flow_controlled_length, event.stream_id)
            elif isinstance(event, h2.events.StreamEnded | h2.events.StreamReset):
                if isinstance(event, h2.events.StreamReset):
                    self.reset_codes[event.stream_id] = event.error_code
                self.ended.setdefault(event.stream_id, "reset" if isinstance(event, h2.events.StreamReset) else "whole")
        self.sock.sendall(self.peer.data_to_send())
