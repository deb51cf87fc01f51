"""The first host's part: checking the others, giving them the plan, and gathering what they report."""

from __future__ import annotations

import contextlib
import secrets
import time
from collections.abc import Callable, Iterator, Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Any

from trainzoo.checkpoints import tokenizers
from trainzoo.checkpoints.preprocessing import CONFIG_FILE, OUR_FILE
from trainzoo.errors import Refusal, TrainzooError
from trainzoo.frameworks.profile import Host
from trainzoo.launch.hosts import network, sameness
from trainzoo.launch.hosts.blame import HALTED, Report, Stopwatch, culprit, is_fault
from trainzoo.launch.hosts.joining import POLL_SECONDS, Door, Peer
from trainzoo.launch.hosts.layout import BY_HAND, Layout
from trainzoo.launch.hosts.link import SILENCE_SECONDS, LinkLost, Message, append_piece
from trainzoo.launch.hosts.starters import Starter, check_hosts
from trainzoo.launch.ranks import Place, Runtime, run_ranks
from trainzoo.launch.resolving import Run
from trainzoo.launch.supervisor import Outcome, Supervisor
from trainzoo.results.events import Event
from trainzoo.training.plan import Plan

HOSTS_FOLDER = "hosts"
# For the other hosts' ranks to leave by themselves, after ours have.
LEAVING_SECONDS = 3
# For hosts that are already knocking to hear why the job will not start.
FAREWELL_SECONDS = 2
FROZEN_SECONDS = 5
_ECHOED_EVENTS = ("start", "step", "epoch", "eval")


