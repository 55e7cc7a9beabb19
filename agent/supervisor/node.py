"""A generation's share of one host: brings about what the leader desires, and reports how that is going."""

import contextlib
import socket
import threading
import time
import zlib
from pathlib import Path
from typing import TextIO

from contracts import (
    ASKED_LOCK,
    FORMAT,
    OCCUPIED_LOCK,
    STOP_MARK,
    Fault,
    Obstacle,
    OwnSettings,
    Plan,
    Retirement,
    Settings,
)
from shared import preemption
from shared.disk_faults import summary_of
from shared.system import (
    GIB,
    ROOT,
    USER,
    Failure,
    make_root_folder,
    make_scratch_folder,
    make_user_folder,
    memory,
    read_json,
    read_text,
    remove,
    run,
    write_file,
    write_json,
)
from supervisor import low_memory, nccl_log
from supervisor.endings import RunningMark
from supervisor.messages import IDLE, Desired, Report
from supervisor.processes import Process, ProcessEnded
from supervisor.room import Room

MEMORY_WAIT_SECONDS = 120
LOG_LINES = 200
HURRIED_SECONDS = 0.05
UNHURRIED_SECONDS = 0.4
COMPILER_SAMPLE_SECONDS = 2
# A compiler that has hung must not hide a stall for ever.
LONGEST_COMPILE_SECONDS = 3600


def retire(generation: str, successor: Retirement) -> None:
    mark = ROOT / "revisions" / generation / "retired.json"
    if mark.parent.exists() and not read_json(mark):
        try:
            write_json(mark, successor)
        except OSError:
            if not mark.exists():
                write_file(mark, "")  # for which a full disk still has room


