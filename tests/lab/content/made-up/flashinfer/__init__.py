"""A version, so that tests can override vLLM's pin on it, and one kernel, which must be precompiled for a GB10."""

import importlib.metadata

import torch

from flashinfer._version import __version__

__all__ = ["__version__", "packbits"]


def packbits(x, bitorder="big"):
    for name in ("flashinfer-jit-cache", "flashinfer-jit-cache-sm120f"):
        if importlib.metadata.version(name) != f"{__version__}+cu130":
            raise RuntimeError(f"{name} version does not match flashinfer version ({__version__}).")
    if x.dtype != torch.bool or x.shape != (8,) or bitorder != "big":
        raise ValueError("Only one byte is made up.")
    return torch.tensor([int("".join(str(int(bit)) for bit in x.values), 2)], dtype="torch.uint8", device="cuda")
