"""Two small public data sets for trying things out, as distributed in R's MASS package."""

from importlib.resources import files

import pandas as pd


def _read(name: str) -> pd.DataFrame:
    with (files("aicreport") / "data" / f"{name}.csv").open() as stream:
        return pd.read_csv(stream)


def cement() -> pd.DataFrame:
    """Heat evolved by 13 cements as they set (Woods, Steinour and Starke 1932).

    Returns
    -------
    pandas.DataFrame
        ``y`` is the heat, in calories a gram; ``x1`` to ``x4`` are percentages of ingredients.

    Examples
    --------
    >>> cement().shape
    (13, 5)
    """
    return _read("cement")


def birthwt() -> pd.DataFrame:
    """Risk factors for low birth weight in 189 births (Hosmer and Lemeshow 1989).

    Returns
    -------
    pandas.DataFrame
        ``bwt`` is the weight in grams, and ``low`` is 1 below 2,500. The rest describe the
        mother: ``age``, weight in pounds (``lwt``), ``race``, ``smoke``, premature labours
        (``ptl``), hypertension (``ht``), uterine irritability (``ui``) and visits (``ftv``).

    Examples
    --------
    >>> birthwt().shape
    (189, 10)
    """
    return _read("birthwt")
