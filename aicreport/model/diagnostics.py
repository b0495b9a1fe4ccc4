"""How a kind of model gives `check` tests of its own."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple, Protocol

import numpy as np


class Diagnostic(NamedTuple):
    """One test of a model's assumptions, with the words that report it.

    Attributes
    ----------
    key, title
        The row's name in a data frame and in print: "goodness_of_fit" and "Goodness of fit".
    symbol, statistic, pvalue
        Such as "χ²". The P-value is that of this test alone.
    problem
        Follows "found no evidence of": "lack of fit".
    remedy
        A sentence that says what to try if the test fails.
    method, citation
        Follows "We tested for lack of fit by", and the key of a work to cite for it.
    finding
        Follows "There was evidence of", if a failure can say more than ``problem`` does.
    variables
        The columns of the data whose labels fill each ``{}`` of the finding.
    detail
        What a sentence gives in place of the statistic: "156 against 12 expected".
    """

    key: str
    title: str
    symbol: str
    statistic: float
    pvalue: float
    problem: str
    remedy: str
    method: str
    citation: str = ""
    finding: str = ""
    variables: tuple[str, ...] = ()
    detail: str = ""


class Diagnostics(Protocol):
    """Takes the place of the tests of residuals."""

    def run(self, nsim: int | None, generator: np.random.Generator) -> Sequence[Diagnostic]:
        """``nsim`` is the number of simulations, if the user chose one."""
