"""A process group of one rank."""

import os

groups = []


class HashStore:
    pass


def init_process_group(backend, *, store, rank, world_size):
    if (backend, rank, world_size) != ("nccl", 0, 1) or not isinstance(store, HashStore):
        raise ValueError("Only one rank of NCCL is made up.")
    if os.environ.get("NCCL_SOCKET_IFNAME") != "=lo":
        raise RuntimeError("NCCL would listen on the management network.")
    groups.append(store)


def all_reduce(tensor):
    if not groups:
        raise ValueError("Default process group has not been initialized")


def destroy_process_group():
    groups.pop()
