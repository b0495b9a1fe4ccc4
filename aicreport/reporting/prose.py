"""The methods and results text."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import chain, filterfalse, groupby

from ..averaging.results.coefficients import AveragedCoefficients
from ..checking.result import Checks
from ..errors import choose
from ..inference.results.vif import VarianceInflation
from ..model.labels import LabelsLike
from ..model.notes import Note
from ..render.engine import Folder
from ..render.result import Result
from ..selection.candidates import Models
from ..selection.notes import TableNote, cautions, is_procedure
from ..selection.table import SelectionTable
from .analyses import joined_by_design, paragraphs
from .citations import STYLES
from .findings.final import of_final_model
from .findings.panels import arranged
from .findings.ranking import of_selection
from .methods.gathering import analyses_of
from .methods.models import ComparedModels
from .methods.software import software
from .parts import are_one_model, as_results, final_model, parts_of, table_of
from .statements import Scope, Statement, noted
from .text import Text
from .topics import findings_of

OVERDISPERSED = (TableNote.EXCESS, TableNote.EXCESS_IN_RANKING)


def as_text(paragraphs: Iterable[list[Statement]], citations: str | None, folder: Folder) -> Text:
    style = citations and choose("citations", citations, STYLES)
    sentences = ((each.written(folder) for each in statements) for statements in paragraphs)
    # A user's template without blocks gives one text for each of its statements.
    written = (" ".join(text for text, _ in groupby(filter(None, each))) for each in sentences)
    return Text([paragraph for paragraph in written if paragraph], style)


def methods_text(
    *results: Result | Models,
    citations: str | None = None,
    labels: LabelsLike | None = None,
    templates: Folder = None,
) -> Text:
    """State what was done: a paragraph for each analysis, and what they share once.

    Parameters
    ----------
    *results
        Tables, averages, tests, panels and other results, or whatever `aictab` takes. One fit, or
        its summary, is written up as a final model.
    citations : {"author-year", "pandoc", "natbib"}, optional
        By default author-year, except for the keys that a Quarto document's bibliography has.
    labels : dict, optional
        Added to the results' own.
    templates : path, optional
        A folder of templates that override the built-in ones.

    Returns
    -------
    Text

    Examples
    --------
    >>> import aicreport as ar
    >>> fits = ar.fit_models(["y ~ x1", "y ~ x1 + x2"], ar.datasets.cement())
    >>> ar.methods_text(ar.aictab(fits), labels={"y": "heat evolved"})
    We compared two linear regression models of heat evolved by AICc, Akaike’s ...
    """
    return methods_of_all(as_results(results, labels), citations, templates)


def methods_of_all(described: Sequence[Result], citations: str | None, templates: Folder) -> Text:
    ending = software(each for result in described for _, each in parts_of(result))
    analyses = joined_by_design(analyses_of(described))
    return replace(as_text(paragraphs(analyses, ending), citations, templates), is_methods=True)


def results_text(
    *results: Result | Models,
    citations: str | None = None,
    labels: LabelsLike | None = None,
    templates: Folder = None,
) -> Text:
    """State what was found: the best model, its competitors, and each further result.

    Effects are contrasts of predictions between the settings that each sentence states. Of one
    fit, it gives the effects, the SDs of any random effects, and R².

    Parameters
    ----------
    *results, citations, labels, templates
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
    return as_text(chain(*findings(as_results(results, labels))), citations, templates)


def findings(results: Sequence[Result]) -> Iterator[list[list[Statement]]]:
    """Each result's paragraphs. A ranking's cautions follow the first result that rests on it."""
    warned: set[tuple[int, Statement]] = set()
    responses = responses_of(results)
    every = [part for result in results for _, part in parts_of(result)]
    for result, response in zip(results, responses, strict=True):
        parts, own = parts_of(result), []
        for heading, each in parts:
            statements = list(_findings_among(each, every))
            if (table := table_of(each)) is not None:
                notes = _cautions(each, table)
                new = [
                    s for s in noted(notes, Scope.SHARED) if (id(table.ranking), s) not in warned
                ]
                warned |= {(id(table.ranking), statement) for statement in new}
                statements += new
            subject = heading or (response if each.topic in ("selection", "model") else "")
            own.append((subject, statements))
        yield arranged(own)


def _cautions(result: Result, table: SelectionTable) -> Iterator[Note]:
    """A check finds overdispersion and singular fits itself. A VIF ignores overdispersion."""
    if isinstance(result, Checks) and result.degenerate:
        return iter(())
    notes = filterfalse(is_procedure, cautions(table, table.labels))
    if isinstance(result, (Checks, VarianceInflation)):
        return (note for note in notes if note.code not in OVERDISPERSED)
    return notes


def _findings_among(result: Result, every: Sequence[Result]) -> Iterator[Statement]:
    """What a result says can depend on the others that it is reported with."""
    checks = [each for each in every if isinstance(each, Checks)]
    if isinstance(result, SelectionTable) and any(each.undermines(result) for each in checks):
        yield from of_selection(result, undermined=True)
    else:
        yield from findings_of(result)
    if (model := final_model(result)) is not None:
        averages = (each for each in every if isinstance(each, AveragedCoefficients))
        given = any(
            len(each.parent) == 1 and are_one_model(model.fit, each.example) for each in averages
        )
        yield from of_final_model(model, with_effects=not given)


def responses_of(results: Sequence[Result]) -> list[str]:
    """Each result's response, where those are what tells the analyses apart."""
    tables = [table_of(parts_of(result)[0][1]) for result in results]
    found = ["" if table is None else ComparedModels(table).response for table in tables]
    return found if len(set(filter(None, found))) > 1 else [""] * len(found)
