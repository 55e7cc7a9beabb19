"""The leader's part in taking turns: asks every host for room, says when the model is in use, and lets it stand by."""

import contextlib
import os
import random
import time
from collections.abc import Callable

from contracts import TurnKind
from shared.system import Failure
from supervisor.history import History
from supervisor.messages import RoomAnswer, RoomQuestion
from supervisor.node import Node
from supervisor.peers import Peers
from supervisor.room import mark

# So that two clients cannot make two models thrash.
LEAST_TIME_UP_SECONDS = 60
# A client between two requests is not idle yet.
QUIET_SECONDS = 5
LONGEST_WAKE_WAIT_SECONDS = 600
RETURN_LOOK_SECONDS = 5


class NoTurn(Exception):
    """The order ends, and nothing is wrong with the model."""


class Turn:
    def __init__(self, own: Node, peers: Peers, history: History) -> None:
        self.own, self.peers, self.history = own, peers, history
        self.question: RoomQuestion | None = None
        self.is_in_use = False
        self.served_at = self.looked_at = time.monotonic()

    def is_marked(self) -> bool:
        return bool(self.peers.first(lambda report: report["standby"]))

    def is_over(self) -> bool:
        return bool(self.peers.first(lambda report: report["turnOver"]))

    def must_stand_by(self) -> bool:
        return self.is_marked() and not self.history.has_open_order() and self.history.order_phase() != "proven"

    def spreads_mark(self) -> bool:
        """Its successor may share only some of its hosts. A generation that has not served leaves the marks alone."""
        return self.history.state["isAwake"] and self.must_stand_by()

    def kind(self) -> TurnKind | None:
        """An order that names none may have waited, while the model was stopped, since before a neighbour woke."""
        if not self.history.has_open_order():
            return None
        return self.history.state["turn"] or ("switch" if self.is_marked() else "update")

    def drop_stale_order(self) -> None:
        """One that was left for a disabled model, which has since been told to take turns."""
        is_for_no_turn = self.history.has_open_order() and not self.history.state["turn"]
        if is_for_no_turn and self.is_marked() and "start" in self.own.settings():
            self.history.forgo_turn("nobody has asked for it")

    def ask(self, kind: TurnKind, tick: Callable[[], None]) -> list[RoomAnswer]:
        self.question = {"round": os.urandom(8).hex(), "kind": kind, "leaving": self.history.state["displace"]}
        while True:
            tick()
            answers = [report["room"] for report in self.peers.reports().values()]
            fresh = [answer for answer in answers if answer and answer["round"] == self.question["round"]]
            if len(fresh) == len(answers):
                return fresh

    def await_room(self, tick: Callable[[], None]) -> None:
        """Notes the generations that must make way. The hosts then keep other turns out until `question` is cleared."""
        began = time.monotonic()
        while kind := self.kind():
            answers = self.ask(kind, tick)
            unready = [answer for answer in answers if answer["verdict"] != "ready"]
            if not unready:
                going = sorted({one for answer in answers for one in answer["going"]})
                if not (going or self.history.state["turn"] or self.is_marked()):
                    self.question = None  # so that models which take no turns may start side by side
                return self.history.save(succeeds=going)
            self.question = None
            if kind == "return" or (kind == "wake" and time.monotonic() - began > LONGEST_WAKE_WAIT_SECONDS):
                raise NoTurn(unready[0]["why"])
            if refusals := [answer["why"] for answer in unready if answer["verdict"] == "refused"]:
                raise Failure(refusals[0])
            # At random, or two starts that each hold one of two hosts would meet again.
            again_at = time.monotonic() + random.uniform(0.3, 1)
            while time.monotonic() < again_at:
                tick()
            self.history.take_new_order()

    def watch_use(self, quiet_seconds: Callable[[], float]) -> None:
        """Of a model that serves. Looking costs a little, so it is done only where the answer matters."""
        idle_minutes = self.own.last_settings.get("idleMinutes")
        if not idle_minutes and not self.peers.first(lambda report: report["besideStandby"]):
            self.is_in_use = True  # or a neighbour that wakes at once would stop it before it has looked
            return
        up, quiet = time.monotonic() - self.served_at, quiet_seconds()
        self.is_in_use = up < LEAST_TIME_UP_SECONDS or quiet < QUIET_SECONDS
        if idle_minutes and not self.is_in_use and min(up, quiet) > 60 * idle_minutes:
            with contextlib.suppress(OSError):
                mark(self.own.plan["group"])

    def stand_by(self, tick: Callable[[], None]) -> None:
        """An `always` model starts again once there is room."""
        if self.peers.absent():
            return
        if self.peers.all_say(lambda report: report["standby"]):
            self.history.save(isAwake=False, outage=False)
        if "start" in self.own.last_settings or time.monotonic() - self.looked_at < RETURN_LOOK_SECONDS:
            return
        answers = self.ask("return", tick)
        self.question, self.looked_at = None, time.monotonic()
        if all(answer["verdict"] == "ready" for answer in answers):
            from shared import turns

            with contextlib.suppress(OSError):
                turns.wake(self.own.plan["group"], "return")
