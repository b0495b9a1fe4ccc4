"""The sites and visits that every model of a set can use."""

from __future__ import annotations

from collections.abc import Mapping
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ..errors import AicReportError, listing, naming
from ..fitting.formulas.columns import Columns
from ..fitting.formulas.sides import Side
from ..fitting.rows import Sampler
from ..model.response import Extra, Response, Visits
from ..model.spec import STATES, Form
from ..tables import as_pandas
from .formulas import SurveyFormula, variables_in
from .visits import PlannedVisits

MOST_COUNTED = 5_000  # at a site, over all its visits: the work grows with the square of this


class SurveySample(NamedTuple):
    """The response, and the inputs of the sites' part and of the visits' part."""

    response: Response
    sites: Columns
    visits: Columns


def survey_sample(
    layout: PlannedVisits,
    formulas: Mapping[str, SurveyFormula],
    form: Form,
    scope: Mapping[str, Any],
) -> SurveySample:
    states = {name: formula.state for name, formula in formulas.items()}
    detections = {name: formula.detection for name, formula in formulas.items()}
    made = ~np.isnan(layout.y)
    kept = made & (layout.sites >= 0)
    if not kept.any():
        raise AicReportError(f"No visit has a site and a value of {layout.name!r}. Check them.")
    if any(name not in scope for name in variables_in(states.values()) - {*map(str, layout.frame)}):
        _evaluated(states, scope, layout.frame)  # so that a typo is matched against every column
    site_frame, frame = _site_variables(layout, states, STATES[form])
    of_sites, of_visits = _sampler(site_frame, states, scope), _sampler(frame, detections, scope)
    causes = [str(layout.labels.name)] if np.any(made != kept) else []
    while True:  # a site that loses all its visits must not count in the centre of scale(x)
        sites = of_sites.sample(np.bincount(layout.sites[kept], minlength=len(site_frame)) > 0)
        visits = of_visits.sample(kept & sites.kept[layout.sites])
        kept, causes = visits.kept, [*causes, *sites.incomplete, *visits.incomplete]
        if len(np.unique(layout.sites[kept])) == np.count_nonzero(sites.kept):
            break
    rows = visits.columns.rows
    record = Visits(
        Response(layout.y[kept], layout.name, rows.index, rows),
        (np.cumsum(sites.kept) - 1)[layout.sites[kept]],
        layout.occasions[kept],
        layout.numbered,
        int(made.sum() - kept.sum()),
        tuple(dict.fromkeys(causes)),
        len(site_frame) - len(sites.columns.rows),
    )
    _require_informative(record, form)
    return SurveySample(_response(record, sites.columns.rows, form), sites.columns, visits.columns)


def _site_variables(
    layout: PlannedVisits, states: Mapping[str, Side], state: str
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Those of the sites' part, by site; and the visits, with their gaps in those filled."""
    frame, rows = layout.frame, np.flatnonzero(layout.sites >= 0)
    sites, by_site, used = layout.sites[rows], {}, variables_in(states.values())
    for name in (column for column in frame.columns.unique() if str(column) in used):
        if frame[name].ndim > 1:
            raise AicReportError(f"data has several columns called {name!r}. Keep one.")
        codes = pd.factorize(frame[name])[0]
        known = rows[codes[rows] >= 0]
        source = np.full(len(layout.labels), -1)
        source[layout.sites[known]] = known
        if (varies := (codes[rows] >= 0) & (codes[rows] != codes[source[sites]])).any():
            user = next(m for m, side in states.items() if str(name) in variables_in([side]))
            raise AicReportError(
                f"Model {user!r}: {name!r} varies within site "
                f"{listing(layout.labels[np.unique(sites[varies])], 3)}, but {state} is the same "
                "on every visit. Move it to the detection part, which comes first, or give each "
                "site one value."
            )
        by_site[name] = pd.api.extensions.take(frame[name].values, source, allow_fill=True)
        if len(known) < len(rows):
            frame = frame.copy(deep=False)
            frame[name] = pd.api.extensions.take(by_site[name], layout.sites, allow_fill=True)
    return as_pandas(pd.DataFrame(by_site, layout.labels)), as_pandas(frame)


def _sampler(frame: pd.DataFrame, sides: Mapping[str, Side], scope: Mapping[str, Any]) -> Sampler:
    used = variables_in(sides.values())
    columns = {column for column in frame.columns if str(column) in used}
    sampler = Sampler(frame, columns, {}, partial(_evaluated, sides, scope))
    sampler.blank = np.False_  # a site whose every variable is missing was still surveyed
    return sampler


def _evaluated(sides: Mapping[str, Side], scope: Mapping[str, Any], rows: pd.DataFrame) -> Columns:
    columns = Columns(rows, scope, None)
    for name, side in sides.items():
        with naming(name):
            for code in side.codes():
                columns.input(code)
    return columns


def _require_informative(visits: Visits, form: Form) -> None:
    y, name = visits.response.values, visits.response.name
    if visits.per_site.max() < 2:
        raise AicReportError(
            f"Every site has a single visit, so {STATES[form]} cannot be told from detection. "
            "Check site=, or model what was seen with fit_models."
        )
    if not y.any() or (form is Form.OCCUPANCY and y.all()):
        raise AicReportError(
            f"{name!r} is {y[0]:g} on every visit, so nothing can be estimated. Check the column."
        )
    if (most := np.bincount(visits.sites, y).max()) > MOST_COUNTED and form is Form.N_MIXTURE:
        raise AicReportError(
            f"One site's counts add up to {most:,.0f}, and the limit is {MOST_COUNTED:,}. Check "
            f"{name!r}, or model the counts with fit_models."
        )


def _response(visits: Visits, rows: pd.DataFrame, form: Form) -> Response:
    y, largest = visits.response.values, np.zeros(len(rows))
    np.maximum.at(largest, visits.sites, y)
    # It is the same in any order of the visits, and changes if one is added or differs.
    checksums = np.bincount(visits.sites, np.round(2**20 * (2 + np.sin(y))))
    extra = Extra.HISTORIES if form is Form.OCCUPANCY else Extra.REPEATED_COUNTS
    return Response(
        largest, STATES[form], rows.index, rows, extras={extra: checksums}, visits=visits
    )
