"""A version, so that tests can override vLLM's pin on it, and one kernel."""

import importlib.metadata
import shutil

import torch

from flashinfer._version import __version__

__all__ = ["__version__", "packbits"]


def packbits(x, bitorder="big"):
    providers = list(importlib.metadata.distributions(name="flashinfer-jit-cache-sm120f"))
    if any(provider.version != f"{__version__}+cu130" for provider in providers):
        raise RuntimeError(f"flashinfer-jit-cache version does not match flashinfer version ({__version__}).")
    if not providers and not (shutil.which("nvcc") and shutil.which("ninja")):
        raise RuntimeError("Could not find nvcc and ninja to compile the kernel.")
    if x.dtype != torch.bool or x.shape != (8,) or bitorder != "big":
        raise ValueError("Only one byte is made up.")
    return torch.tensor([int("".join(str(int(bit)) for bit in x.values), 2)], dtype="torch.uint8", device="cuda")
