"""Answers the provider's calls, many at once, over one SSH channel: a JSON line each way."""

import fcntl
import importlib
import json
import os
import signal
import sys
import threading
import time
import traceback
from collections.abc import Callable
from pathlib import Path
from typing import Any, cast

from system import ROOT, RUN, SYSTEM_ENV, Failure, Json, output_of, read_text, write_file

# A laptop that sleeps closes nothing, and must not keep the lock.
SILENCE_SECONDS = 30
LOCK = RUN / "apply.lock"
LOCKING_RUN = RUN / "apply.run"
CONSOLE = Path("/usr/local/sbin/dgx-spark")
# Each is compiled when it is first called, since a run with nothing to do asks only for the facts.
CALLS = {
    "facts": "facts.gather",
    "records": "records.inventory",
    "revision": "records.revision_status",
    "write": "records.write",
    "amend": "records.amend",
    "remove": "records.erase",
    "run": "system.run",
    "checkFront": "fronts.check",
    "askFront": "fronts.ask",
    "interruptRevision": "restarts.interrupt",
    "startJob": "jobs.start",
    "awaitJob": "jobs.wait",
    "isJobRunning": "jobs.is_at_work",
    "stopJob": "jobs.stop",
    "machine": "facts.machine",
    "inspectCheckout": "checkouts.inspect",
    "inspectImage": "docker_api.inspect",
    "resolveImage": "docker_api.resolve",
    "listFolder": "weights.list_folder",
    "bytesAtHand": "weights.bytes_at_hand",
    "vitals": "vitals.gather",
    "readJournal": "journal.read",
    "runGuest": "guests.run",
    "hearGuest": "guests.hear",
    "tellGuest": "guests.tell",
    "neighbours": "network.neighbours",
    "changeNetwork": "network.change",
    "confirmNetwork": "network.confirm",
    "undoNetwork": "network.undo",
}


class Session:
    def __init__(self, sources: dict[str, str]) -> None:
        self.sources = sources
        self.lock_file: int | None = None
        self.speaking = threading.Lock()
        self.calls: dict[str, Callable[..., Any]] = {
            "installAgent": self.install_agent,
            "lock": self.lock,
            "ping": self.ping,
        }

    def ping(self) -> None:
        if self.lock_file is not None:
            os.utime(self.lock_file)

    def lock(self, holder: str, run: str) -> str | None:
        """Takes the host for this run, or names the live run that has it. A silent holder is waited out.

        One run can have several providers, so the lock is taken alone and then held as a shared one.
        """
        if self.lock_file is not None:
            return None
        RUN.mkdir(exist_ok=True)
        file = os.open(LOCK, os.O_RDWR | os.O_CREAT, 0o600)
        last_ping = os.fstat(file).st_mtime_ns
        while True:
            try:
                fcntl.flock(file, (fcntl.LOCK_SH if read_text(LOCKING_RUN) == run else fcntl.LOCK_EX) | fcntl.LOCK_NB)
                break
            except BlockingIOError:
                if os.fstat(file).st_mtime_ns != last_ping and read_text(LOCKING_RUN) != run:
                    os.close(file)
                    return read_text(LOCK) or "another run"
                time.sleep(0.2)
        write_file(LOCKING_RUN, run, durable=False)
        os.ftruncate(file, 0)
        os.write(file, holder.encode())
        fcntl.flock(file, fcntl.LOCK_SH)
        self.lock_file = file
        return None

    def install_agent(self, version: str) -> None:
        folder = ROOT / "agents" / version
        missing = {name: text for name, text in self.sources.items() if read_text(folder / name) != text}
        for name, text in missing.items():
            write_file(folder / name, text, 0o755 if text.startswith("#!") else 0o644, durable=False)
        if missing:
            output_of(["sync", *(str(folder / name) for name in missing), str(folder)])
        # A file of that name is the owner's, and stays.
        if CONSOLE.is_symlink() or not CONSOLE.exists():
            CONSOLE.unlink(missing_ok=True)
            CONSOLE.symlink_to(folder / "console.py")

    def function(self, call: str) -> Callable[..., Any]:
        if call in self.calls:
            return self.calls[call]
        module, name = CALLS[call].split(".")
        return cast(Callable[..., Any], getattr(importlib.import_module(module), name))

    def answer(self, request: Json) -> None:
        reply: Json = {"id": request["id"]}
        try:
            reply["result"] = self.function(request["call"])(**request["args"])
        except (Failure, OSError) as failure:
            reply["error"] = str(failure)
        except Exception:
            reply["error"] = traceback.format_exc()
        with self.speaking:
            # The leading newline ends whatever a login script printed without one.
            print("\n@dgx-spark " + json.dumps(reply), flush=True)


def serve(sources: dict[str, str]) -> None:
    os.umask(0o022)
    os.chdir("/")
    os.environ["PATH"] = SYSTEM_ENV["PATH"]
    session = Session(sources)
    for line in sys.stdin.buffer:
        signal.alarm(SILENCE_SECONDS)
        threading.Thread(target=session.answer, args=[json.loads(line)], daemon=True).start()
    os._exit(0)
