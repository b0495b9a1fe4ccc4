"""Which statements each kind of result makes."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import Any

from ..render.result import Result
from .findings import checks as check_findings
from .findings import coefficients, inference, marginal, predictions, ranking
from .findings import term_tests as term_findings
from .methods import averages, quantities, tests
from .methods import checks as check_methods
from .methods import term_tests as term_methods
from .methods.ranking import estimated
from .statements import Statement

Speaker = Callable[[Any], Iterable[Statement]]


def _silent(result: Result) -> Iterable[Statement]:
    return ()


# By topic: what the methods add to those of its ranking, and the findings.
TOPICS: dict[str, tuple[Speaker, Speaker]] = {
    "selection": (_silent, ranking.of_selection),
    "model": (_silent, _silent),
    "coefficients": (averages.of_coefficients, coefficients.of_coefficients),
    "predictions": (quantities.of_predictions, predictions.of_predictions),
    "effect": (quantities.of_predictions, predictions.of_predictions),
    "means": (quantities.of_predictions, predictions.of_predictions),
    "marginal_means": (quantities.of_marginal, marginal.of_means),
    "slopes": (quantities.of_marginal, marginal.of_means),
    "contrasts": (quantities.of_marginal, marginal.of_contrasts),
    "function": (quantities.of_function, marginal.of_function),
    "importance": (averages.of_importance, inference.of_importance),
    "side_by_side": (_silent, inference.of_side_by_side),
    "evidence": (tests.of_evidence, inference.of_evidence),
    "overdispersion": (lambda c_hat: [estimated(c_hat)], inference.of_overdispersion),
    "bootstrap": (tests.of_bootstrap, inference.of_bootstrap),
    "focused": (tests.of_focused, inference.of_focused),
    "likelihood_ratio": (tests.of_nested, inference.of_nested),
    "f_test": (tests.of_nested, inference.of_nested),
    "term_tests": (term_methods.of_term_tests, term_findings.of_term_tests),
    "nested_sequence": (term_methods.of_sequence, term_findings.of_sequence),
    "vuong": (tests.of_vuong, inference.of_vuong),
    "checks": (check_methods.of_checks, check_findings.of_checks),
    "vif": (tests.of_vif, inference.of_vif),
}
# These have a parent table only to hold their models.
UNRANKED = frozenset(
    {
        "focused",
        "likelihood_ratio",
        "f_test",
        "term_tests",
        "nested_sequence",
        "vuong",
        "vif",
        "checks",
    }
)


def methods_of(result: Result) -> Iterable[Statement]:
    return TOPICS[result.topic][0](result)


def findings_of(result: Result) -> Iterable[Statement]:
    return TOPICS[result.topic][1](result)
