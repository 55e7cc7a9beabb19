"""Stands for the kernels that run on a GB10."""
