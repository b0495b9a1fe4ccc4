"""The methods and results text."""

from __future__ import annotations

import platform
import re
from collections.abc import Iterable, Iterator, Sequence
from importlib.metadata import version
from typing import Any

from ..errors import AicReportError, choose
from ..render import words
from ..render.engine import render
from ..render.escape import tidy
from ..render.result import Result
from ..render.table import write_number
from ..selection.rank import as_table
from ..selection.table import SelectionTable
from . import facts
from .citations import STYLES, cite
from .text import Text

SOFTWARE = {"statsmodels": "seabold2010", "lifelines": "davidsonpilon2019", "arviz": "kumar2019"}
HELPERS = {name: value for name, value in vars(words).items() if callable(value)} | {
    "cite": cite,
    "tidy": tidy,
    "number": write_number,
}


def as_results(results: Sequence[Any]) -> list[Result]:
    if not results:
        raise AicReportError("There is nothing to describe. Pass a table, and any other results.")
    given = [each if isinstance(each, Result) else as_table(each) for each in results]
    every = [each for result in given for each in (result, *getattr(result, "companions", ()))]
    return list({id(each): each for each in every}.values())


def table_of(result: Result) -> SelectionTable | None:
    return result if isinstance(result, SelectionTable) else getattr(result, "parent", None)


def _prose(template: str, folder: Any, **context: Any) -> str:
    text = render(f"{template}.j2", folder, **HELPERS | context)
    return re.sub(r"[ \n]+", " ", text).strip()


def _text(paragraphs: Iterable[str], citations: str | None) -> Text:
    style = citations and choose("citations", citations, STYLES)
    return Text([paragraph for paragraph in dict.fromkeys(paragraphs) if paragraph], style)


def methods_text(*results: Any, citations: str | None = None, templates: Any = None) -> Text:
    """Write the paragraph that states what was done.

    Parameters
    ----------
    *results
        Tables, averages, tests and other results, or whatever `aictab` takes.
    citations : {"author-year", "pandoc", "natbib"}, optional
        By default author-year, except that Quarto gets Pandoc keys.
    templates : path, optional
        A folder of templates that override the built-in ones.

    Returns
    -------
    Text

    Examples
    --------
    >>> import aicreport as ar
    >>> fits = ar.fit_models(["y ~ x1", "y ~ x1 + x2"], ar.datasets.cement())
    >>> ar.methods_text(ar.aictab(fits))
    We compared two linear regression models by AICc, Akaike’s information criterion ...
    """
    described = as_results(results)
    # One paragraph for each ranking, with whatever was computed from it.
    paragraphs: dict[int, list[str]] = {}
    applied = {id(table.ranking.c_hat) for r in described if (table := table_of(r)) is not None}
    for result in described:
        if id(result) in applied:  # its table's paragraph says how it was estimated
            continue
        table = table_of(result)
        sentences = paragraphs.setdefault(id(table.ranking) if table is not None else 0, [])
        sentences += _methods_of(result, table, templates)
    joined = [" ".join(dict.fromkeys(filter(None, each))) for each in paragraphs.values()]
    joined[-1] += " " + _prose(
        "methods/software",
        templates,
        packages=_packages(described),
        python=platform.python_version(),
    )
    return _text(joined, citations)


def _methods_of(result: Result, table: SelectionTable | None, folder: Any) -> Iterator[str]:
    if table is not None:
        yield _prose("methods/selection", folder, **facts.method_facts(table))
        yield _prose("methods/subset", folder, **facts.rule_facts(table))
    if result.topic != "selection":
        # A blank line in a template separates sentences that other results may share.
        whole = render(f"methods/{result.topic}.j2", folder, result=result, **HELPERS)
        yield from (" ".join(part.split()) for part in whole.split("\n\n"))


def _packages(results: Sequence[Result]) -> list[tuple[str, str, str]]:
    from .. import __version__

    names: dict[str, None] = {}
    for result in results:
        table = table_of(result)
        fits = getattr(result, "fits", ()) if table is None else table.ranking.models.examples()
        used = [getattr(each, "software", "") for each in (result, *fits)]
        names |= dict.fromkeys(filter(None, used))
        if table is not None and "pareto_k" in table.ranking.scores:
            names["arviz"] = None
    others = [
        (name.replace("arviz", "ArviZ"), version(name), SOFTWARE.get(name, "")) for name in names
    ]
    return [("aicreport", __version__, ""), *others]


def results_text(*results: Any, citations: str | None = None, templates: Any = None) -> Text:
    """Write what was found: the best model, its competitors, and each further result.

    Parameters
    ----------
    *results, citations, templates
        As in `methods_text`.

    Returns
    -------
    Text

    Examples
    --------
    >>> import aicreport as ar
    >>> ar.results_text(ar.ictab({"shade": 10.0, "null": 18.0}, criterion="AIC"))
    Model “shade” was clearly the better supported of the two (AIC = 10.00, ...
    """
    paragraphs = []
    for result in as_results(results):
        context = {"result": result}
        if isinstance(result, SelectionTable):
            context |= facts.result_facts(result)
        paragraphs.append(_prose(f"results/{result.topic}", templates, **context))
    return _text(paragraphs, citations)
