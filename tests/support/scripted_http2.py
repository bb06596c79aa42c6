"""An HTTP/2 origin whose routes send the frames themselves, so that they can refuse a stream or say GOAWAY."""

import socket
from dataclasses import dataclass

import h2.config
import h2.connection
import h2.events
from hyperframe.frame import GoAwayFrame

from tests.support.origin import HTML, Origin


@dataclass
class Stream:
    id: int
    method: str
    path: str
    sock: socket.socket
    peer: h2.connection.H2Connection
    upload: bytes = b""

    def head(self):
        self.peer.send_headers(self.id, [(":status", "200"), *HTML.items()])
        self.sock.sendall(self.peer.data_to_send())

    def send(self, data, end=False):
        self.peer.send_data(self.id, data, end_stream=end)
        self.sock.sendall(self.peer.data_to_send())

    def reply(self, body):
        self.head()
        self.send(body, end=True)

    def reset(self, code):
        self.peer.reset_stream(self.id, code)
        self.sock.sendall(self.peer.data_to_send())

    def go_away(self, last_stream_id):
        # h2 would send nothing more after a GOAWAY of its own.
        self.sock.sendall(GoAwayFrame(last_stream_id=last_stream_id).serialize())


class ScriptedH2Origin(Origin):
    """A route is called with a `Stream` once its upload has ended, and may return "close"."""

    protocol = "h2"

    def _talk(self, sock):
        peer = h2.connection.H2Connection(h2.config.H2Configuration(client_side=False, header_encoding="latin-1"))
        peer.initiate_connection()
        streams = {}
        while data := sock.recv(1 << 16):
            events = peer.receive_data(data)
            sock.sendall(peer.data_to_send())
            for event in events:
                if isinstance(event, h2.events.RequestReceived):
                    headers = dict(event.headers)
                    streams[event.stream_id] = Stream(event.stream_id, headers[":method"], headers[":path"], sock, peer)
                elif isinstance(event, h2.events.DataReceived):
                    streams[event.stream_id].upload += event.data
                    peer.acknowledge_received_data(event.flow_controlled_length, event.stream_id)
                elif isinstance(event, h2.events.StreamEnded):
                    self.requests.append(stream := streams[event.stream_id])
                    if self.routes[stream.path](stream) == "close":
                        return
            sock.sendall(peer.data_to_send())