class Node:
    def __init__(self, plan: Plan, news: threading.Event) -> None:
        self.plan, self.news = plan, news
        self.folder = ROOT / "revisions" / plan["revision"]
        self.deployment_folder = ROOT / "groups" / plan["group"]
        self.as_successor: Retirement = {"format": FORMAT, **plan["owner"]}
        self.running_mark = RunningMark(self.folder)
        self.desired = IDLE
        self.report: Report | None = None
        self.alive = True
        self.told = threading.Event()
        self.attempt: str | None = None
        self.began = 0.0
        self.occupied: TextIO | None = None
        self.processes: dict[str, Process] = {}
        self.fault: Fault | None = None
        self.preemption = preemption.Preemption([])
        self.room = Room(plan)
        self.line = ""
        self.mark: int | None = None
        self.sampled_at = 0.0
        self.watching_children = self.has_checked_rdma = False
        self.compilers: dict[str, str] = {}
        self.compilers_seen_at = self.compilers_changed_at = 0.0
        self.has_compiled = False
        record = read_json(ROOT / "records" / f"group-{plan['group']}.json") or {}
        self.deployment_settings: Settings = record.get("settings") or plan["settings"]
        self.own_settings: OwnSettings | None = None
        self.last_settings: Settings = self.settings()

    def say(self, desired: Desired) -> None:
        if desired != self.desired:
            self.desired = desired
            self.told.set()

    def settings(self) -> Settings:
        """Read afresh, so that changing them restarts nothing. The generation's own are what a rollback restores."""
        self.deployment_settings = read_json(self.deployment_folder / "settings.json") or self.deployment_settings
        self.own_settings = read_json(self.folder / "settings.json") or self.own_settings
        settings: Settings = {**self.plan["settings"], **self.deployment_settings}
        if self.own_settings:
            settings = {**settings, "probe": None, "notify": None, **self.own_settings}
        self.last_settings = settings
        return settings

    def successor(self) -> Retirement | None:
        """Whose generation has retired this one. The mark counts even when it is empty."""
        mark = self.folder / "retired.json"
        return (read_json(mark) or self.as_successor) if mark.exists() else None

    def obstacle(self) -> Obstacle | None:
        if self.successor():
            return "retired"
        if not self.settings()["enabled"] or (self.deployment_folder / STOP_MARK).exists():
            return "stopped"
        return "yielding" if preemption.is_locked(self.plan["revision"], ASKED_LOCK) else None

    def follow_preemption(self, desired: Desired) -> bool:
        """Returns whether the displaced generations have been retired."""
        self.room.raise_signals(desired)
        generations = desired["displace"] + desired["succeeds"]
        if generations != self.preemption.generations:
            before, self.preemption = self.preemption, preemption.Preemption(generations)
            before.release()
        if desired["retired"]:
            with contextlib.suppress(OSError):
                retire(self.plan["revision"], desired["retired"])
        try:
            for generation in desired["displace"] if desired["proven"] else []:
                retire(generation, self.as_successor)
            self.room.settle(desired)
        except OSError as failure:
            self.fault = self.fault or {"rank": self.plan["rank"], "summary": summary_of(failure), "lines": []}
            return False
        return desired["proven"]

    def stop(self) -> None:
        run(["systemctl", "stop", *self.plan["units"].values()])
        for scratch in self.plan["scratch"]:
            with contextlib.suppress(OSError):  # the next start names what is wrong with the disk
                remove(Path(scratch))
        self.running_mark.clear()
        if self.occupied:
            self.occupied.close()
        self.occupied, self.attempt, self.fault, self.processes = None, None, None, {}
        self.line, self.mark = "", None
        self.watching_children = self.has_checked_rdma = self.has_compiled = False
        self.compilers = {}

    def memory_is_back(self) -> bool:
        """The driver frees a dead model's memory slowly. In the end the engine's own check has the better message."""
        found = memory()
        enough = found["MemAvailable"] >= self.plan["memoryShare"] * found["MemTotal"]
        if not enough:
            self.line = f"waiting for memory: {found['MemAvailable'] / GIB:.1f} GiB is free"
        return bool(enough or time.monotonic() - self.began > MEMORY_WAIT_SECONDS)

    def add_routes(self) -> None:
        """On a ring. They go whenever a cable does."""
        for route in self.plan["routes"]:
            run(["ip", "route", "replace", route["to"], "via", route["via"]])

    def prepare(self, attempt: str, token: str) -> None:
        self.occupied = preemption.hold_lock(self.plan["revision"], OCCUPIED_LOCK)
        self.running_mark.begin(attempt)
        is_root = self.plan["runsAsRoot"]
        # Else a container's launcher, which writes files into them, would make them root's.
        for folder in ("", *self.plan["homeFolders"]):
            (make_root_folder if is_root else make_user_folder)(Path(self.plan["home"], folder))
        for scratch in self.plan["scratch"]:
            make_scratch_folder(Path(scratch), is_root)
        write_file(Path(self.plan["tokenFile"]), token, 0o440, USER)
        self.add_routes()
        if self.plan["memoryShare"]:
            # The page cache competes with CUDA for the same memory.
            with contextlib.suppress(OSError):
                Path("/proc/sys/vm/drop_caches").write_text("3")

    def live_compilers(self) -> dict[str, str]:
        return {pid: name for process in self.processes.values() for pid, name in process.compilers().items()}

    def guard_memory(self, is_serving: bool) -> None:
        free, floor = memory()["MemAvailable"] / GIB, self.last_settings["minFreeMemoryGib"]
        if free < floor:
            compilers = list(self.live_compilers().values())
            for process in self.processes.values():
                process.kill()
            raise Failure(low_memory.describe(self.plan["traits"], free, floor, compilers, is_serving))

    def sample_compilers(self) -> None:
        if (now := time.monotonic()) - self.compilers_seen_at >= COMPILER_SAMPLE_SECONDS:
            self.compilers_seen_at = now
            if (found := self.live_compilers()) != self.compilers:
                self.compilers, self.compilers_changed_at, self.has_compiled = found, now, True

    def is_compiling(self) -> bool:
        return bool(self.compilers) and time.monotonic() - self.compilers_changed_at < LONGEST_COMPILE_SECONDS

    def lines_with(self, pattern: str) -> list[str]:
        return [line for process in list(self.processes.values()) for line in process.lines_with(pattern)]

    def sample_progress(self) -> None:
        if self.processes and time.monotonic() - self.sampled_at > 1:
            self.sampled_at = time.monotonic()
            line = list(self.processes.values())[-1].last_news() or self.line
            activity = [process.activity() for process in self.processes.values()]
            self.line, self.mark = line, zlib.crc32(f"{line}{activity}".encode())

    def fault_of_rdma(self) -> str | None:
        if not (proof := self.plan["traits"].get("rdmaProof")):
            return nccl_log.fault_of(self.lines_with(nccl_log.NCCL_CHOICE), socket.gethostname(), self.plan["rdma"])
        witness = self.processes.get(proof["role"])
        return proof["fault"] if witness and not witness.lines_with(proof["pattern"]) else None

    def check_rdma(self, is_required: bool) -> None:
        if self.plan["rdma"] and is_required and (fault := self.fault_of_rdma()):
            raise Failure(fault)
        self.has_checked_rdma = True

    def advance(self, attempt: str, desired: Desired) -> None:
        if not self.occupied:
            if not self.memory_is_back():
                return
            self.prepare(attempt, desired["token"])
        for role in desired["roles"]:
            # A successor may have found this host free just before prepare() occupied it.
            if role not in self.processes and not self.obstacle():
                self.processes[role] = Process(role, self.plan)
        self.guard_memory(desired["serving"])
        self.sample_compilers()
        if desired["answered"] and not self.has_checked_rdma:
            self.check_rdma(desired["requireRdma"])
        if not desired["serving"]:
            self.sample_progress()
        elif not self.watching_children:
            self.watching_children = True
            for process in self.processes.values():
                process.note_vital_children()

    def attend(self, attempt: str, desired: Desired) -> None:
        suspect = None
        try:
            self.advance(attempt, desired)
            for suspect in self.processes.values():
                suspect.check()
        except (Failure, OSError) as failure:
            lines = suspect.last_lines(LOG_LINES) if suspect else []
            self.fault = {"rank": self.plan["rank"], "summary": summary_of(failure), "lines": lines}
            if isinstance(failure, ProcessEnded):
                self.fault["role"] = failure.role

    def step(self) -> None:
        desired = self.desired
        if desired["attempt"] != self.attempt:
            if self.attempt:
                self.stop()
            self.attempt, self.began = desired["attempt"], time.monotonic()
        if self.attempt and not self.fault:
            self.attend(self.attempt, desired)
        has_retired_others = self.follow_preemption(desired)
        self.room.consider(desired["room"])
        report: Report = {
            "attempt": self.attempt,
            "prepared": self.occupied is not None,
            "started": [role for role, process in self.processes.items() if process.has_started()],
            "finished": [role for role, process in self.processes.items() if process.finished],
            "fault": self.fault,
            "rdmaChecked": self.has_checked_rdma,
            "ending": self.running_mark.ending,
            "compiling": self.is_compiling(),
            "compiled": self.has_compiled,
            "obstacle": self.obstacle(),
            "retired": self.successor(),
            "displaced": self.preemption.generations if self.preemption.complete() else None,
            "proven": has_retired_others,
            "room": self.room.answer,
            # After the obstacle, since a successor writes the mark before it lets go.
            "standby": self.room.is_marked(),
            "besideStandby": self.room.has_waiting_neighbour(),
            "turnOver": self.room.is_turn_over(),
            "line": self.line,
            "mark": self.mark,
        }
        if report != self.report:
            self.report = report
            self.news.set()

    def orders(self) -> tuple[str | None, bool]:
        return read_text(self.folder / "order.json"), (self.deployment_folder / STOP_MARK).exists()

    def await_order(self, seen: tuple[str | None, bool]) -> None:
        """Somebody waits for a model that is told to start, so these two files are read more often than all else."""
        for _ in range(round(UNHURRIED_SECONDS / HURRIED_SECONDS)):
            if self.told.wait(HURRIED_SECONDS):
                return
            if self.orders() != seen:
                return self.news.set()

    def work(self) -> None:
        self.stop()
        while True:
            self.told.clear()
            seen = self.orders()
            self.step()
            if self.preemption.generations or (self.attempt and not self.desired["serving"]):
                self.told.wait(HURRIED_SECONDS)
            elif self.attempt:
                self.told.wait(UNHURRIED_SECONDS)
            else:
                self.await_order(seen)
