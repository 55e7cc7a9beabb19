"""Gives a container its variables by a way that is neither a command line nor the Docker client's own environment.

Anybody can read a command line. And the client, which is root, obeys DOCKER_HOST, LD_PRELOAD and many more.
"""

import os
import re
from typing import NamedTuple

# The client reads an --env-file by lines of less than 64 KiB, with no quoting.
LONGEST_LINE_BYTES = 60_000
ENTRYPOINT = "--entrypoint="


class Command(NamedTuple):
    argv: list[str]
    env: dict[str, str]
    descriptors: list[int]


def is_docker_run(argv: list[str]) -> bool:
    return argv[1:2] == ["run"] and os.path.basename(argv[0]) == "docker"


def split(argv: list[str]) -> tuple[list[str], dict[str, str], list[str]]:
    """The other options, the variables, and the words from --entrypoint on, which is always the last option."""
    end = next((index for index, word in enumerate(argv) if word.startswith(ENTRYPOINT)), 0)
    found = [re.fullmatch(r"--env=([^=]+)=(.*)", word, re.DOTALL) for word in argv[:end]]
    options = [word for word, variable in zip(argv, found, strict=False) if not variable]
    return options, {variable[1]: variable[2] for variable in found if variable}, argv[end:]


def behind(wrapper: list[str], argv: list[str]) -> list[str]:
    """The same `docker run`, whose container starts with a program that then runs what it would have."""
    end = next(index for index, word in enumerate(argv) if word.startswith(ENTRYPOINT))
    entrypoint, image, *words = argv[end:]
    return [*argv[:end], ENTRYPOINT + wrapper[0], image, *wrapper[1:], entrypoint.removeprefix(ENTRYPOINT), *words]


def hand_over(argv: list[str], env: dict[str, str], more: dict[str, str] | None = None) -> Command:
    """What to run for a `docker run`, whose --env=NAME=VALUE words go the same way as `more`. Others are unchanged."""
    if not is_docker_run(argv):
        return Command(argv, env, [])
    options, variables, rest = split(argv)
    variables |= more or {}
    if not variables:
        return Command(argv, env, [])
    lines = {name: f"{name}={value}\n".encode() for name, value in variables.items()}
    awkward = [name for name in lines if re.search("[\r\n]", variables[name]) or len(lines[name]) > LONGEST_LINE_BYTES]
    file = os.memfd_create("container-env", 0)
    with open(file, "wb", closefd=False) as writer:
        writer.writelines(line for name, line in lines.items() if name not in awkward)
    options.append(f"--env-file=/proc/self/fd/{file}")
    # These travel under names that mean nothing to the client, and env(1) gives them their own in the container.
    aliases = {f"DGX_SPARK_VALUE_{index}": name for index, name in enumerate(awkward)}
    if aliases:
        renaming = [*(f"-u {alias}" for alias in aliases), *(f"{name}=${{{alias}}}" for alias, name in aliases.items())]
        options += [f"--env={alias}" for alias in aliases]
        rest = behind(["env", "-S", " ".join(renaming)], rest)
    return Command([*options, *rest], {**env, **{alias: variables[name] for alias, name in aliases.items()}}, [file])
