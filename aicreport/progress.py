"""Long runs: parallel work and a progress bar."""

from __future__ import annotations

import warnings
from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from typing import TYPE_CHECKING, TypeVar

from .errors import AicReportError
from .quiet import own_filters
from .render.quarto import in_quarto

if TYPE_CHECKING:
    from tqdm import tqdm as Bar

T = TypeVar("T")
TASKS_PER_WORKER = 4


def progress_bar(total: int | None, unit: str, show: bool) -> Bar:
    """A bar that appears only once a run has taken a second, and never in a Quarto document."""
    with own_filters():
        warnings.simplefilter("ignore")  # that a notebook without widgets gets a text bar
        from tqdm.auto import tqdm

    hidden = not show or in_quarto()
    return tqdm(total=total, unit=f" {unit}", delay=1, mininterval=0.5, leave=False, disable=hidden)


def in_parallel(
    work: Callable[..., T], tasks: Iterable[tuple[object, ...]], n_jobs: int | None
) -> Iterator[T]:
    """Results in the order of the tasks, through whichever joblib backend is active."""
    from joblib import Parallel, delayed, effective_n_jobs

    if n_jobs is not None and (not isinstance(n_jobs, int) or n_jobs == 0):
        raise AicReportError(
            f"n_jobs must be a number of processes, or -1 for all; got {n_jobs!r}."
        )
    # In rounds, since the multiprocessing backend cannot hand back results as they come.
    pending, workers = iter(tasks), effective_n_jobs(n_jobs)
    with Parallel(n_jobs) as parallel:
        while chunk := list(islice(pending, 1 if workers == 1 else TASKS_PER_WORKER * workers)):
            yield from parallel(delayed(work)(*task) for task in chunk)
