"""How a long fit tells a progress bar of its work."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager


class Watchable:
    report: Callable[[int], object] | None = None

    @contextmanager
    def watched(self, report: Callable[[int], object]) -> Iterator[None]:
        """Report how many points are evaluated, as a long fit goes on."""
        self.report = report
        try:
            yield
        finally:
            self.report = None
