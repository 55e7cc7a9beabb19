"""The one operator of vLLM's that is called. As in torch, it is there only once vLLM's library is loaded."""

import math
import sys
from types import SimpleNamespace

RUN_ON_GB10 = {"sm_120", "sm_120f", "sm_121", "sm_121a", "sm_121f"}


def silu_and_mul(out, both):
    library = sys.modules.get("vllm._C_stable_libtorch") or sys.modules.get("vllm._C")
    if library is None:
        raise AttributeError("'_OpNamespace' '_C' object has no attribute 'silu_and_mul'")
    if RUN_ON_GB10.isdisjoint(library.archs.split()):
        raise RuntimeError("CUDA error: no kernel image is available for execution on the device")
    half = len(out.values)
    pairs = zip(both.values[:half], both.values[half:], strict=True)
    out.values = [gate / (1 + math.exp(-gate)) * value for gate, value in pairs]


ops = SimpleNamespace(_C=SimpleNamespace(silu_and_mul=silu_and_mul))
