"""Model-averaged coefficients."""

from __future__ import annotations

from collections.abc import Iterable, Mapping

import numpy as np

from ..errors import AicReportError, IncomparableModelsError, choose, listing
from ..kernels import Array
from ..model.names import chosen_columns
from ..model.spec import Form
from ..selection.ambiguity import Reason
from ..selection.blocks import Holdings
from ..selection.candidates import Models
from ..selection.criteria import weights_of
from ..selection.grouped import for_each_group
from ..selection.rank import as_table
from ..selection.table import SelectionTable
from .forms import beside_functions, in_other_forms, in_some_offsets
from .interactions import Mix, main_effects, margins
from .moments import DEFAULT_INTERVAL, Intervals, average, in_set_order
from .ratios import ratio_of
from .results.coefficients import AveragedCoefficients
from .standardising import scaling_of

PARAMETRIC = (Form.CURVE, Form.DISTRIBUTION)  # their parameters are not the slopes of terms


@for_each_group
def modavg(
    table: Models,
    parm: str | Iterable[str] | None = None,
    *,
    level: float = 0.95,
    interval: str = DEFAULT_INTERVAL,
    exponentiate: bool = False,
    standardise: str | None = None,
    interactions: str = "raw",
) -> AveragedCoefficients:
    """Average each coefficient over the models containing it: the conditional average.

    A coefficient that means different things in different models is left out with a note, or
    refused if it is asked for by name.

    Parameters
    ----------
    table : SelectionTable, or whatever `aictab` takes
    parm : str or list of str, optional
        Coefficients, or whole terms. By default, all.
    level : float, default 0.95
        The confidence level.
    interval : {"mata", "wald"}, default "mata"
        Model-averaged tail areas, on each model's own degrees of freedom; or normal intervals
        from the unconditional SE, which are R's and are too narrow in small samples.
    exponentiate : bool, default False
        Give odds, rate or hazard ratios. The SE stays on the log scale.
    standardise : {"sd", "partial_sd"}, optional
        Scale each model's coefficients first, as MuMIn does.
    interactions : {"raw", "mean"}, default "raw"
        Average the coefficients as they were fitted, as MuMIn does; or as they would be with every
        predictor centred, so that a main effect is at the means of what it interacts with.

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
    x2               0.66  0.05   0.56   0.76
    """
    intervals = Intervals.of(level, interval)
    return _coefficients(
        as_table(table), parm, False, intervals, exponentiate, standardise, interactions
    )


@for_each_group
def modavg_shrink(
    table: Models,
    parm: str | Iterable[str] | None = None,
    *,
    level: float = 0.95,
    interval: str = DEFAULT_INTERVAL,
    exponentiate: bool = False,
    standardise: str | None = None,
    interactions: str = "raw",
) -> AveragedCoefficients:
    """Average each coefficient over all models, as zero where it is absent: the full average.

    The default interval is the conditional average's, extended to zero where the models without
    the term hold more than a tail's share of the weight.

    Parameters
    ----------
    table, parm, level, interval, exponentiate, standardise, interactions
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
    x2               0.56  0.25    0.0   0.76
    """
    intervals = Intervals.of(level, interval)
    return _coefficients(
        as_table(table), parm, True, intervals, exponentiate, standardise, interactions
    )


