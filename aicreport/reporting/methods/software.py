"""The packages that an analysis used."""

from __future__ import annotations

import platform
from collections.abc import Iterable
from importlib.metadata import PackageNotFoundError, version

from ...render.result import Result
from ..parts import table_of
from ..statements import Statement, Template

# By distribution: how the package spells its name, and the work to cite.
SOFTWARE = {
    "statsmodels": ("statsmodels", "seabold2010"),
    "lifelines": ("lifelines", "davidsonpilon2019"),
    "arviz": ("ArviZ", "martin2026"),
    "scikit-learn": ("scikit-learn", "pedregosa2011"),
    "semopy": ("semopy", "igolkina2020"),
    "stepmix": ("StepMix", "morin2025"),
    "pygam": ("pyGAM", ""),
    "scipy": ("SciPy", "virtanen2020"),
}


def software(results: Iterable[Result]) -> Statement:
    from ... import __version__

    names: list[str] = []
    for result in results:
        table = table_of(result)
        fits = [] if table is None else table.ranking.models.examples()
        names += [getattr(each, "software", "") for each in (result, *fits)]
        if table is not None and "pareto_k" in table.ranking.scores:
            names.append("arviz")
    packages = [("aicreport", __version__, "")]
    for name in (each for each in dict.fromkeys(names) if each not in ("", "aicreport")):
        spelt, source = SOFTWARE.get(name, (name, ""))
        packages.append((spelt, _version(name), source))
    return Template("methods/software")(
        "software", packages=packages, python=platform.python_version()
    )


def _version(name: str) -> str:
    try:
        return version(name)
    except PackageNotFoundError:  # a Fit may name any program
        return ""
