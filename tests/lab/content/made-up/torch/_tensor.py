"""Tensors as flat lists, on a GPU that is not there."""

import math
from dataclasses import dataclass

from torch import cuda

bool, float16, int32 = "torch.bool", "torch.float16", "torch.int32"


@dataclass
class Tensor:
    values: list
    shape: tuple
    dtype: str

    def flatten(self):
        return Tensor(self.values, (len(self.values),), self.dtype)

    def tolist(self):
        if len(self.shape) != 1:
            raise NotImplementedError("Flatten it first.")
        return list(self.values)

    def __matmul__(self, other):
        (rows, inner), (others_rows, columns) = self.shape, other.shape
        if inner != others_rows:
            raise RuntimeError("mat1 and mat2 shapes cannot be multiplied")
        values = [
            sum(self.values[row * inner + step] * other.values[step * columns + column] for step in range(inner))
            for row in range(rows)
            for column in range(columns)
        ]
        return Tensor(values, (rows, columns), self.dtype)


def tensor(values, *, dtype, device):
    if device == "cuda":
        cuda.get_device_capability()
    return Tensor(list(values), (len(values),), dtype)


def full(shape, value, *, dtype, device):
    return Tensor(tensor([value] * math.prod(shape), dtype=dtype, device=device).values, shape, dtype)
