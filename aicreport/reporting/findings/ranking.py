"""Which models the data support."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from ...kernels import Array
from ...render.cells import write_number
from ...render.words import percent, quoted, ratio, share
from ...selection.criteria import evidence_ratio
from ...selection.display import kinds_of_r2
from ...selection.facts import Cut, Weighting
from ...selection.naming import ModelNames
from ...selection.notes import cuts_of, rule_clause, weight_name
from ...selection.table import SelectionTable
from ..methods.ranking import fit_measures
from ..parts import is_alone
from ..statements import Statement, Template
from .correlation import of_correlation

say = Template("results/selection")

CLOSE = 2.0  # models within this of the best are its competitors (Burnham and Anderson 2002)
FAR = 10.0  # and those beyond this have essentially no support
TIED = 0.005  # prints as 0.00
CLEAR = 0.9  # the weight of a clear winner
CLEAR_ERRORS = 2  # a difference within this many standard errors may be chance
MOST_NAMED = 5
LOOK_AHEAD = 200  # rows beyond the close ones, in which to find a model that is no extension


class Row(NamedTuple):
    name: str
    delta: str
    weight: str
    ratio: str


class Standings:
    """The rows of a table, sorted by what they mean for the best model."""

    def __init__(self, table: SelectionTable) -> None:
        self.table, self.names = table, ModelNames.of(table)
        self.name = table.ranking.criterion.name
        close = int(np.count_nonzero(table.delta <= CLOSE))
        self.extends = table.extending(min(len(table), close + LOOK_AHEAD))
        rows = np.arange(len(self.extends))
        tied = (table.delta[rows] < TIED) & ~self.extends
        self.tied = rows[tied]
        self.rivals = rows[(rows < close) & ~tied & ~self.extends]
        self.passengers = rows[(rows < close) & self.extends]
        self.challenger = rows[(rows >= close) & ~self.extends][:1]
        self.close = close
        search = table.ranking.search
        self.partial = bool(cuts_of(table) or (search and search.kept))

    def rows(self, at: Array | list[int]) -> list[Row]:
        table, at = self.table, np.asarray(at)[:MOST_NAMED]
        return [
            Row(
                quoted(name),
                write_number(table.delta[row], 2),
                share(table.weight[row]),
                ratio(float(evidence_ratio(table.delta[row]))),
            )
            for row, name in zip(at, self.names.at(table.positions[at]), strict=True)
        ]

    def lead(self, block: str) -> Statement:
        table = self.table
        return say(
            block, best=self.rows([0])[0], size=len(table), partial=self.partial, name=self.name,
            value=table.value(self.name), weight_name=weight_name(table.ranking),
            k=table.value("K") if "K" in table.ranking.scores else "",
        )  # fmt: skip


def of_selection(table: SelectionTable, *, undermined: bool = False) -> Iterator[Statement]:
    """A ranking is ``undermined`` by a failed check of its kind of model, and has no winner."""
    standings = Standings(table)
    for at, rule in enumerate(cuts_of(table)):
        if rule.kind in (Cut.RAW, Cut.CUM_WEIGHT):
            yield say("set", level=percent(rule.value), kept=rule.kept, total=rule.out_of)
        else:
            clause = rule_clause(rule, table.ranking)
            yield say("considered", first=at == 0, kept=rule.kept, total=rule.out_of, clause=clause)
    if len(table) == 1:
        yield standings.lead(
            "kept_alone" if standings.partial else "final" if is_alone(table) else "alone"
        )
    elif undermined:
        yield standings.lead("undermined")
    elif "delta_se" in table.ranking.scores:
        yield from _with_errors(standings)
    elif table.ranking.weighting is not Weighting.CRITERION:
        yield standings.lead("lowest")
    else:
        yield from _by_weight(standings)
    if table.ranking.weighting is not Weighting.CRITERION and len(table) > 1:
        heaviest = np.argsort(-table.weight, kind="stable")[: np.count_nonzero(table.weight)]
        kind = weight_name(table.ranking)
        yield say("optimised", rows=standings.rows(heaviest), count=len(heaviest), kind=kind)
    if (search := table.ranking.search) and search.kept:
        yield say("relative", kept=search.kept)
    if not is_alone(table):  # whose measures follow its effects
        yield from goodness(table, fit_measures(table))
    if table.ranking.models.examples() and not is_alone(table):
        yield from of_correlation(table)


def goodness(table: SelectionTable, keys: Sequence[str]) -> Iterator[Statement]:
    """Those measures of the first model's fit, each with whose it is."""
    if measures := [(key, value) for key in keys if (value := table.value(key))]:
        author = "".join(kinds_of_r2(table.head(1)))
        yield say("fit", measures=measures, author=author, alone=len(table) == 1)


