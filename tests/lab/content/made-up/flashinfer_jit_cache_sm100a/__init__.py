"""Stands for the kernels of another chip, which no Spark should get."""
