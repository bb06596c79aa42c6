"""A stand-in for DNS inside the proxy's process, whose answers a test can change while it runs."""

import sys

_PROGRAM = """
import pathlib, socket, time
folder, stock = pathlib.Path({folder!r}), socket.getaddrinfo
def getaddrinfo(host, port, family=0, type=0, proto=0, flags=0):
    addresses = [host]
    if not flags & socket.AI_NUMERICHOST and str(host).endswith(".test"):
        with (folder / "look-ups").open("a") as log:
            log.write(host + "\\n")
        record = folder / host
        while (addresses := record.read_text().split() if record.exists() else []) == ["silent"]:
            time.sleep(0.05)
        if not addresses:
            raise socket.gaierror(socket.EAI_NONAME, "Name or service not known")
    flags |= socket.AI_NUMERICHOST
    return [entry for address in addresses for entry in stock(address, port, family, type, proto, flags)]
socket.getaddrinfo = getaddrinfo
from lexgate.cli import main
main()
"""


class FakeDns:
    """Start the proxy with `program`. Names end in .test, and no look-up leaves the process."""

    def __init__(self, folder):
        self._folder = folder
        self.program = [sys.executable, "-c", _PROGRAM.format(folder=str(folder))]
        (folder / "look-ups").touch()

    def answer(self, name, *addresses):
        """With no addresses, the name does not exist. Look-ups that were waiting get this answer too."""
        (self._folder / "draft").write_text(" ".join(addresses))
        (self._folder / "draft").replace(self._folder / name)

    def silence(self, name):
        """Look-ups of the name wait until it is given an answer."""
        self.answer(name, "silent")

    def look_ups(self, name):
        return (self._folder / "look-ups").read_text().split().count(name)