class Leader:
    def __init__(self, layout: Layout, model: Path, flags: Mapping[str, Any]) -> None:
        self.layout, self.model, self.flags = layout, model, flags
        self.door: Door | None = None
        self.starter: Starter | None = None
        self.peers: list[Peer] = []
        self.ports = network.port_candidates(layout.port)
        self.beats: dict[int, dict[str, Any]] = {}
        self.frozen: list[int] = []

    def _open_door(self, address: str, token: str) -> Door:
        self.door = Door(self.layout, network.listening_address(address), token)
        return self.door

    def gather(self, run: Run) -> None:
        """Have every host join and begin to prepare."""
        layout = self.layout
        if layout.way == BY_HAND:
            door = self._open_door(layout.names[0], layout.token)
        else:
            address, token = check_hosts(layout), secrets.token_hex(16)
            door = self._open_door(address, token)
            self.starter = Starter(layout, address, door.port, token, self.model)
        self.peers = door.await_all(self.starter)
        ours = {"code": sameness.code_digests(self.model), "flags": self.flags}
        self._require(lambda peer: sameness.hello_difference(ours, peer.hello, layout.names[0]))
        for peer, cards in zip(self.peers, layout.cards[1:]):
            job = {"settings": asdict(run.settings), "network": asdict(run.network)}
            peer.tell("prepare", **job, cards=cards, ports=self.ports)

    def _require(self, problem: Callable[[Peer], str | None]) -> None:
        if found := [f"Host {peer.name} {text}" for peer in self.peers if (text := problem(peer))]:
            raise Refusal("\n".join(found))

    def _require_present(self) -> None:
        if self.starter and any(peer.lost for peer in self.peers) and (said := self.starter.said()):
            self._require(lambda peer: peer.lost and f"{peer.lost}. {self.layout.way} said:\n{said}")
        self._require(lambda peer: peer.lost and f"{peer.lost}.")

    def compare(self, ours: Message, say: Callable[[str], None]) -> list[Message]:
        """Wait until every host is ready, and refuse if one differs. Returns each host's facts."""
        began, said = time.monotonic(), False
        while waiting := [peer.name for peer in self.peers if not peer.ready]:
            for peer in self.peers:
                peer.ready = peer.heard() or peer.ready
            self._require_present()
            self._require(lambda peer: peer.ready.get("message") and f"is not ready: {peer.ready['message']}")
            if not said and time.monotonic() - began > SILENCE_SECONDS:
                said = True
                say(f"Waiting for {', '.join(waiting)} to index the data and set up the framework.")
            time.sleep(POLL_SECONDS)
        self._require(lambda peer: sameness.ready_difference(ours, peer.ready, self.layout.names[0]))
        names = [self.layout.names[0], *(peer.name for peer in self.peers)]
        return [
            {**facts["host"], "name": name, "address": host.address}
            for facts, name, host in zip([ours, *(peer.ready for peer in self.peers)], names, self._hosts())
        ]

    def _hosts(self) -> list[Host]:
        """By the addresses that the links have shown to work."""
        addresses = [self.peers[0].link.own_address, *(peer.address for peer in self.peers)]
        return [Host(*pair) for pair in zip(addresses, self.layout.cards)]

    def _send_files(self, plan: Plan) -> None:
        paths = [Path(path) for path in (plan.checkpoint or plan.weights_file,) if path]
        if plan.weights_file and not plan.checkpoint:
            beside = (paths[0].with_name(name) for name in (OUR_FILE, CONFIG_FILE, *tokenizers.ALL_FILES))
            paths += filter(Path.is_file, list(beside))
        for peer in self.peers:
            try:
                for path in paths:
                    peer.link.send_file("file", path)
            except LinkLost as error:
                raise TrainzooError(f"Host {peer.name} {error}.") from None

    def run(self, plan: Plan, runtime: Runtime, listener: Callable[[Event], None]) -> Outcome:
        self.listener, self.folder = listener, Path(plan.log_folder) / HOSTS_FOLDER
        self._require_present()
        self.beats.clear()
        for peer in self.peers:
            peer.outcome = None
        free = (port for port in self.ports if all(port in peer.ready["ports"] for peer in self.peers))
        port = next((port for port in free if network.free_ranges([port], plan.settings.cards)), None)
        if port is None:
            raise TrainzooError("No range of ports is free on all hosts.")
        self.ports.remove(port)  # if the ranks start again, it may not be free yet
        self._send_files(plan)
        hosts = self._hosts()
        for index, peer in enumerate(self.peers, start=1):
            place = {"hosts": [asdict(host) for host in hosts], "index": index, "port": port}
            peer.tell("go", plan=asdict(plan), logs=str(self.folder / peer.name), **place)
        self.stopwatch = Stopwatch()
        outcome = run_ranks(plan, runtime, self._on_own_event, Place(hosts, 0, port), self._watch)
        return self._conclude(outcome)

    def _on_own_event(self, event: Event) -> None:
        self.listener(event)
        if event["event"] in _ECHOED_EVENTS:
            for peer in self.peers:
                peer.tell("event", event=event)

    def _listen(self) -> None:
        for peer in self.peers:
            while message := peer.heard():
                if message["kind"] == "event":
                    self.listener({**message["event"], "host": peer.name})
                elif message["kind"] == "log":
                    with contextlib.suppress(OSError):  # a full disk is reported by the write that matters
                        append_piece(self.folder / peer.name, message)
                elif message["kind"] == "beats":
                    heard = time.monotonic()
                    self.beats.update(
                        {int(rank): {**beat, "heard": heard} for rank, beat in message["beats"].items()}
                    )
                elif message["kind"] == "outcome":
                    peer.outcome = message

    def _reports(self) -> list[Report]:
        ended = [(peer.name, peer.outcome) for peer in self.peers if peer.outcome]
        return [Report(name, Outcome(**said["outcome"]), said["seconds"]) for name, said in ended]

    def _watch(self, supervisor: Supervisor) -> Outcome | None:
        self.stopwatch.all_is_well()
        self._listen()
        # Our supervisor then names the rank that hangs, on whichever host it is.
        for rank, beat in self.beats.items():
            supervisor.beats[rank] = {**beat, "age": beat["age"] + time.monotonic() - beat["heard"]}
        self.frozen = [rank for rank, beat in supervisor.beats.items() if beat["age"] > FROZEN_SECONDS]
        lost = any(peer.lost and not peer.outcome for peer in self.peers)
        return HALTED if lost or any(is_fault(report.outcome) for report in self._reports()) else None

    def _await_outcomes(self, seconds: float) -> None:
        deadline = time.monotonic() + seconds
        while time.monotonic() < deadline and not all(peer.outcome or peer.lost for peer in self.peers):
            time.sleep(POLL_SECONDS)
            self._listen()

    def _conclude(self, own: Outcome) -> Outcome:
        settled = own.status in ("finished", "interrupted")
        self._await_outcomes(LEAVING_SECONDS if settled and not is_fault(own) else 0)
        # Once one host is lost mpirun ends the others, which are then not to blame.
        lost = [peer for peer in self.peers if peer.lost and not peer.outcome]
        for peer in self.peers:
            peer.tell("halt")
        with contextlib.suppress(KeyboardInterrupt):
            self._await_outcomes(SILENCE_SECONDS + LEAVING_SECONDS)
        if settled:
            return own
        names = [self.layout.names[0], *(peer.name for peer in self.peers)]
        owners = [name for name, cards in zip(names, self.layout.cards) for _ in range(cards)]
        if lost := lost or [peer for peer in self.peers if peer.lost and not peer.outcome]:
            return Outcome("failed", 1, "\n".join(f"Host {peer.name} {peer.lost}." for peer in lost))
        reports = [Report(names[0], own, self.stopwatch.seconds), *self._reports()]
        return culprit(reports, owners, self.frozen) or own

    def dismiss(self, outcome: Outcome, job: Path | None = None) -> None:
        """Tell every host how the job ended, and see them go."""
        if self.layout.way == BY_HAND and self.door is None:
            with contextlib.suppress(Refusal):
                door = self._open_door(self.layout.names[0], self.layout.token)
                deadline = time.monotonic() + FAREWELL_SECONDS
                while time.monotonic() < deadline and len(door.peers) < len(self.layout.names) - 1:
                    door.admit()
        peers = list(self.door.peers.values()) if self.door else []
        for peer in peers:
            peer.tell("verdict", **asdict(outcome), job=job and str(job))
        if self.starter:
            self.starter.close(patient=bool(self.peers) and not any(peer.lost for peer in peers))
            self.starter = None
        if self.door:
            self.door.close()
            self.door.peers.clear()
        for peer in peers:
            peer.link.close()


@contextlib.contextmanager
def leading(layout: Layout, model: Path, flags: Mapping[str, Any]) -> Iterator[Leader]:
    """If the job ends in an error, the other hosts are given it too."""
    leader = Leader(layout, model, flags)
    try:
        yield leader
    except TrainzooError as error:
        leader.dismiss(Outcome("failed", error.exit_status, f"The first host stopped the job:\n{error}"))
        raise
    except BaseException:
        leader.dismiss(Outcome("failed", 1, "The first host stopped the job. See its output."))
        raise
