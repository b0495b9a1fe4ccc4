"""Small public data sets, as distributed in the R packages MASS, glmmTMB, survival and unmarked."""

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


def owls() -> pd.DataFrame:
    """Calls of barn owl nestlings before 599 visits by a parent (Roulin and Bersier 2007).

    Returns
    -------
    pandas.DataFrame
        The number of ``calls``, the ``food`` treatment, the sex of the ``parent``, its
        ``arrival`` time in hours, the size of the ``brood`` and the ``nest``, one of 27.

    Examples
    --------
    >>> owls().shape
    (599, 6)
    """
    return _read("owls")


def salamanders() -> pd.DataFrame:
    """Salamanders counted four times in each of 23 streams (Price et al. 2016).

    Cite that paper, doi:10.1111/1365-2664.12585, and its data, doi:10.5061/dryad.5m8f6.

    Returns
    -------
    pandas.DataFrame
        The ``count`` of a species or life stage (``spp``) at a ``site``, and whether the site
        was ``mined``. The amount of ``cover``, days since precipitation (``DOP``), water
        temperature (``Wtemp``) and day of year (``DOY``) are standardised.

    Examples
    --------
    >>> salamanders().shape
    (644, 8)
    """
    return _read("salamanders")


def lung() -> pd.DataFrame:
    """Survival of patients with advanced lung cancer (Loprinzi et al. 1994).

    One patient of the original 228, who has no ECOG score, is left out.

    Returns
    -------
    pandas.DataFrame
        ``time`` is in days, and ``status`` is 1 for a death and 0 if censored. ``sex`` is 1 for
        men and 2 for women, ``age`` is in years, and ``ecog`` runs from 0 (no symptoms) upwards.
        ``weight_loss``, in pounds over six months, has missing values.

    Examples
    --------
    >>> lung().shape
    (227, 6)
    """
    return _read("lung")


def ships() -> pd.DataFrame:
    """Damage to ships (McCullagh and Nelder 1983), in the 34 classes that saw service.

    Returns
    -------
    pandas.DataFrame
        The number of ``incidents`` in so many months of ``service``, by ``type`` of ship,
        ``year`` of construction and ``period`` of operation.

    Examples
    --------
    >>> ships().shape
    (34, 5)
    """
    return _read("ships")


def crossbill() -> pd.DataFrame:
    """Crossbills in 267 squares of the Swiss breeding bird survey of 1999 (Schmid et al. 2004).

    Returns
    -------
    pandas.DataFrame
        For each ``site``, its ``elevation`` in metres and its percentage of ``forest``; and for
        each of three visits, whether a crossbill was seen (``seen1`` to ``seen3``) and the day of
        the season (``day1`` to ``day3``). Missed visits are NaN.

    Examples
    --------
    >>> crossbill().shape
    (267, 9)
    """
    return _read("crossbill")
