"""Model-averaged coefficients."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..columns import Column
from ..errors import AicReportError, IncomparableModelsError, choose, listing
from ..kernels import Array
from ..render.table import Table, field_of
from ..render.words import joined, quoted
from ..selection.models import Holdings
from ..selection.rank import as_table
from ..selection.table import SelectionTable
from .formulas import Averages, average
from .meaning import chosen_columns, power_note, unsafe_columns
from .result import Averaged, in_set_order, interval_options
from .standardising import spreads_of, standardised

UNIDENTIFIED = (
    "some model cannot estimate it, owing to collinearity, separation or a singular Hessian"
)


@dataclass(eq=False, repr=False, kw_only=True)
class AveragedCoefficients(Averaged):
    """`to_frame` has ``estimate``, ``se``, ``lower`` and ``upper``; ``n_models`` is optional."""

    full: bool
    columns: Sequence[Column]
    n_models: Array
    left_out: dict[str, list[str]]  # names, by reason
    standardised: str
    ratio: str
    topic = "coefficients"

    @property
    def null_value(self) -> float:
        return 1.0 if self.ratio else 0.0

    def describe(self) -> Table:
        kind = "full average, with shrinkage" if self.full else "natural average"
        fields = {"coefficient": field_of("Coefficient", self.labels, "text")}
        fields |= self.estimate_fields()
        shown = list(fields)
        fields["n_models"] = field_of(
            "Models", self.n_models, "count", legend="number that hold the coefficient"
        )
        notes = self.common_notes()
        notes.insert(
            1,
            "A coefficient counts as zero in a model that lacks it."
            if self.full
            else "Each coefficient is averaged over the models that hold it.",
        )
        notes += [
            f"Not averaged, because {reason}: {joined(map(quoted, names), most=12)}."
            for reason, names in self.left_out.items()
        ]
        subject = f"{self.ratio.lower()}s" if self.ratio else "coefficients"
        title = f"Model-averaged {'standardised ' * bool(self.standardised)}{subject} ({kind})"
        return Table(title, fields, len(self), shown, notes)


def modavg(
    table: Any,
    parm: str | Iterable[str] | None = None,
    *,
    level: float = 0.95,
    interval: str = "wald",
    exponentiate: bool = False,
    standardise: str | None = None,
) -> AveragedCoefficients:
    """Average each coefficient over the models that hold it: the natural average.

    A coefficient that means different things in different models is left out with a note, or
    refused if it is asked for by name.

    Parameters
    ----------
    table : SelectionTable, or whatever `aictab` takes
    parm : str or list of str, optional
        Coefficients, or whole terms. By default, all.
    level : float, default 0.95
        The confidence level.
    interval : {"wald", "mata"}, default "wald"
        Normal intervals from the unconditional SE, or model-averaged tail areas.
    exponentiate : bool, default False
        Give odds, rate or hazard ratios. The SE stays on the log scale.
    standardise : {"sd", "partial_sd"}, optional
        Scale each model's coefficients first, as MuMIn does.

    Returns
    -------
    AveragedCoefficients

    References
    ----------
    Burnham and Anderson (2004), doi:10.1177/0049124104268644; Turek and Fletcher (2012),
    doi:10.1016/j.csda.2012.03.002; Cade (2015), doi:10.1890/14-1639.1.

    Examples
    --------
    >>> import aicreport as ar
    >>> fits = ar.fit_models(["y ~ x1 + x2", "y ~ x1 + x4"], ar.datasets.cement())
    >>> ar.modavg(fits, "x2").to_frame().round(2)
                 estimate    se  lower  upper
    coefficient
    x2               0.66  0.05   0.57   0.75
    """
    options = interval_options(level, interval)
    return _coefficients(as_table(table), parm, False, options, exponentiate, standardise)


def modavg_shrink(
    table: Any,
    parm: str | Iterable[str] | None = None,
    *,
    level: float = 0.95,
    interval: str = "wald",
    exponentiate: bool = False,
    standardise: str | None = None,
) -> AveragedCoefficients:
    """Average each coefficient over all models, as zero where it is absent: the full average.

    Parameters
    ----------
    table, parm, level, interval, exponentiate, standardise
        As in `modavg`.

    Returns
    -------
    AveragedCoefficients

    Examples
    --------
    >>> import aicreport as ar
    >>> fits = ar.fit_models(["y ~ x1 + x2", "y ~ x1 + x4"], ar.datasets.cement())
    >>> ar.modavg_shrink(fits, "x2").to_frame().round(2)
                 estimate    se  lower  upper
    coefficient
    x2               0.56  0.25   0.07   1.04
    """
    options = interval_options(level, interval)
    return _coefficients(as_table(table), parm, True, options, exponentiate, standardise)


def _coefficients(
    table: SelectionTable, parm: Any, full: bool, options: Any, exponentiate: bool, standardise: Any
) -> AveragedCoefficients:
    models, (at, delta) = table.ranking.models, in_set_order(table)
    standardise = choose("standardise", standardise, ("sd", "partial_sd")) if standardise else ""
    holdings = models.holdings(at)
    reasons = unsafe_columns(holdings, models.ambiguities(at))
    wanted = chosen_columns(holdings.columns, parm)
    if standardise:
        wanted = [slot for slot in wanted if holdings.columns[slot].factors]
    slots = [slot for slot in wanted if slot not in reasons]
    _require_averageable(table, holdings, at, wanted, reasons, parm is not None)

    columns, held = [holdings.columns[slot] for slot in slots], holdings.held[:, slots]
    blocks = models.coefficient_blocks(at, columns, standardise == "partial_sd")
    remarks = power_note(holdings, slots)
    if standardise:
        blocks = standardised(blocks, *spreads_of(table, columns, standardise, remarks))
    values = average(
        blocks, delta, None if full else held, c_hat=table.ranking.inflation, **options
    )
    known = np.isfinite(values.estimate) & np.isfinite(values.se)
    reasons |= {slot: UNIDENTIFIED for slot, good in zip(slots, known, strict=True) if not good}
    _require_averageable(table, holdings, at, wanted, reasons, parm is not None)

    columns = [column for column, good in zip(columns, known, strict=True) if good]
    estimate, se, lower, upper = (part[known] for part in values[:4])
    ratio = _ratio_name(table, standardise) if exponentiate else ""
    if ratio:
        with np.errstate(over="ignore"):
            estimate, lower, upper = np.exp([estimate, lower, upper])
        if any(not column.factors for column in columns):
            remarks.append("The exponentiated intercept is a baseline, not a ratio.")
    left_out: dict[str, list[str]] = {}
    for slot in wanted:
        if slot in reasons:
            left_out.setdefault(reasons[slot], []).append(holdings.columns[slot].name)
    return AveragedCoefficients(
        parent=table,
        labels=[column.name for column in columns],
        values=Averages(estimate, se, lower, upper, None),
        remarks=remarks + table.ranking.details.get("averaging_notes", []),
        headers=(ratio, "SE (log)") if ratio else ("Estimate", "SE"),
        full=full,
        columns=columns,
        n_models=np.count_nonzero(held, axis=0)[known],
        left_out=left_out,
        standardised=standardise,
        ratio=ratio,
        **options,
    )


def _require_averageable(
    table: SelectionTable,
    holdings: Holdings,
    at: Array,
    wanted: list[int],
    reasons: Any,
    named: bool,
) -> None:
    if not wanted:
        raise AicReportError(
            f"Model {table.best!r} and the others have no coefficients to average."
        )
    refused = [slot for slot in wanted if slot in reasons]
    if refused and (named or len(refused) == len(wanted)):
        holders = table.ranking.models.names(at[holdings.held[:, refused[0]]][:100])
        raise IncomparableModelsError(
            f"{holdings.columns[refused[0]].name!r} cannot be averaged over models "
            f"{listing(holders, 6)}, because {reasons[refused[0]]}. Average a sub-table in which "
            "it has one meaning (table.subset), or average predictions (modavg_pred)."
        )


def _ratio_name(table: SelectionTable, standardise: str) -> str:
    if standardise == "sd":
        raise AicReportError("Coefficients in units of the response's SD have no ratio form.")
    models, names = table.ranking.models, set()
    for position, fit in zip(table.positions, models.examples(table.positions), strict=False):
        logged = fit.response and fit.response.name.startswith(("np.log(", "log("))
        names.add(fit.source.ratio or ("Ratio" if logged and fit.source.link == "identity" else ""))
        if "" in names:
            raise AicReportError(
                f"Model {models.name(position)!r}: its link is not a log or logit, so its "
                "exponentiated coefficients are not ratios. Leave exponentiate out."
            )
    return names.pop() if len(names) == 1 else "Ratio"
