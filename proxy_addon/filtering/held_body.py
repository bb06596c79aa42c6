"""The bytes of a response that the client has not been sent yet."""

_MAX_PIECE_BYTES = 256 << 10


class HeldBody:
    """Kept in pieces, so that each can be freed as soon as the client has taken it."""

    def __init__(self) -> None:
        self.pieces: list[bytes] = []
        self.size = 0

    def add(self, data: bytes) -> None:
        self.size += len(data)
        # Joining keeps a body that comes byte by byte from costing forty times its size.
        if self.pieces and len(self.pieces[-1]) < max(4096, min(4 * len(data), _MAX_PIECE_BYTES)):
            self.pieces[-1] += data
        elif data:
            self.pieces.append(data)

    def take(self) -> list[bytes]:
        pieces, self.pieces, self.size = self.pieces, [], 0
        return pieces