def _coefficients(
    table: SelectionTable,
    parm: str | Iterable[str] | None,
    full: bool,
    intervals: Intervals,
    exponentiate: bool,
    standardise: str | None,
    interactions: str,
) -> AveragedCoefficients:
    models, (at, weight_deltas) = table.ranking.models, in_set_order(table)
    standardise = choose("standardise", standardise, ("sd", "partial_sd")) if standardise else ""
    raw = choose("interactions", interactions, ("mean", "raw")) == "raw"
    holdings = models.holdings(at)
    every, ambiguous = holdings.columns, models.ambiguities(at)
    wanted = [s for s in chosen_columns(every, parm) if not (standardise and every[s].is_intercept)]
    effects = {} if raw else main_effects(holdings, models.examples(at)[0].response, ambiguous)
    reasons = {s: ambiguous[every[s].key] for s in wanted if every[s].key in ambiguous}
    reasons = _other_reasons(table, at, holdings, weight_deltas, full, effects) | reasons
    _require_averageable(table, holdings, at, wanted, reasons, parm is not None)

    slots = [slot for slot in wanted if slot not in reasons]
    shifted = {slot: shares for slot in slots if (shares := effects.get(slot))}
    needed, mix = _mixing(slots, shifted)
    columns, held = [every[slot] for slot in slots], holdings.held[:, slots]
    scaling = scaling_of(table, columns, standardise) if standardise else None
    blocks = models.coefficient_blocks(
        at, [every[s] for s in needed], standardise == "partial_sd", mix
    )
    blocks = map(scaling.applied, blocks) if scaling else blocks
    values = average(blocks, weight_deltas, held, table.ranking.inflation, intervals, full=full)
    known = np.isfinite(values.estimate) & np.isfinite(values.se)
    reasons |= dict.fromkeys(np.array(slots)[~known].tolist(), Reason.UNIDENTIFIED.value)
    _require_averageable(table, holdings, at, wanted, reasons, parm is not None)

    slots = [slot for slot in slots if slot not in reasons]
    weights, partners = weights_of(weight_deltas), margins(every)
    return AveragedCoefficients(
        parent=table,
        values=values.take(known).exponentiated() if exponentiate else values.take(known),
        intervals=intervals,
        full=full,
        columns=[every[slot] for slot in slots],
        n_models=np.count_nonzero(held, axis=0)[known],
        weight=np.minimum([weights @ column for column in held.T], 1)[known],
        left_out={every[slot]: reasons[slot] for slot in wanted if slot in reasons},
        conditional=[every[slot] for slot in slots if every[slot].term.key in partners],
        at_means=not raw,
        beside_functions=beside_functions(holdings, slots),
        scaling=scaling,
        ratio=ratio_of(table, scaling) if exponentiate else None,
    )


def _other_reasons(
    table: SelectionTable,
    at: Array,
    holdings: Holdings,
    weight_deltas: Array,
    full: bool,
    effects: Mapping[int, Mix | None],
) -> dict[int, str]:
    reasons = {slot: Reason.INTERACTION for slot, mix in effects.items() if mix is None}
    fits = table.ranking.models.examples(at)
    reasons |= dict.fromkeys(in_some_offsets(holdings, fits, full), Reason.VALUES)
    if full:
        reasons |= dict.fromkeys(in_other_forms(holdings), Reason.OTHER_FORM)
        if any(fit.spec.form in PARAMETRIC for fit in fits):
            lacking = np.flatnonzero(~holdings.held.all(0))
            reasons |= dict.fromkeys(lacking.tolist(), Reason.NOT_ZERO)
    elif not (weighed := np.isfinite(weight_deltas)).all():
        unweighed = np.flatnonzero(~holdings.held[weighed].any(0))
        reasons |= dict.fromkeys(unweighed.tolist(), Reason.NO_WEIGHT)
    return {slot: reason.value for slot, reason in reasons.items()}


def _mixing(slots: list[int], shifted: Mapping[int, Mix]) -> tuple[list[int], Array | None]:
    """The columns that are needed, the averaged ones first, and how to combine them."""
    if not shifted:
        return slots, None
    needed = list(dict.fromkeys([*slots, *(slot for mix in shifted.values() for slot in mix)]))
    matrix, place = np.eye(len(slots), len(needed)), {slot: at for at, slot in enumerate(needed)}
    for slot, mix in shifted.items():
        matrix[place[slot], [place[other] for other in mix]] = list(mix.values())
    return needed, matrix


def _require_averageable(
    table: SelectionTable,
    holdings: Holdings,
    at: Array,
    wanted: list[int],
    reasons: Mapping[int, str],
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
