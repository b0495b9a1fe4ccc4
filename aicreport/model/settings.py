"""What a reader needs to know of a fit, beyond its terms and its `Spec`."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
import pandas as pd

from ..kernels import Array
from .response import Extra, Response


class Source(NamedTuple):
    """The columns that hold a model's weights or the like; none, if they are not known."""

    columns: tuple[str, ...] = ()
    reciprocal: bool = False


@dataclass(frozen=True)
class Settings:
    """
    Attributes
    ----------
    sources
        An entry for each of weights, trials, strata, clusters and so on that the model has.
    covariance
        The kind of a covariance that is not the inverse information, as statsmodels names it.
    working_correlation
        Of a GEE.
    hurdle
        The distribution whose chance of a positive count is that of crossing a hurdle.
    dispersion_link
        Of a dispersion that depends on predictors.
    fixed
        Parameters that were given, not estimated.
    """

    sources: Mapping[Extra, Source] = field(default_factory=dict)
    covariance: str = ""
    working_correlation: str = ""
    hurdle: str = ""
    dispersion_link: str = "log"
    fixed: Mapping[str, float] = field(default_factory=dict)


ROUNDING = 1e-12  # what taking a root and squaring it again can change
GROUPINGS = (Extra.STRATA, Extra.SETS, Extra.GROUPS, Extra.CLUSTERS)


def source_of(response: Response, extra: Extra, values: Array) -> Source:
    """For a fit that was given bare values: the column of its data that holds those very ones.

    Groups may have been renumbered since. They are then named only if just one column gives them.
    """
    values = np.asarray(values)
    if response.frame is None or len(values) != len(response.values):
        return Source()
    if values.ndim > 1 and extra in GROUPINGS:
        ways = [source_of(response, extra, way).columns for way in values.T]
        return Source(sum(ways, ()) if all(ways) else ())
    equivalent = []
    for name in response.frame.columns.unique() if values.ndim == 1 else ():
        cells = response.column(name)
        if cells is None or cells.ndim > 1 or cells.isna().any():
            continue
        numbers = cells.dtype.kind in "fiu" and values.dtype.kind in "fiu"
        own = cells.to_numpy(float if numbers else object)
        if np.allclose(own, values, ROUNDING, 0) if numbers else np.array_equal(own, values):
            return Source((str(name),))
        if extra in GROUPINGS:
            if np.array_equal(pd.factorize(cells.astype(str))[0], pd.factorize(values)[0]):
                equivalent.append(Source((str(name),)))
        elif numbers and np.allclose(own * values, 1):
            equivalent.append(Source((str(name),), reciprocal=True))
    return equivalent[0] if len(equivalent) == 1 else Source()
