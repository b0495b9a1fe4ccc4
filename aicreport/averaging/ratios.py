"""Whether exponentiated effects are ratios, and of what."""

from __future__ import annotations

import ast

from ..errors import AicReportError
from ..model.expressions import function_of, parse
from ..model.fit import Fit
from ..model.spec import Link, Ratio
from ..model.terms import Role
from ..selection.table import SelectionTable
from .standardising import CoefficientScaling


def ratio_of(table: SelectionTable, scaling: CoefficientScaling | None = None) -> Ratio:
    """That of the main equation."""
    if scaling and scaling.by_response:
        raise AicReportError("Coefficients in units of the response's SD have no ratio form.")
    models, ratios = table.ranking.models, set()
    for position, fit in zip(table.positions, models.examples(table.positions), strict=False):
        ratio = fit.spec.ratio or (Ratio.PLAIN if _is_log_linear(fit) else None)
        if ratio is None:
            raise AicReportError(
                f"Model {models.name(position)!r}: its link is not a log or logit, so its "
                "exponentiated effects are not ratios. Leave exponentiate out."
            )
        ratios.add(ratio)
    return ratios.pop() if len(ratios) == 1 else Ratio.PLAIN


def ratio_in(table: SelectionTable, part: Role) -> Ratio:
    """What an exponentiated difference in one part's linear predictor is."""
    if part is Role.MEAN:
        return ratio_of(table)
    probit = ("inflation", Link.PROBIT.value)
    fits = table.ranking.models.examples(table.positions)
    if part is Role.ZERO and any(probit in fit.spec.variant for fit in fits):
        raise AicReportError("A probit zero part has no odds ratios. Leave exponentiate out.")
    return Ratio.PLAIN if part is Role.DISPERSION else Ratio.ODDS


def _is_log_linear(fit: Fit) -> bool:
    tree = parse(fit.response.name).tree if fit.response else None
    logged = isinstance(tree, ast.Call) and function_of(tree) == "log" and len(tree.args) == 1
    return logged and fit.spec.link is Link.IDENTITY
