"""As much of torch as a build, its verification and its trial on the GPU look at."""

from torch import cuda, version
from torch._ops import ops
from torch._tensor import Tensor, bool, float16, full, int32, tensor
from torch.version import __version__

__all__ = ["Tensor", "__version__", "bool", "cuda", "float16", "full", "int32", "ops", "tensor", "version"]
