"""Text as people type it gives what clean text gives, or a message that names the column."""

import datetime
import unicodedata

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf

import aicreport as ar

OWLS, BIRTHS = ar.datasets.owls().astype({"nest": object, "food": object}), ar.datasets.birthwt()
THIRD = OWLS.index % 3 == 0
IDS = pd.Series(pd.factorize(OWLS.nest)[0], dtype=object)
ACCENTED = OWLS.nest + "é"
SPACED = OWLS.nest.mask(THIRD, " " + OWLS.nest + "\xa0")
NESTS = {
    "spaces": SPACED,
    "categorical": SPACED.astype("category"),
    "string": SPACED.astype("string"),
    "numbers and text": IDS.mask(THIRD, IDS.astype(str)),
    "floats and text": (IDS * 1.0).mask(THIRD, IDS.astype(str) + " "),
    "accents": ACCENTED.mask(THIRD, ACCENTED.map(lambda text: unicodedata.normalize("NFD", text))),
}
USES = {
    "factor": ("calls ~ factor(nest)", {}),
    "grouping": ("calls ~ food + (1|nest)", {}),
    "strata": ("Surv(arrival) ~ food + strata(nest)", {}),
    "strata=": ("Surv(arrival) ~ food", {"strata": "nest"}),
    "groups=": ("calls ~ food", {"model": smf.mixedlm, "groups": "nest"}),
    "clusters": (
        "calls ~ food",
        {"fit_options": {"cov_type": "cluster", "cov_kwds": {"groups": "nest"}}},
    ),
}


def fit(formula, data, **options):
    return ar.fit_models({"m": formula}, data, **options)["m"]


@pytest.mark.filterwarnings("error::aicreport.AicReportWarning")
@pytest.mark.parametrize("use", USES)
@pytest.mark.parametrize("form", NESTS)
def test_there_are_27_nests_however_they_are_typed(form, use):
    (formula, options), data = USES[use], OWLS.assign(nest=NESTS[form])
    before = data.copy()
    untidy, clean = fit(formula, data, **options), fit(formula, OWLS, **options)
    assert untidy.llf == pytest.approx(clean.llf) and len(untidy.params) == len(clean.params)
    if use != "factor":
        np.testing.assert_allclose(untidy.bse, clean.bse, rtol=1e-4)
    assert data.equals(before)


@pytest.mark.parametrize("form", NESTS)
def test_by_and_newdata_take_them_too(form):
    data = OWLS.assign(nest=NESTS[form])
    assert len(ar.fit_models("arrival ~ 1", data, by="nest")) == 27
    for formula, options in (("calls ~ C(nest)", {}), ("calls ~ (1|nest)", {"conditional": True})):
        np.testing.assert_allclose(
            fit(formula, data).predict(data, **options),
            fit(formula, OWLS).predict(OWLS, **options),
            rtol=1e-5,
        )


@pytest.mark.parametrize("use", USES)
def test_a_blank_is_missing(use):
    formula, options = USES[use]
    with pytest.warns(ar.AicReportWarning, match="200 of 599 rows .* 'nest'"):
        gappy = fit(formula, OWLS.assign(nest=OWLS.nest.mask(THIRD, " ")), **options)
    assert gappy.llf == pytest.approx(fit(formula, OWLS[~THIRD], **options).llf)


def test_a_blank_in_newdata_is_refused():
    with pytest.raises(ar.AicReportError, match="'food' of newdata has a blank"):
        fit("calls ~ food", OWLS).predict({"food": [" "]})


@pytest.mark.parametrize(
    ("formula", "options"), [*USES.values(), ("arrival ~ 1", {"by": "nest"})], ids=[*USES, "by="]
)
def test_levels_that_differ_in_case_are_named(formula, options):
    data = OWLS.assign(nest=OWLS.nest.mask(OWLS.index < 9, "autavauxtv"))
    with pytest.warns(ar.AicReportWarning, match="(?i)'autavauxtv' and 'autavauxtv'"):
        ar.fit_models(formula, data, **options)


