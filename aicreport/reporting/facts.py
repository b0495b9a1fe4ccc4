"""What the prose templates need to know about a selection table."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from ..render.escape import tidy
from ..selection.criteria import evidence_ratio
from ..selection.display import jacobian_clauses, rule_clause
from ..selection.table import SelectionTable

# Models within this distance of the best are its competitors (Burnham and Anderson 2002).
CLOSE = 2.0
TIED = 0.005  # prints as 0.00


class Row(NamedTuple):
    name: str
    delta: float
    weight: float
    ratio: float
    extends: bool


def method_facts(table: SelectionTable) -> dict[str, Any]:
    ranking = table.ranking
    fits, scores = ranking.models.examples(), ranking.scores
    parts = Counter(tidy(part) for fit in fits for part in fit.k_parts)
    described = sum(bool(fit.k_parts) for fit in fits)
    return {
        "criterion": ranking.criterion,
        "name": tidy(ranking.criterion.name),
        "details": ranking.details,
        "size": ranking.details.get("candidates", len(scores["value"])) or math.inf,
        "kinds": Counter(tidy(fit.kind) for fit in fits),
        "likelihoods": {fit.likelihood for fit in fits},
        "differencing": {fit.differencing for fit in fits} - {"", "d = 0"},
        "has_fits": bool(fits),
        "verified": ranking.checked and all(fit.response for fit in fits),
        "unit": fits[0].unit if fits else "",
        "sizes": (scores["n"].min(), scores["n"].max()) if fits else (),
        "common_parts": [part for part, count in parts.items() if count == described],
        "other_parts": [part for part, count in parts.items() if count < described],
        "undescribed": len(fits) - described,
        "jacobians": jacobian_clauses(
            ranking, np.array(list(ranking.models.comparison.transforms))
        ),
        "ranking": ranking,
    }


def rule_facts(table: SelectionTable) -> dict[str, Any]:
    rules = [
        (rule, rule_clause(rule, table.ranking)) for rule in table.rules if rule.kind != "ordinal"
    ]
    return {"rules": rules, "ordinal": any(rule.kind == "ordinal" for rule in table.rules)}


def result_facts(table: SelectionTable) -> dict[str, Any]:
    ranking = table.ranking
    n_close = int(np.count_nonzero(table.delta <= CLOSE))
    extends = table.extending(min(len(table), n_close + 200))

    def rows(wanted: Callable[[Any], Any]) -> list[Row]:
        at = np.flatnonzero(wanted(np.arange(len(extends))))
        names = ranking.models.names(table.positions[at])
        ratios = evidence_ratio(table.delta[at])
        return list(map(Row, names, table.delta[at], table.weight[at], ratios, extends[at]))

    tied = (table.delta[: len(extends)] < TIED) & ~extends
    return rule_facts(table) | {
        "name": tidy(ranking.criterion.name),
        "weight_name": ranking.criterion.weight,
        "value": table.value(ranking.criterion.name),
        "k": table.value("K") if "K" in ranking.scores else "",
        "size": len(table),
        "top": rows(lambda at: at < 2),
        "tied": rows(lambda at: tied),
        "rivals": rows(lambda at: (at < n_close) & ~tied & ~extends),
        "passengers": rows(lambda at: (at < n_close) & extends),
        "challenger": rows(lambda at: (at >= n_close) & ~extends)[:1],
        "confidence_set": len(table.reaching(0.95)),
        "same_model": any(
            set(table.positions[np.flatnonzero(tied)].tolist()) <= set(group)
            for group in ranking.twins
        ),
        "details": ranking.details,
        "ranking": ranking,
    }
