"""The results that a text or a report is about."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from ..averaging.coefficients import modavg
from ..averaging.results.averaged import Averaged
from ..averaging.results.coefficients import AveragedCoefficients
from ..averaging.side_by_side import coef_table
from ..errors import AicReportError
from ..fitting.results import FittedModel
from ..fitting.summary import Summary
from ..model.fit import Fit
from ..model.labels import LabelsLike
from ..model.origin import Grouped
from ..model.pivots import DfMethod
from ..regression.components import is_profiled
from ..render.panels import Panels
from ..render.result import Result
from ..render.table import Table
from ..selection.candidates import Models
from ..selection.naming import Labelled
from ..selection.rank import aictab, as_table
from ..selection.table import SelectionTable

USUAL_LEVEL = 0.95


@dataclass(eq=False, repr=False)
class FinalModel(Labelled):
    """One model that is written up by itself. ``parent`` is a table of that model alone."""

    parent: SelectionTable
    summary: Summary | None = None
    topic = "model"

    @property
    def fit(self) -> Fit:
        return self.parent.ranking.models.examples()[0]

    @property
    def level(self) -> float:
        return 1 - self.summary.alpha if self.summary else USUAL_LEVEL

    @property
    def interval(self) -> str:
        """The text's intervals are of the kind that the summary shows."""
        normal = self.summary is not None and self.summary.df_method is DfMethod.NORMAL
        return "wald" if normal else "mata"

    @property
    def profiled(self) -> bool:
        """Whether the intervals of its random effects are from profiles."""
        if self.summary is not None:
            return self.summary.profiled
        return isinstance(self.fit.result, FittedModel) and is_profiled(self.fit.result.regression)

    @property
    def coefficients(self) -> AveragedCoefficients | None:
        """None for a model that has none to give, such as a penalised one."""
        try:
            return modavg(table_of(self), level=self.level, interval=self.interval)
        except AicReportError:
            return None

    def describe(self) -> Table:
        shown = self.summary or coef_table(self.parent)
        return shown.with_options(self.options).describe()


def are_one_model(first: Fit, second: Fit) -> bool:
    """Each ranking makes its own record of a model, so records are compared by their facts."""
    return (first.label, first.spec, first.loglik) == (second.label, second.spec, second.loglik)


def is_alone(table: SelectionTable) -> bool:
    """Whether it is of one fitted model, that was compared with no other."""
    ranking = table.ranking
    return not ranking.search and len(ranking.models.examples()) == 1


def _as_result(given: Result | Models) -> Result:
    if isinstance(given, Summary):
        return FinalModel(aictab([given.fit]), given).with_options(given.options)
    if isinstance(given, Result):
        return given
    ranked = aictab(given) if isinstance(given, Grouped) else as_table(given)
    if not isinstance(ranked, SelectionTable) or not is_alone(ranked):
        return ranked
    fitted = ranked.ranking.models.fit(0).result
    if isinstance(fitted, FittedModel):
        return FinalModel(ranked, fitted.summary())
    return ranked if FinalModel(ranked).coefficients is None else FinalModel(ranked)


def _spread(given: Result | Models) -> Sequence[Result | Models]:
    """A list of results stands for each of them, while a list of models is one candidate set."""
    if isinstance(given, list | tuple) and given and all(isinstance(r, Result) for r in given):
        return given
    return [given]


def as_results(
    results: Sequence[Result | Models], labels: LabelsLike | None = None
) -> list[Result]:
    if not results:
        raise AicReportError("There is nothing to describe. Pass a table, and any other results.")
    given = [_as_result(each) for result in results for each in _spread(result)]
    every = [each for result in given for each in (result, *getattr(result, "companions", ()))]
    unique = {id(each): each for each in every}.values()
    return [each if labels is None else each.with_options({"labels": labels}) for each in unique]


def final_model(result: Result) -> FinalModel | None:
    """The one model that a result writes up: itself, or a table of one model."""
    if isinstance(result, SelectionTable) and is_alone(result):
        return FinalModel(result)
    return result if isinstance(result, FinalModel) else None


def table_of(result: Result) -> SelectionTable | None:
    """The table that a result is or comes from, with the result's labels."""
    table = result if isinstance(result, SelectionTable) else getattr(result, "parent", None)
    labels = result.options.get("labels")
    return table.with_options({"labels": labels}) if table is not None and labels else table


def parts_of(result: Result) -> list[tuple[str, Result]]:
    """Each panel's heading and result; any other result is one part with no heading."""
    if not isinstance(result, Panels):
        return [("", result)]
    parts = result.styled_parts()
    digits = [part.digits for part in parts if isinstance(part, Averaged) and not part.row_digits]
    if len(digits) == len(parts) and not any("digits" in part.options for part in parts):
        parts = [part.with_options({"digits": {"estimate": max(digits)}}) for part in parts]
    return list(zip(result.headings, parts, strict=True))
