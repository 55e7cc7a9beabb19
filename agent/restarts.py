"""Restarts a revision without marking it as stopped, since a mark would outlast a run that is cut off."""

import records
import yielding
from system import Json


def interrupt(revision: str, files: list[Json]) -> None:
    """Returns once its requests have ended and its rank here is gone, with the order for its next start written."""
    displacement = yielding.displace_and_wait([revision])
    try:
        records.write(files)
    finally:
        displacement.release()
