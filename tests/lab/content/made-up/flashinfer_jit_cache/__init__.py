"""Holds no kernels. Its metadata requires one package for each architecture, as FlashInfer's does."""
