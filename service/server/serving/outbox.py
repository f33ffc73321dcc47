"""What has been written for a client, and not yet taken by it."""

import os
import socket
from collections import deque
from dataclasses import dataclass
from typing import IO

# Pieces up to this size are joined, so that a small answer's headers and body leave together.
SMALL_BYTES = 64 * 1024


@dataclass
class _FilePart:
    descriptor: int
    offset: int
    count: int


class Outbox:
    def __init__(self) -> None:
        self.size = 0
        self._pieces: deque[bytes | memoryview | _FilePart] = deque()

    def add(self, data: bytes) -> None:
        self.size += len(data)
        if self._pieces and self.size <= SMALL_BYTES and isinstance(last := self._pieces[-1], bytes):
            self._pieces[-1] = last + data
        elif data:
            self._pieces.append(data)

    def add_file(self, file: IO[bytes], offset: int, count: int) -> None:
        self._pieces.append(_FilePart(os.dup(file.fileno()), offset, count))
        self.size += count

    def send(self, client: socket.socket) -> int:
        """As much as the client takes without waiting."""
        before = self.size
        try:
            while self._pieces:
                self.size -= self._send_first(client)
        except BlockingIOError:
            pass
        return before - self.size

    def clear(self) -> None:
        for piece in self._pieces:
            if isinstance(piece, _FilePart):
                os.close(piece.descriptor)
        self._pieces.clear()
        self.size = 0

    def _send_first(self, client: socket.socket) -> int:
        piece = self._pieces[0]
        if not isinstance(piece, _FilePart):
            if (sent := client.send(piece)) == len(piece):
                self._pieces.popleft()
            else:
                self._pieces[0] = memoryview(piece)[sent:]
            return sent
        if not (sent := os.sendfile(client.fileno(), piece.descriptor, piece.offset, piece.count)):
            raise OSError("The file is shorter than was announced.")
        piece.offset, piece.count = piece.offset + sent, piece.count - sent
        if not piece.count:
            os.close(piece.descriptor)
            self._pieces.popleft()
        return sent
