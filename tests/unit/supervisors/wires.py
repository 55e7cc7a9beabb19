"""TCP between the simulated hosts, in memory."""

import contextlib
from collections import deque

from clock import Event


class End:
    """One end of a connection that carries whole lines. It is also its own file."""

    def __init__(self, program):
        self.program, self.peer = program, None
        self.lines, self.arrival, self.timeout = deque(), Event(program.clock), None
        self.is_closed = False
        program.sockets.append(self)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        pass

    def settimeout(self, seconds):
        self.timeout = seconds

    def setsockopt(self, *_):
        pass

    def makefile(self, _):
        return self

    def deliver(self, line):
        if self.program.host.is_plugged and self.peer.program.host.is_plugged:
            self.peer.lines.append(line)
            self.peer.arrival.set()

    def sendall(self, line):
        if self.is_closed:
            raise BrokenPipeError
        self.deliver(line)

    def readline(self, _):
        self.arrival.clear()
        if not self.lines and not self.is_closed and not self.arrival.wait(self.timeout):
            raise TimeoutError
        return self.lines.popleft() if self.lines else b""

    def shutdown(self, _=None):
        self.is_closed = True
        self.arrival.set()
        self.deliver(b"")


class Listener:
    def __init__(self, program, port):
        self.program, self.port = program, port
        self.callers, self.arrival = deque(), Event(program.clock)
        program.host.listeners[port] = self
        program.sockets.append(self)

    def accept(self):
        while not self.callers:
            self.arrival.clear()
            self.arrival.wait()
        return self.callers.popleft(), None

    def shutdown(self):
        with contextlib.suppress(KeyError):
            del self.program.host.listeners[self.port]


def connect(program, host, port):
    listener = host.listeners.get(port)
    if not (listener and host.is_plugged and program.host.is_plugged):
        raise ConnectionRefusedError
    ours, theirs = End(program), End(listener.program)
    ours.peer, theirs.peer = theirs, ours
    listener.callers.append(theirs)
    listener.arrival.set()
    return ours
