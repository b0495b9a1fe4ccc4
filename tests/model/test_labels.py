import pickle

import pytest
from hypothesis import given
from hypothesis import strategies as st

from aicreport.errors import AicReportError
from aicreport.model.expressions import parse
from aicreport.model.labels import Labels
from aicreport.model.names import column_named
from aicreport.model.terms import Column, Factor, Part, Role, Term


@pytest.mark.parametrize(
    ("name", "readable"),
    [
        ("Type[T.UPLAND]", "Type: UPLAND"),
        ("I(DOY ** 2)", "DOY²"),
        ("np.power(x, 3)", "x³"),
        ("Food:Sex", "Food × Sex"),
        ("C(f, Treatment(reference='b'))[T.a]:x", "f: a × x"),
        ("C(f, Sum)[S.a]", "f: a against the mean"),
        ("C(dose)[T.2.0]", "dose: 2"),
        ("np.log(Q('body mass') + 1)", "log(body mass + 1)"),
        ("I((x - 3) ** 2)", "(x − 3)²"),
        ("sin(2 * pi * day)", "sin(2 × pi × day)"),
        ("I((a + b + c) * d)", "(a + b + c) × d"),
        ("I(age >= 65)[T.True]", "(age ≥ 65): True"),
        ("bs(x, df=4)[2]", "x (spline, 4 df), basis 2"),
        ("mass[g]", "mass[g]"),
        ("const", "Intercept"),
    ],
)
def test_names_are_readable_without_labels(name, readable):
    assert Labels().column(column_named(name)) == readable


@pytest.mark.parametrize(
    "given_labels",
    [
        {"sex": "Sex", "f": "female"},
        {"sex": ("Sex", {"f": "female"})},
        {"SEX ": "Sex", ("sex", "f"): "female"},
        {"sex[T.f]": "Sex: female"},
    ],
)
def test_ways_to_label_a_level(given_labels):
    assert Labels.of(given_labels).column(column_named("sex[T.f]")) == "Sex: female"


@pytest.mark.parametrize(
    ("formula", "readable"),
    [
        ("y ~ a*b + I(a^2)", "Y ~ A + b + A × b + A²"),
        ("y ~ a + (1 + a|g) + offset(log(b))", "Y ~ A + (1 + A | Nest) + offset(log(b))"),
        ("y ~ (a + b)**2 - 1 | C(g)", "Y ~ (A + b)² − 1 | Nest"),
        ("y ~ `a + b`:a", "Y ~ a + b × A"),
    ],
)
def test_formulas(formula, readable):
    assert Labels.of({"y": "Y", "a": "A", "g": "Nest"}).formula(formula) == readable


def test_reference_levels_and_parts():
    term = Term((Factor("f", parse("f"), True, ("a", "b", "c")),))
    columns = [Column(f"f[T.{level}]", term, suffixes=(f"[T.{level}]",)) for level in "ac"]
    labels = Labels.of({"f": ("Food", {"b": "beans"})})
    assert labels.references(columns) == ["Food: beans"]
    zero = columns[0].within(Part(Role.ZERO, "inflate_"))
    assert labels.columns([zero], parts=True) == ["Food: a (zero part)"]


def test_later_labels_win_and_units_are_found():
    labels = pickle.loads(pickle.dumps(Labels.of({"t": "T", "m": "M"}) | {"t": "Time (h)"}))
    assert (labels.quantity("t"), labels.quantity("m")) == (("Time", "h"), ("M", ""))


@pytest.mark.parametrize("bad", [["a"], "a", {"a": 1}, {"a": " "}, {"a": {"b": None}}])
def test_bad_labels_are_refused(bad):
    with pytest.raises(AicReportError, match="label"):
        Labels.of(bad)


@given(st.text(st.sampled_from("ab1 ~+-*/:^|()[]`'\",.I"), max_size=14))
def test_any_formula_can_be_written(text):
    assert isinstance(Labels().formula(text), str)
