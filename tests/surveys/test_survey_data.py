"""Survey data as people hold them."""

import numpy as np
import pandas as pd
import pytest

import aicreport as ar

FORMULA = "~ day ~ forest"
SEEN, DAYS = ["seen1", "seen2", "seen3"], {"day": ["day1", "day2", "day3"]}
WIDE = ar.datasets.crossbill()
LONG = pd.wide_to_long(WIDE, ["seen", "day"], "site", "round").reset_index()
WANTED = ar.fit_occupancy(FORMULA, WIDE, y=SEEN, visits=DAYS)[FORMULA]


def fit(data, formula=FORMULA, **options):
    return ar.fit_occupancy(formula, data, **{"y": "seen", "site": "site"} | options)[formula]


FORMS = {
    "long": LONG,
    "shuffled": LONG.sample(frac=1, random_state=1),
    "only visits made": LONG.dropna(subset="seen"),
    "repeated index": LONG.set_index("round"),
    "bool": LONG.assign(seen=LONG.seen.astype("boolean")),
    "words": LONG.assign(seen=LONG.seen.map({1: "Detected ", 0: "not detected"})),
    "digits and dashes": LONG.assign(seen=LONG.seen.map({1: "1", 0: "0"}).fillna("-")),
    "categories": LONG.assign(seen=LONG.seen.map({1: "yes", 0: "No"}).astype("category")),
    "spaced sites": LONG.assign(site=LONG.site.astype(str) + np.where(LONG["round"] > 1, " ", "")),
    "site values once": LONG.assign(forest=LONG.forest.where(LONG["round"] == 1)),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_of_the_data_gives_one_fit(form):
    before = FORMS[form].copy()
    model = fit(FORMS[form])
    assert (model.llf, model.nobs) == (pytest.approx(WANTED.llf), WANTED.nobs)
    assert model.bse.to_dict() == pytest.approx(WANTED.bse.to_dict(), 1e-5)
    pd.testing.assert_frame_equal(FORMS[form], before)


def test_numbered_visits_give_the_histories_of_wide_data():
    shuffled = FORMS["shuffled"].dropna(subset="seen")
    numbered, wide = (ar.c_hat(m, nsim=10) for m in (fit(shuffled, visits="round"), WANTED))
    assert numbered.statistic == pytest.approx(wide.statistic)
    assert "order of their rows" in " ".join(ar.c_hat(fit(shuffled), nsim=10).notes)
    by_visit = fit(WIDE, "~ visit ~ 1", y=SEEN)
    assert by_visit.llf == pytest.approx(fit(LONG, "~ factor(round) ~ 1").llf)


def test_fits_of_long_and_wide_data_rank_together():
    wide = fit(WIDE[::-1], "~ day ~ 1", y=SEEN, visits=DAYS)
    table = ar.aictab({"wide": wide, "long": fit(FORMS["shuffled"])})
    assert "detection_day" in ar.modavg(table).to_frame().index
    assert ar.lrtest(wide, fit(FORMS["shuffled"], visits="round")).df == 1


def test_every_model_loses_the_same_visits_and_sites():
    data = LONG.assign(forest=LONG.forest.mask(LONG.site == 1), day=LONG.day.mask(LONG.site == 2))
    with pytest.warns(ar.AicReportWarning, match="Left out 6 of 691 visits.*'forest', 'day'"):
        fits = ar.fit_occupancy(["~ 1 ~ 1", "~ day ~ scale(forest)"], data, y="seen", site="site")
    complete = data.dropna()
    for formula, model in fits.items():
        assert model.params.to_dict() == pytest.approx(fit(complete, formula).params.to_dict())
    assert "six of the 691 visits" in str(ar.methods_text(ar.aictab(fits)))


def test_counts_are_detections_with_a_warning():
    with pytest.warns(ar.AicReportWarning, match="counts up to 3"):
        assert fit(LONG.assign(seen=LONG.seen * LONG["round"])).llf == pytest.approx(WANTED.llf)


def test_groups_make_panels():
    both = pd.concat([LONG.assign(species="a"), LONG[LONG.site > 100].assign(species="b")])
    fits = ar.fit_occupancy([FORMULA, "~ 1 ~ 1"], both, y="seen", site="site", by="species")
    assert fits["a"][FORMULA].llf == pytest.approx(WANTED.llf)
    assert fits["b"][FORMULA].llf == pytest.approx(fit(LONG[LONG.site > 100]).llf)
    assert len(ar.aictab(fits).to_frame()) == 4


@pytest.mark.parametrize(
    ("data", "formula", "options", "words"),
    [
        (LONG, "~ forest ~ day", {}, "'day' varies within site .* detection part"),
        (LONG[LONG["round"] == 1], FORMULA, {}, "single visit"),
        (LONG, "seen ~ forest", {}, "terms of detection and then those of occupancy"),
        (LONG, "~ . ~ .", {}, "dot"),
        (LONG, "~ 1 ~ (1 | forest)", {}, "no random effect"),
        (LONG, "~ offset(day) ~ 1", {}, "no offset"),
        (LONG, "~ 0 ~ 1", {}, "needs an intercept"),
        (LONG, "~ 1 ~ forrest", {}, "no column 'forrest'. Did you mean 'forest'"),
        (LONG, FORMULA, {"site": None}, "site="),
        (LONG, FORMULA, {"site": "Site "}, "Did you mean 'site'"),
        (LONG, FORMULA, {"visits": "forest"}, "repeats within site"),
        (LONG, FORMULA, {"y": SEEN}, "several rows"),
        (WIDE, FORMULA, {"y": SEEN, "visits": {"day": ["day1"]}}, "3 columns"),
        (LONG.fillna({"seen": -999}), FORMULA, {}, "holds '-999'"),
        (LONG.assign(seen=LONG.seen + 1), FORMULA, {}, "no zeros"),
        (LONG.assign(seen="maybe"), FORMULA, {}, "'maybe', whose meaning is not known"),
        (LONG.assign(seen=LONG.seen * 0), FORMULA, {}, "0 on every visit"),
        (LONG.assign(seen=np.nan), FORMULA, {}, "No visit"),
        (LONG[:0], FORMULA, {}, "no rows"),
    ],
)
def test_refusals_name_the_cause(data, formula, options, words):
    with pytest.raises(ar.AicReportError, match=words):
        fit(data, formula, **options)


def test_counts_past_the_limit_are_refused():
    with pytest.raises(ar.AicReportError, match="limit is 5,000"):
        ar.fit_n_mixture("~ 1 ~ 1", {"a": [3000, 1], "b": [2900, 2]}, y=["a", "b"])
