"""The link between the first host and another: lines of JSON, each with optional bytes after it.

The messages, in their order:

hello    up     token, name, index, code, flags
prepare  down   settings, network, ports
ready    up     what must be equal on all hosts, and the ports that are free; or else `refused`
file     down   a piece of the checkpoint or the weights
go       down   plan, hosts, port
event    both   see results/events.py
log      up     a piece of a log
beats    up     how far each rank has come
halt     down   stop at once
outcome  up     how this host's ranks ended
verdict  down   how the job ended; it may also come in place of any message above

Standard library only: a host says hello before it installs anything.
"""

from __future__ import annotations

import contextlib
import json
import select
import socket
import time
from pathlib import Path
from typing import Any, Dict

Message = Dict[str, Any]

# The kernel keeps watch, so a host that is only busy is never taken for lost.
SILENCE_SECONDS = 12
_KEEPALIVE = {
    "TCP_KEEPIDLE": 2,
    "TCP_KEEPINTVL": 2,
    "TCP_KEEPCNT": SILENCE_SECONDS // 2,
    "TCP_USER_TIMEOUT": SILENCE_SECONDS * 1000,
    "TCP_NODELAY": 1,
}
PIECE_BYTES = 1 << 20
MAX_MESSAGE_BYTES = 64 << 20


class LinkLost(Exception):
    """The text goes on from the host's name."""


def _lost(error: OSError | None) -> LinkLost:
    if error is None or isinstance(error, ConnectionError):
        return LinkLost("left the job: its trainzoo was killed or crashed")
    return LinkLost(f"stopped answering for {SILENCE_SECONDS} s: it is down, or its link is cut")


class Link:
    def __init__(self, connection: socket.socket) -> None:
        self.socket = connection
        self.buffer = bytearray()
        self.own_address: str = connection.getsockname()[0]
        connection.setblocking(True)
        connection.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
        for name, value in _KEEPALIVE.items():
            if hasattr(socket, name):
                connection.setsockopt(socket.IPPROTO_TCP, getattr(socket, name), value)

    def send(self, kind: str, data: bytes = b"", **values: Any) -> None:
        try:
            self.socket.sendall(
                json.dumps({"kind": kind, "bytes": len(data), **values}).encode() + b"\n" + data
            )
        except OSError as error:
            raise _lost(error) from None

    def send_file(self, kind: str, path: Path, offset: int = 0, **values: Any) -> int:
        """Send what lies past `offset`, and return the new offset."""
        with path.open("rb") as file:
            file.seek(offset)
            while piece := file.read(PIECE_BYTES):
                self.send(kind, piece, name=path.name, **values)
            return file.tell()

    def receive(self, timeout: float | None = None) -> Message | None:
        """The next message, with its bytes as `data`; None if the time runs out."""
        deadline = None if timeout is None else time.monotonic() + timeout
        while (message := self._take()) is None:
            left = None if deadline is None else max(deadline - time.monotonic(), 0)
            if not select.select([self.socket], [], [], left)[0]:
                return None
            try:
                piece = self.socket.recv(PIECE_BYTES)
            except OSError as error:
                raise _lost(error) from None
            if not piece:
                raise _lost(None)
            self.buffer += piece
        return message

    def _take(self) -> Message | None:
        start = self.buffer.find(b"\n") + 1
        try:
            if len(self.buffer) > MAX_MESSAGE_BYTES:
                raise ValueError
            message = json.loads(self.buffer[:start]) if start else {}
            if not start or len(self.buffer) < (end := start + message["bytes"]):
                return None
            message.update({"kind": message["kind"], "data": bytes(self.buffer[start:end])})
        except (ValueError, KeyError, TypeError):
            raise LinkLost("does not speak as trainzoo does") from None
        del self.buffer[:end]
        return message

    def close(self) -> None:
        # Closing with unread input resets the connection, which can drop what we last sent.
        with contextlib.suppress(LinkLost, ValueError):
            while self.receive(0):
                pass
        self.socket.close()


def append_piece(folder: Path, message: Message) -> None:
    """The other side of `send_file`."""
    folder.mkdir(parents=True, exist_ok=True)
    with (folder / Path(message["name"]).name).open("ab") as file:
        file.write(message["data"])
