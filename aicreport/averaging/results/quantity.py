"""What a model's mean is, in the words of the data."""

from __future__ import annotations

import ast
import re
from collections.abc import Container, Hashable, Mapping
from typing import NamedTuple

import numpy as np

from ... import families
from ...families.base import ResponseKind
from ...model.expressions import function_of, parse
from ...model.fit import Fit
from ...model.labels import Labels, names_its_variable
from ...model.notation import split, written
from ...model.protocols import UsedShift
from ...model.response import Extra
from ...model.spec import Form, Link
from ...render.words import is_plural, joined, measured, short, singular
from ...selection.phrases import named, spoken

# On the link scale, for models that have no intercept.
RELATIVE = {families.COX: "log relative hazard", families.CONDITIONAL_LOGIT: "log relative odds"}
MEDIAN = 0.5
_NUMBER = re.compile(r"[-−]?[\d.,]+")
_TAG = re.compile(r"\d+|[A-Z]|[IVX]+")  # which says nothing without its variable
CASTS = ("I", "int", "numeric", "integer", "factor", "C")  # which keep True as the event
OPPOSITES: dict[type[ast.cmpop], type[ast.cmpop]] = {
    ast.Eq: ast.NotEq, ast.NotEq: ast.Eq, ast.Lt: ast.GtE, ast.GtE: ast.Lt, ast.Gt: ast.LtE,
    ast.LtE: ast.Gt,
}  # fmt: skip
AFFIRMATIVE = ("1", "true", "yes", "y", "present")


def arguments_of(fit: Fit, function: str) -> list[str]:
    """The code of each argument, if the response is a call of that function."""
    tree = parse(split(fit.origin.formula, "~")[0] if fit.origin else "").tree
    if not isinstance(tree, ast.Call) or function_of(tree) != function:
        return []
    return [
        f"`{a.id}`" if isinstance(a, ast.Name) and not a.id.isidentifier() else ast.unparse(a)
        for a in tree.args
    ]


def response_code(fit: Fit) -> str:
    """The successes of ``cbind(successes, failures)``, and the time of ``Surv(time, status)``."""
    counts, times = arguments_of(fit, "cbind"), arguments_of(fit, "Surv")
    return (counts or times[len(times) > 2 :] or [fit.response.name if fit.response else ""])[0]


def response_of(fit: Fit, labels: Labels) -> str:
    code = response_code(fit)
    if fit.spec.form is Form.VECTOR:
        return "the series"
    if fit.spec.surveyed:
        return labels.given(fit.spec.state) or fit.spec.state
    return spoken(labels, code) if code else "the response"


def unlogged(fit: Fit) -> str:
    """What ratios are of: the response, or what a linear model's response is the logarithm of."""
    code = response_code(fit)
    inner = _shift(code)
    return inner.column if inner.logged and fit.spec.link is Link.IDENTITY else code


def is_binary(fit: Fit) -> bool:
    response = fit.response
    if response is None or fit.spec.family is not families.BINOMIAL or fit.spec.surveyed:
        return False
    return Extra.TRIALS not in response.extras and bool(np.isin(response.values, (0, 1)).all())


def outcome_of(fit: Fit, labels: Labels) -> str:
    """The event whose probability a binary model gives, as in: low = 1."""
    if fit.response is None or not is_binary(fit):
        return ""
    return outcome_in(response_code(fit), fit.response.outcome, labels)


def outcome_in(code: str, level: str, labels: Labels) -> str:
    """One level of a two-level response. A comparison is its own outcome, where it is true."""
    tree, met = parse(code).tree, level not in ("False", "0")
    match tree:
        case ast.Call(args=[test, ast.Constant(yes), ast.Constant(no)]) if function_of(tree) in (
            "ifelse",
            "where",
        ) and {yes, no} == {0, 1}:
            tree, met = test, met == bool(yes)
    if labels.given(code) or not _is_comparison(tree):
        name, outcome = labels.code(code), labels.level(code, level or "1")
        return outcome if names_its_variable(outcome, name) else f"{name} = {outcome}"
    while isinstance(tree, ast.Call) and function_of(tree) in CASTS:
        tree = tree.args[0]
    if not met and isinstance(tree, ast.Compare) and _is_simple(tree):
        tree, met = ast.Compare(tree.left, [OPPOSITES[type(tree.ops[0])]()], tree.comparators), True
    return ("{}" if met else "not ({})").format(written(tree, labels.variable))


def _is_simple(comparison: ast.Compare) -> bool:
    return len(comparison.ops) == 1 and type(comparison.ops[0]) in OPPOSITES


def _is_comparison(tree: ast.expr) -> bool:
    """Whether it is 1 where its comparisons hold, as ``1 - (x > 0)`` is not."""
    match tree:
        case ast.Compare():
            return True
        case ast.BinOp(left, ast.BitAnd() | ast.BitOr() | ast.Mult(), right):
            sides = [side for side in (left, right) if not isinstance(side, ast.Constant)]
            return bool(sides) and all(map(_is_comparison, sides))
        case ast.Call(ast.Attribute(inner, "astype")):
            return _is_comparison(inner)
        case ast.Call(args=[inner]) if function_of(tree) in CASTS:
            return _is_comparison(inner)
    return False


def event_of(fit: Fit, labels: Labels) -> str:
    """The words that follow "the odds of". A label names a 0/1 or True/False event by itself."""
    if fit.response is None or not is_binary(fit):
        return response_of(fit, labels)
    code, outcome = response_code(fit), fit.response.outcome or "1"
    if labels.given(code) and labels.level(code, outcome).casefold() in AFFIRMATIVE:
        return response_of(fit, labels)
    return group_name(labels, code, outcome) or outcome_of(fit, labels)


