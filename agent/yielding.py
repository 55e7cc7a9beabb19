"""How one revision, or a build, makes another revision on the same host step aside.

Both signals are file locks, so a process that dies or a host that reboots gives them up without being asked.
Revisions of every release share them, so their names may not change.
"""

import fcntl
import time
from typing import TextIO

from system import ROOT, RUN, remove

ASKED, OCCUPIED = "asked-to-yield", "occupied"
LOCKS = RUN / "locks"


def is_staged(revision: str) -> bool:
    return (ROOT / "revisions" / revision).exists()


def raise_signal(revision: str, signal: str) -> TextIO:
    """It stays raised until the file is closed."""
    LOCKS.mkdir(0o700, parents=True, exist_ok=True)
    lock = open(LOCKS / f"{revision}.{signal}", "a")  # noqa: SIM115
    fcntl.flock(lock, fcntl.LOCK_SH)
    return lock


def is_raised(revision: str, signal: str) -> bool:
    try:
        with open(LOCKS / f"{revision}.{signal}", "rb") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return True
    except FileNotFoundError:
        pass
    return False


def sweep() -> None:
    """A revision of an earlier release leaves its locks behind when it is removed."""
    for lock in LOCKS.glob("*"):
        if not is_staged(lock.stem):
            remove(lock)


class Displacement:
    def __init__(self, revisions: list[str]) -> None:
        self.revisions = revisions
        self.locks = [raise_signal(revision, ASKED) for revision in revisions if is_staged(revision)]

    def complete(self) -> bool:
        return not any(is_raised(revision, OCCUPIED) for revision in self.revisions)

    def release(self) -> None:
        for lock in self.locks:
            lock.close()


def displace_and_wait(revisions: list[str]) -> Displacement:
    displacement = Displacement(revisions)
    while not displacement.complete():
        time.sleep(0.1)
    return displacement
