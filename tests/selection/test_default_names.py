import pytest

import aicreport as ar
from aicreport.model.labels import Labels


@pytest.mark.parametrize(
    ("formula", "written"),
    [
        ("y ~ a*b + b*c", "y ~ a + b + a × b + c + b × c"),
        ("a*b + b:a", "a + b + a × b"),
        ("a + a*b - 1", "a + b + a × b − 1"),
        ("a*b - a", "b + a × b"),
        ("(a + b)*c + a", "a + b + c + (a + b) × c"),
        ("y ~ a*b + b | a*b + a", "y ~ a + b + a × b | a + b + a × b"),
        ("a + (a*b + a | g)", "a + (a + b + a × b | g)"),
        ("(a + b)^2 + a*b - a", "(a + b)² + a + b + a × b − a"),
    ],
)
def test_a_written_formula_has_each_term_once(formula, written):
    assert Labels().formula(formula) == written


@pytest.mark.parametrize("names", [None, ["both", "age"]])
def test_tables_and_text_name_each_term_once(names):
    formulas = ["bwt ~ race*smoke + smoke*age", "bwt ~ age"]
    given = formulas if names is None else dict(zip(names, formulas, strict=True))
    table = ar.aictab(ar.fit_models(given, ar.datasets.birthwt()))
    terms = "race + smoke + race × smoke + age + smoke × age"
    assert terms in ar.methods_text(table)
    assert names or terms in str(table)
