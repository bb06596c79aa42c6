"""A stand-in for the server of the UT1 lists, and a `lexgate` that can look up no other outside name."""

import io
import sys
import tarfile

from model.catalogue import ut1_address
from tests.support.origin import Origin, make_certificates

HOST = ut1_address("").split("/")[2]
_PROGRAM = """
import os, socket
os.environ["SSL_CERT_FILE"] = {ca!r}
stock, connect = socket.getaddrinfo, socket.create_connection
def getaddrinfo(host, port, family=0, type=0, proto=0, flags=0):
    if not flags & socket.AI_NUMERICHOST and (host == {host!r} or str(host).endswith((".test", ".org", ".org.uk"))):
        host = "127.0.0.1"
    return stock(host, port, family, type, proto, flags | socket.AI_NUMERICHOST)
socket.getaddrinfo = getaddrinfo
socket.create_connection = lambda to, *more: connect((to[0], {port} if to[1] == 443 else to[1]), *more)
dial = socket.socket.connect
socket.socket.connect = lambda self, to: dial(self, (to[0], {sites}) if to[1:] == (443,) else to)
from lexgate.cli import main
main()
"""


def archive(folder, *sites, usage="black"):
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w:gz") as tar:
        for name, text in (("domains", "\n".join(sites)), ("usage", usage)):
            member = tarfile.TarInfo(f"{folder}/{name}")
            member.size = len(text)
            tar.addfile(member, io.BytesIO(text.encode()))
    return packed.getvalue()


class Ut1(Origin):
    """Start the proxy with `program`. Names that end in .test, .org or .org.uk then lead to the origin `sites`."""

    def __init__(self, folder, sites=None):
        folder.mkdir()
        super().__init__(make_certificates(folder, names=(HOST,)))
        self.program = [
            sys.executable,
            "-c",
            _PROGRAM.format(ca=str(folder / "ca.pem"), host=HOST, port=self.port, sites=(sites or self).port),
        ]

    def publish(self, folder, *sites, usage="black"):
        self.serve(archive(folder, *sites, usage=usage), {}, path=f"/blacklists/download/{folder}.tar.gz")
