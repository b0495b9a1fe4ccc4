"""Changes to the warning filters, which every thread of a process shares."""

from __future__ import annotations

import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

# Threads that overlapped would each put back the filters that another had set.
_LOCK = threading.RLock()


@contextmanager
def own_filters(*, record: bool = False) -> Iterator[None]:
    """Filters that are set inside are undone afterwards."""
    with _LOCK, warnings.catch_warnings(record=record):
        yield


@contextmanager
def quietly() -> Iterator[None]:
    """Silence the warnings of trial points, and of what the user has been warned of already."""
    # Recorded, because statsmodels turns its own warnings back on.
    with own_filters(record=True), np.errstate(all="ignore"):
        warnings.simplefilter("ignore")
        yield
