"""How the hosts find each other."""

from __future__ import annotations

import contextlib
import hmac
import os
import re
import select
import socket
import sys
import time
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from trainzoo import values
from trainzoo.errors import Refusal
from trainzoo.launch.hosts import network
from trainzoo.launch.hosts.layout import TOKEN_VARIABLE, Layout
from trainzoo.launch.hosts.link import Link, LinkLost, Message
from trainzoo.launch.hosts.starters import Starter
from trainzoo.settings import checked

TIMEOUT_VARIABLE = "TRAINZOO_JOIN_TIMEOUT"
STARTED_SECONDS = 25
# People and platforms start hosts minutes apart, so a late one is named early but waited for.
BY_HAND_SECONDS = 300
NOTICE_SECONDS = 10
POLL_SECONDS = 0.1


@dataclass
class Peer:
    """Another host, as the first sees it."""

    name: str
    link: Link
    address: str
    hello: Message
    ready: Message = field(default_factory=dict)
    outcome: Message | None = None
    lost: str | None = None

    def tell(self, kind: str, **values: Any) -> None:
        try:
            if not self.lost:
                self.link.send(kind, **values)
        except LinkLost as error:
            self.lost = str(error)

    def heard(self) -> Message | None:
        try:
            return None if self.lost else self.link.receive(0)
        except LinkLost as error:
            self.lost = str(error)
            return None


class Patience:
    def __init__(self, seconds: float) -> None:
        self.seconds = checked(values.number(0), os.environ.get(TIMEOUT_VARIABLE, seconds), TIMEOUT_VARIABLE)
        self.began, self.noticed = time.monotonic(), False

    def is_over(self, awaited: str) -> bool:
        waited = time.monotonic() - self.began
        if waited > NOTICE_SECONDS and not self.noticed:
            self.noticed = True
            print(f"Waiting up to {self.seconds:g} s for {awaited}.", file=sys.stderr, flush=True)
        return waited > self.seconds


class Door:
    """The first host's listening port. It is open only until every host has come."""

    def __init__(self, layout: Layout, address: str, token: str) -> None:
        self.layout, self.token = layout, token
        self.peers: dict[int, Peer] = {}
        self.strangers: dict[Link, str] = {}
        try:
            self.listener = socket.create_server((address, layout.port), backlog=len(layout.names) + 16)
        except OSError as error:
            raise Refusal(
                f"Cannot listen on port {layout.port}: {os.strerror(error.errno or 0)}. Set HOST_MASTER_PORT to "
                "another, and check that only one host has HOST_NODE_RANK=0."
            ) from None
        self.port: int = self.listener.getsockname()[1]

    def admit(self) -> None:
        """Wait a moment, and let in whoever has said hello. Anything else that connects is dropped."""
        if select.select([self.listener], [], [], POLL_SECONDS)[0]:
            with contextlib.suppress(OSError):
                connection, (address, _) = self.listener.accept()
                self.strangers[Link(connection)] = address
        for link in list(self.strangers):
            try:
                if (hello := link.receive(0)) is None:
                    continue
                if self._welcome(link, hello):
                    del self.strangers[link]
                    continue
            except LinkLost:
                pass
            del self.strangers[link]
            link.close()

    def _welcome(self, link: Link, hello: Message) -> bool:
        index, names = hello.get("index", 0), self.layout.names
        if not hmac.compare_digest(ascii(hello.get("token")), ascii(self.token)):
            reason = f"The first host is running another job, or has another {TOKEN_VARIABLE}."
        elif index not in range(1, len(names)):
            reason = f"The first host expects {len(names)} hosts. HOST_NNODES must be the same on all."
        elif index in self.peers:
            reason = f"Host {self.peers[index].name} has already joined with HOST_NODE_RANK={index}."
        else:
            # The name becomes that of a folder.
            name = re.sub(r"[^\w.-]|^\.", "_", str(hello.get("name")))
            if name in (names[0], *(peer.name for peer in self.peers.values())):
                name = f"{name}-{index}"
            self.peers[index] = Peer(name, link, self.strangers[link], hello)
            return True
        link.send("verdict", status="failed", exit_status=2, message=reason)
        return False

    def await_all(self, starter: Starter | None) -> list[Peer]:
        names, patience = self.layout.names, Patience(STARTED_SECONDS if starter else BY_HAND_SECONDS)
        while missing := ", ".join(names[i] for i in range(1, len(names)) if i not in self.peers):
            if starter and starter.process.poll() is not None:
                raise Refusal(f"{starter.said()}\n{self.layout.way} could not start host {missing}.".lstrip())
            if patience.is_over(f"host {missing}"):
                raise Refusal(
                    f"{starter.said() if starter else ''}\nHost {missing} did not join within {patience.seconds:g} s. "
                    f"It must reach port {self.port} of {names[0]}; {TIMEOUT_VARIABLE} sets the wait.".lstrip()
                )
            self.admit()
        self.close()
        return [self.peers[index] for index in sorted(self.peers)]

    def close(self) -> None:
        self.listener.close()
        while self.strangers:
            self.strangers.popitem()[0].close()


def knock(layout: Layout, hello: Mapping[str, Any]) -> Link:
    """Join as a host that was started by hand, perhaps before the first."""
    first, patience = f"the first host, {layout.names[0]}, at port {layout.port}", Patience(BY_HAND_SECONDS)
    name = layout.names[layout.index]
    while True:
        try:
            address = network.resolve(layout.names[0])
            if address is None:
                raise OSError("the name is unknown")
            connection = socket.create_connection((address, layout.port), NOTICE_SECONDS / 2)
            break
        except OSError as error:
            if patience.is_over(first):
                raise Refusal(
                    f"No answer from {first} within {patience.seconds:g} s: {error.strerror or error}. "
                    f"See its own output; {TIMEOUT_VARIABLE} sets the wait."
                ) from None
            time.sleep(5 * POLL_SECONDS)
    link = Link(connection)
    name = socket.gethostname() if "=" in name else name
    link.send("hello", token=layout.token, name=name, index=layout.index, **hello)
    return link