@pytest.mark.parametrize("slip", ["Deprived.", "De prived", "Ｄeprived"])
def test_other_slips_are_named(slip):
    with pytest.warns(ar.AicReportWarning, match=slip):
        fit("calls ~ food", OWLS.assign(food=OWLS.food.mask(THIRD, slip)))


@pytest.mark.filterwarnings("ignore:Column")
def test_newdata_keeps_such_levels_apart():
    data = pd.DataFrame({"y": [1.0, 2, 5, 6, 9, 8], "gene": ["AA", "AA", "Aa", "Aa", "aa", "aa"]})
    np.testing.assert_allclose(fit("y ~ gene", data).predict({"gene": ["Aa ", " AA"]}), [5.5, 1.5])


def test_text_that_matches_no_row_gets_a_warning():
    with pytest.warns(ar.AicReportWarning, match="is False in every row"):
        fit("bwt ~ I(race == 'White')", BIRTHS)


def day(number):
    return datetime.date(2020, 1, 1) + datetime.timedelta(number)


@pytest.mark.parametrize(
    ("spell", "message"),
    [
        (day, "date values, such as 2020-07-01"),
        (lambda n: datetime.time(n // 60, n % 60), "time values"),
        (lambda n: day(n).isoformat(), "dates or times as text, such as '2020-03-21'"),
        (lambda n: f"{day(n):%d/%m/%Y} 10:30", "dates or times"),
        (lambda n: f"{day(n):%b %d, %Y}", "dates or times"),
        (lambda n: f"{day(n):%d-%b-%y}", "dates or times"),
        ("{}%".format, "numbers with a unit, such as '100%'"),
        ("${}".format, r"numbers with a unit, such as '\$100'"),
        ("{} kg".format, "numbers with a unit"),
        ("{}.5cm".format, "numbers with a unit"),
        ("{},000.50 €".format, "numbers with a unit"),
        ("{},5".format, "numbers with a comma in them, such as '100,5'.*decimal=','"),
        ("{},000.5".format, "numbers with a comma.*thousands="),
    ],
)
def test_a_measurement_as_text_is_refused_unless_a_factor_is_asked_for(spell, message):
    data = BIRTHS.assign(x=BIRTHS.lwt.map(spell))
    for formula in ("bwt ~ x", "x ~ bwt"):
        with pytest.raises(ar.AicReportError, match=f"'x' holds {message}"):
            fit(formula, data)
    assert len(fit("bwt ~ C(x)", data).params) == BIRTHS.lwt.nunique()


@pytest.mark.parametrize(
    ("column", "spelling"),
    [("smoke", "{}0 mg"), ("ftv", "2020-01-1{}"), ("age", "P{}"), ("age", "{}b"), ("age", "1-{}")],
)
def test_labels_stay_a_factor(column, spelling):
    data = BIRTHS.assign(x=BIRTHS[column].map(spelling.format))
    assert len(fit("bwt ~ x", data).params) == BIRTHS[column].nunique()


def test_an_ordinal_response_needs_an_order_that_was_given():
    order, visits = ["none", "one", "more"], BIRTHS.ftv.clip(upper=2)
    words = visits.map(order.__getitem__)
    with pytest.raises(ar.AicReportError, match="order of 'more', 'none', 'one' is not known"):
        fit("y ~ age", BIRTHS.assign(y=pd.Categorical(words)), family="ordinal")
    right = fit("y ~ age", BIRTHS.assign(y=visits), family="ordinal").llf
    letters = pd.Categorical(visits.map("abc".__getitem__), ordered=True)
    for given in (pd.Categorical(words, order), letters):
        assert fit("y ~ age", BIRTHS.assign(y=given), family="ordinal").llf == pytest.approx(right)


def test_more_groups_than_panels_are_refused_at_once():
    data = pd.DataFrame({"y": np.arange(3003.0), "g": np.arange(3003) // 3})
    with pytest.raises(ar.AicReportError, match="1,001 groups of 'g', and the limit is 1,000"):
        ar.fit_models("y ~ 1", data, by="g")
