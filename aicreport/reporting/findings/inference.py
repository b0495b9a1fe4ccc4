"""The findings of tests, resampling and diagnostics."""

from __future__ import annotations

import math
from collections.abc import Iterator

from ...averaging.results.importance import Importance
from ...averaging.results.parameters import DistributionParameters
from ...averaging.results.side_by_side import SideBySide
from ...inference.results.bootstrap import SelectionFrequencies
from ...inference.results.focused import FocusedTable
from ...inference.results.nested import NestedTest
from ...inference.results.vif import VarianceInflation
from ...inference.results.vuong import Vuong
from ...render.cells import write_number
from ...render.words import figure, percent, probability, quoted, ratio, share
from ...selection.evidence import Evidence
from ...selection.naming import ModelNames, loose_name
from ...selection.overdispersion import BootstrapOverdispersion, Overdispersion
from ...selection.phrases import spoken_term
from ..methods.surveys import bootstrap_finding
from ..statements import Scope, Statement, Template, noted

say = Template("results/inference")
MOST_TERMS = 8


def of_importance(result: Importance) -> Iterator[Statement]:
    result = result.displayed()
    size, labels = len(result.parent), result.labels
    rows = list(zip(result.subjects, result.weight, result.n_models, strict=True))
    terms: dict[str, list[str]] = {}
    for term, weight, count in rows[:MOST_TERMS]:
        terms.setdefault("1" if count == size else share(weight), []).append(
            spoken_term(labels, term)
        )
    yield say("importance", items=list(terms.items()), count=len(rows), more=len(rows) > MOST_TERMS)
    yield from noted(result.balance_notes(), Scope.SHARED)


def of_side_by_side(result: SideBySide) -> Iterator[Statement]:
    yield say(
        "side_by_side",
        Scope.SHARED,
        size=result.size,
        distributions=isinstance(result, DistributionParameters),
    )


def of_evidence(result: Evidence) -> Iterator[Statement]:
    high, low = map(quoted, result.called([result.high, result.low]))
    yield say("evidence", high=high, low=low, ratio=ratio(result.ratio))


def of_overdispersion(result: Overdispersion) -> Iterator[Statement]:
    model = quoted(loose_name(result.model, result.model, result.labels))
    if isinstance(result, BootstrapOverdispersion):
        yield bootstrap_finding(result, model)
    else:
        yield say("overdispersion", model=model, c_hat=write_number(result, 2))


def of_bootstrap(result: SelectionFrequencies) -> Iterator[Statement]:
    table, frequency = result.parent, result.frequency
    rows = [0, int(frequency[1:].argmax()) + 1] if frequency[1:].any() else [0]
    names = ModelNames.of(table, result.labels).at(table.positions[rows])
    shares = [percent(round(frequency[row], 3)) for row in rows]
    yield say("bootstrap", items=list(zip(map(quoted, names), shares, strict=True)))


def of_focused(result: FocusedTable) -> Iterator[Statement]:
    numbers = {
        key: write_number(values[0], result.digits) for key, values in result.columns.items()
    }
    wide = write_number(result.columns["rmse"][result.names.index(result.wide)], result.digits)
    yield say(
        "focused", best=quoted(result.called([result.best])[0]), focus=result.focus_name,
        wide="" if result.best == result.wide else wide, **numbers,
    )  # fmt: skip


def of_nested(result: NestedTest) -> Iterator[Statement]:
    yield say(
        result.topic, names=list(map(quoted, result.called(result.names))), df=figure(result.df),
        df_resid=figure(result.df_resid), statistic=write_number(result.statistic, 2),
        p=probability(result.pvalue),
    )  # fmt: skip
    yield from noted(result.remarks())
    if math.isfinite(delta := result.delta_aicc):
        yield say(
            "lower", name=result.criterion, delta=write_number(abs(delta), 2), larger=delta > 0
        )


def of_vuong(result: Vuong) -> Iterator[Statement]:
    z = {key.lower(): write_number(value, 2) for key, value in result.statistics.items()}
    yield say(
        "vuong", names=list(map(quoted, result.called(result.names))), z=z["none"], aic=z["aic"],
        bic=z["bic"], p=probability(result.pvalue), apart=result.distinguishable,
        variance_p=probability(result.variance_pvalue),
    )  # fmt: skip


def of_vif(result: VarianceInflation) -> Iterator[Statement]:
    worst = int(result.adjusted.argmax())
    yield say(
        "vif", term=spoken_term(result.labels, result.terms[worst]),
        vif=write_number(result.vif[worst], 2), adjusted=write_number(result.adjusted[worst], 2),
    )  # fmt: skip
