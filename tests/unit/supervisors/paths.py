"""A supervisor looks at the same few files at each turn, and pathlib would be most of what the simulation costs."""

import os
import pathlib


class QuickPath(pathlib.PosixPath):
    def __truediv__(self, name):
        children = self.__dict__.setdefault("children", {})
        if name not in children:
            children[name] = super().__truediv__(name)
        return children[name]

    def exists(self):
        return os.access(self, os.F_OK)

    def read_bytes(self):
        file = os.open(self, os.O_RDONLY)
        try:
            return os.read(file, os.fstat(file).st_size)
        finally:
            os.close(file)

    def read_text(self, errors="strict"):
        return self.read_bytes().decode(errors=errors)


def put(path, text):
    try:
        path.write_text(text)
    except FileNotFoundError:
        path.parent.mkdir(parents=True)
        path.write_text(text)