def _by_weight(standings: Standings) -> Iterator[Statement]:
    table, name = standings.table, standings.name
    if table.ranking.excess:
        yield standings.lead("overdispersed")  # its differences are inflated, so none is quoted
        return
    if len(standings.tied) > 1:
        positions = set(table.positions[standings.tied].tolist())
        same = any(positions <= set(group) for group in table.ranking.twins)
        subject = standings.names.subject(table.positions[standings.tied])
        yield standings.lead("tied").with_values(subject=subject, same=same)
    elif len(standings.rivals):
        yield standings.lead("contested")
    else:
        # Renormalised weights would make a clear winner of any model that is left nearly alone.
        yield standings.lead(
            "clear" if table.weight[0] >= CLEAR and not standings.partial else "ahead"
        )
    if len(standings.rivals):
        rows = standings.rows(standings.rivals)
        yield say(
            "rivals",
            rows=rows,
            count=len(standings.rivals),
            name=name,
            tied=len(standings.tied) > 1,
        )
    if len(standings.passengers):
        rows, also = standings.rows(standings.passengers), bool(len(standings.rivals))
        yield say("passengers", rows=rows, count=len(standings.passengers), name=name, also=also)
    yield from _rest(standings)


def _rest(standings: Standings) -> Iterator[Statement]:
    """The models beyond the close ones."""
    table, name, first = standings.table, standings.name, standings.close
    if first < len(table) and table.delta[first] > FAR:
        yield say("far", name=name, delta=_floor(table.delta[first]), one=len(table) - first == 1)
    elif first < len(table) and not len(standings.rivals):
        (row,) = standings.rows([first])
        extends = bool(standings.extends[first])
        yield say("next", row=row, name=name, extends=extends, only=len(table) == 2)
        beyond = first + 1
        if beyond < len(table) and table.delta[beyond] > FAR:
            yield say(
                "far", name=name, delta=_floor(table.delta[beyond]), one=len(table) - beyond == 1
            )
        elif extends and len(standings.challenger):
            yield say("challenger", row=standings.rows(standings.challenger)[0], name=name)
    members = len(table.reaching(0.95))
    if len(table) > 2 and members > first + 1 and not standings.partial:
        yield say("confidence_set", members=members, size=len(table))


def _floor(delta: float) -> int:
    """The greatest whole number below it."""
    return math.ceil(delta) - 1


def _with_errors(standings: Standings) -> Iterator[Statement]:
    """Differences that come with standard errors are read against those."""
    table = standings.table
    errors = table.score("delta_se")
    # The standard errors are of differences from the best model of the whole ranking.
    if table.score("value")[0] > table.ranking.scores["value"].min():
        yield standings.lead("lowest")
        return
    near = np.flatnonzero(table.delta <= CLEAR_ERRORS * errors)[1:]
    shown = near if len(near) else np.array([1])
    pairs = [
        (row, write_number(errors[at], 2))
        for row, at in zip(standings.rows(shown), shown, strict=False)
    ]
    yield standings.lead("lowest")
    yield say("errors", rows=pairs, count=len(shown), name=standings.name, near=bool(len(near)))