def group_name(labels: Labels, name: str, level: Hashable) -> str | None:
    """A level's label, if it needs no variable: "mined sites" and "men" do not, but "high" does."""
    own = labels.given_level(name, level)
    if not own or not labels.given(name):
        return own
    every = labels.given_levels(name) or [own]  # so that a variable's levels all read alike
    return own if 2 * sum(" " in each or is_plural(each) for each in every) > len(every) else None


def setting(labels: Labels, name: str, value: Hashable) -> str:
    """As in: Arrival time = 22.5 h."""
    text, unit = labels.quantity(name)
    if isinstance(value, (str, bool, np.bool_)) or labels.given_level(name, value):
        level = labels.level(name, value)
        if names_its_variable(level, labels.variable(name)):
            return level
        if not _NUMBER.fullmatch(level):
            return f"{labels.variable(name)} = {level}"
        value = level
    return f"{text} = {measured(short(value), unit)}"


def group_of(labels: Labels, name: str, level: Hashable, indicator: bool = False) -> str:
    """One level of a factor, as it follows "for": "smokers", "diet 2" or "race = white".

    The 0 and 1 of an ``indicator`` are values, and not the tags of two groups.
    """
    if named_level := group_name(labels, name, level):
        return named_level
    text, unit = labels.quantity(name)
    tag = labels.level(name, level)
    if labels.given(name) and not unit and not indicator and _TAG.fullmatch(tag):
        return f"{text} {tag}"
    return setting(labels, name, level)


def groups_of(
    labels: Labels, levels: Mapping[str, Hashable], indicators: Container[str] = ()
) -> str:
    """One cell of several factors. A noun that all share is said once: "clipped, fed plants"."""
    groups = [group_of(labels, name, level, name in indicators) for name, level in levels.items()]
    named_levels = all(group_name(labels, name, level) for name, level in levels.items())
    words = [group.rpartition(" ") for group in groups]
    adjectives, nouns = [each[0] for each in words], {each[2] for each in words}
    if named_levels and len(nouns) == 1 and all(adjectives):
        return f"{', '.join(adjectives)} {nouns.pop()}"
    return f"{groups[0]} with {joined(groups[1:])}" if groups[1:] else "".join(groups)


def mean_of(fit: Fit, labels: Labels, on_link: bool = False) -> str:
    """What is predicted."""
    spec = fit.spec
    if spec.family in RELATIVE:
        return RELATIVE[spec.family] if on_link else "probability of survival"
    if spec.categorical:
        what = "linear predictor" if on_link else "probability of each category"
        return f"{what} of {response_of(fit, labels)}"
    subject = response_of(fit, labels)
    if spec.family.support.observed is ResponseKind.SUCCESSES:
        if on_link and spec.link is Link.LOGIT:
            return f"log odds of {event_of(fit, labels)}"
        subject = f"probability of {event_of(fit, labels)}"
        if on_link and spec.link is not Link.IDENTITY:
            return f"{link_name(spec.link)} of the {subject}"
    if spec.quantile is not None:
        return quantile_of(spec.quantile, subject)
    if on_link and spec.link is not Link.IDENTITY:
        return f"{subject} on the {link_name(spec.link)} scale"
    return subject


def quantile_of(quantile: float, name: str) -> str:
    return f"median of {name}" if quantile == MEDIAN else f"{quantile:g} quantile of {name}"


def link_name(link: Link) -> str:
    names = {Link.CLOGLOG: "complementary log-log", Link.LOGLOG: "log-log"}
    return "link" if link in (Link.UNKNOWN, Link.OTHER) else names.get(link, link.value)


class Shift(NamedTuple):
    """An offset: its code, and its column if it is that or the logarithm of that."""

    code: str
    column: str = ""
    logged: bool = False

    @property
    def variables(self) -> frozenset[str]:
        return parse(self.code).variables


def shifts_of(fit: Fit) -> list[Shift]:
    """In the user's own fits, they are the columns of the data that have the same values."""
    origin, own = fit.origin, getattr(fit.predictor, "shifts", None)
    found = [_shift(offset.factor.name) for offset in origin.offsets] if origin else []
    for name in getattr(own, "fitted", ()):
        if not (found and name == "offset") and own and (source := own.source(name)):
            found.append(_shift(f"log(`{source[0]}`)" if source[1] else f"`{source[0]}`"))
    return found


def _shift(code: str) -> Shift:
    match parse(code).tree:
        case ast.Name(name):
            return Shift(code, name)
        case ast.Call(args=[ast.Name(name)]) as call if function_of(call) == "log":
            return Shift(code, name, True)
    return Shift(code)


def exposure_of(shifts: Mapping[str, UsedShift], labels: Labels) -> str:
    """The words that follow a predicted quantity, as in "per 100 trap nights"."""
    return " and ".join(_at(name, shift, labels) for name, shift in shifts.items())


def _at(name: str, shift: UsedShift, labels: Labels) -> str:
    values, kind = np.unique(shift.values), "exposure" if shift.logged else name
    if len(values) > 1:
        return f"at each row’s {named(labels, shift.column) if shift.column else kind}"
    if not shift.column:
        return f"at an {kind} of {short(values[0])}"
    text, unit = labels.quantity(shift.column)
    counted = unit or (text if labels.given(shift.column) and is_plural(text) else "")
    if shift.logged and counted:
        return f"per {singular(counted)}" if values[0] == 1 else f"per {short(values[0])} {counted}"
    return f"at {setting(labels, shift.column, values[0])}"
