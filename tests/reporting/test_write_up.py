"""Sentences that once misled, one final model, and a choice that is made in stages."""

import re

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf

import aicreport as ar


def results(*given, **options):
    return str(ar.results_text(*given, **options))


def methods(*given, **options):
    return str(ar.methods_text(*given, **options))


def fitted(formula, data, **options):
    return ar.fit_models({"m": formula}, data, **options)["m"]


@pytest.fixture(scope="module")
def plots():
    generator, n = np.random.default_rng(4), 150
    x, t, pre = generator.normal(50, 3, n), np.arange(n) % 2, generator.normal(size=n)
    area = generator.lognormal(size=n)
    return pd.DataFrame({"x": x, "t": t, "pre": pre, "area": area}).assign(
        y=2 * t + 0.5 * t * (x - 50) + generator.normal(size=n),
        post=0.7 * pre + generator.normal(0, 0.5, n),
        cost=generator.gamma(8, area**0.55),
        few=generator.binomial(8, 0.3, n),
    )


@pytest.fixture(scope="module")
def growth():
    generator = np.random.default_rng(2)
    rat, day = np.divmod(np.arange(96), 8)
    diet = 1 + rat % 2
    mass = generator.normal(200, 9, 12)[rat] + 40 * diet + 3 * diet * day
    return pd.DataFrame({"rat": rat, "day": day, "diet": diet}).assign(
        mass=mass + generator.normal(0, 2, 96)
    )


def test_an_offset_of_a_predictor_is_part_of_its_effect(plots):
    slope = np.polyfit(plots.pre, plots.post, 1)[0]
    assert f"{slope:.3f} higher" in results(fitted("post ~ pre + offset(pre)", plots))
    gamma = sm.families.Gamma(sm.families.links.Log())
    power = smf.glm("cost ~ np.log(area)", plots, family=gamma).fit().params.iloc[1]
    ours = fitted("cost ~ log(area) + offset(log(area))", plots, family="gamma")
    theirs = smf.glm("cost ~ np.log(area)", plots, family=gamma, offset=np.log(plots.area)).fit()
    for fit in (ours, theirs):
        assert f"{2**power - 1:.0%} higher for each doubling" in results(ar.modavg([fit]))


def test_an_offset_that_is_no_column_is_said_to_be_held(plots):
    fit = smf.glm("post ~ pre", plots, offset=2 * plots.pre).fit()
    assert re.search("lower for each increase .*, at a given offset", results(fit))


@pytest.mark.parametrize("link", ["logit", "probit", "cloglog", "identity", "log"])
def test_the_modelled_outcome_is_named_under_every_link(link, births):
    births["fate"] = births.low.map({1: "died", 0: "survived"})
    fit = fitted("fate ~ smoke", births, family="binomial", link=link)
    assert re.search(
        r"of mortality = survived (was|were) \S+ lower", results(fit, labels={"fate": "mortality"})
    )


@pytest.mark.parametrize(
    ("response", "words"),
    [
        ("ifelse(bwt < 2500, 1, 0)", "bwt < 2500 were 2.02 times as high"),
        ("ifelse(bwt < 2500, 0, 1)", "bwt ≥ 2500 were 51% lower"),
        ("I(1 - (bwt < 2500))", "= 1 were 51% lower"),
    ],
)
def test_an_outcome_that_a_formula_makes_is_named(response, words, births):
    # The odds ratio of the two-by-two table is 30 * 86 / (44 * 29).
    assert words in results(fitted(f"{response} ~ smoke", births, family="binomial"))


def test_statsmodels_models_false_where_the_response_is_a_truth_value(births):
    fit = smf.glm("low ~ smoke", births.assign(low=births.low == 1), family=sm.families.Binomial())
    assert "odds of low = False were 51% lower" in results(fit.fit())


def test_a_standardised_table_leaves_the_odds_ratio_of_an_indicator_whole(births):
    fit = smf.logit("low ~ smoke + lwt", births).fit(disp=0)
    text = results(ar.modavg([fit], standardise="sd", exponentiate=True))
    assert f"for smoke = 0 (odds ratio {np.exp(fit.params['smoke']):.2f}," in text
    per_sd = np.exp(fit.params["lwt"] * births.lwt.std())
    assert f"deviation ({births.lwt.std():.1f}) in “lwt” (odds ratio {per_sd:.2f}," in text


@pytest.mark.parametrize("terms", ["t * x", "C(t, Sum) * x", "t * scale(x)"])
def test_an_effect_beside_an_interaction_is_at_the_mean(terms, plots):
    centred = smf.ols("y ~ t * center(x)", plots).fit()
    low, high = centred.conf_int().loc["t"]
    wanted = f"(difference {centred.params['t']:.2f}, 95% CI {low:.2f} to {high:.2f}), at the mean"
    assert wanted in results(ar.modavg([fitted(f"y ~ {terms}", plots)]))


def test_a_conditional_average_is_over_the_models_with_the_variable(births):
    table = ar.aictab(ar.fit_models(["bwt ~ ui", "bwt ~ ui + age", "bwt ~ ui + ht"], births))
    text, slope = results(ar.modavg(table)), table["bwt ~ ui + age"].params["age"]
    assert float(re.search(r"in “age” \((?:difference )?([\d.]+)", text)[1]) == pytest.approx(
        slope, abs=0.05
    )


def test_slopes_are_given_for_each_group_and_then_their_difference(growth):
    fit = fitted("mass ~ day * factor(diet) + (1|rat)", growth)
    labels = {"mass": "body mass (g)", "day": "time (days)", "diet": "diet"}
    first, second = (np.polyfit(rows.day, rows.mass, 1)[0] for _, rows in growth.groupby("diet"))
    text = results(fit, labels=labels)
    assert re.search(
        rf"1 day in time, body mass was {first:.2f} g higher for diet 1 \(.*\) and {second:.2f} g "
        rf"higher for diet 2 .* slope changed by {second - first:.2f} ",
        text,
    )
    assert "coefficient" not in text


def test_levels_that_share_a_noun_say_it_once(plots):
    plots = plots.assign(cut=np.arange(150) // 75)
    labels = {
        "t": {0: "unclipped plants", 1: "clipped plants"},
        "cut": {0: "unfertilised plants", 1: "fertilised plants"},
    }
    assert "for clipped, unfertilised plants" in results(
        fitted("y ~ x * t * cut", plots), labels=labels
    )


def test_a_zero_parts_interaction_is_in_odds():
    fit = fitted("count ~ mined | mined * cover", ar.datasets.salamanders(), family="poisson")
    text = results(fit)
    assert f"odds ratio was multiplied by {np.exp(fit.params.filter(like=':').item()):.2f}" in text
    assert "log scale" not in text


def test_a_dispersion_is_compared_by_its_ratio(births):
    spread = births.groupby("race").bwt.std(ddof=0)
    text = results(fitted("bwt ~ race", births, dispersion="~ race"))
    ratio = spread["white"] / spread["black"]
    assert re.search(rf"the residual SD .* race = white \((ratio )?{ratio:.2f},", text)


def test_the_classes_of_a_number_are_in_words(births):
    fit = fitted("bwt ~ cut(lwt, c(0, 110, 300))", births)
    light, heavy = births.bwt.groupby(births.lwt > 110).mean()
    text = str(ar.report(ar.modavg([fit]), figures=False))
    assert f"{heavy - light:.0f} higher for lwt = 112 to 250 than for lwt = 80 to 110" in text
    assert "lwt class: over 110 to 300" in text and "cut(" not in text


def test_a_hyphen_in_a_label_is_no_minus_sign():
    fits = {
        name: ar.Fit(loglik=-3, k=2, nobs=30, label=label)
        for name, label in [("a", "log-normal"), ("b", "gamma")]
    }
    assert "(log-normal)" in methods(ar.aictab(fits))


def test_one_model_is_written_up_without_any_selection(growth):
    fit = fitted("mass ~ day + (1|rat)", growth)
    text = f"{methods(fit)} {results(fit)}"
    assert text.startswith("We fitted a linear mixed model of “mass”, with the term “day”.")
    assert not re.search("selection|averag|compar|AICc", text)
    assert f"among levels of “rat” was {fit.random_sd['rat'].item():.1f} (95% CI" in text
    assert f"residual SD was {fit.sigma:.2f}" in text and "Satterthwaite" in text
    assert "higher" in results(ar.aictab([fit])) and "no comparison" not in results(
        ar.aictab([fit])
    )
    assert results(ar.aictab([fit]), ar.modavg([fit])).count("higher") == 1


def test_the_text_of_a_summary_has_its_intervals(births):
    fit = fitted("low ~ smoke", births, family="binomial")
    low, high = np.exp(smf.logit("low ~ smoke", births).fit(disp=0).conf_int(0.1).loc["smoke"])
    text = str(ar.report(fit.summary(alpha=0.1), figures=False))
    assert f"90% CI {low:.2f} to {high:.2f}" in text and "Log-likelihood" in text


def test_one_gee_fit_needs_no_criterion(growth):
    fit = smf.gee("mass ~ day", "rat", growth).fit()
    assert f"{fit.params['day']:.2f} higher" in results(fit)


def test_errors_that_allow_for_overdispersion_are_not_called_too_small():
    model = smf.glm("calls ~ food", ar.datasets.owls(), family=sm.families.Poisson())
    assert "too small" in results(model.fit())
    text = results(model.fit(scale="X2"))
    assert "overdispersed" in text and "too small" not in text


def test_a_pseudo_r2_is_named(births):
    table = ar.aictab(ar.fit_models(["low ~ lwt", "low ~ smoke"], births, family="binomial"))
    assert "Nagelkerke’s pseudo-R² of" in results(table.style(columns=["+r2"]))


def test_a_choice_in_stages_is_told_as_one():
    data, full = ar.datasets.salamanders(), "count ~ mined + cover"
    kinds = {name: name for name in ("poisson", "nbinom1", "negative_binomial")}
    first = ar.aictab(ar.fit_models(dict.fromkeys(kinds, full), data, family=kinds))
    random = {"none": full, "site": f"{full} + (1|site)"}
    fits = ar.fit_models(random, data, family="nbinom1")
    text = methods(first, ar.aictab(fits), ar.dredge(fits["site"]))
    assert "we chose the distribution, then the random structure, then the fixed effects" in text
    assert "the full fixed effects (“mined” and “cover”), we compared three distributions" in text
    assert "We compared" not in text and methods(first).count("“cover”") == 1
    # These later models are of a distribution that the first ranking did not offer.
    unrelated = ar.dredge(fitted(full, data, family="poisson", zi="~1"))
    assert "we chose" not in methods(first, unrelated)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"family": "poisson", "zi": "~1"}, "Zero inflation was estimated as zero in"),
        ({"family": "negative_binomial"}, "(θ) was estimated as infinite in"),
    ],
)
def test_a_note_says_which_parameter_is_at_its_edge(options, words, plots):
    fit = fitted("few ~ t", plots, **options)  # binomial counts vary less than Poisson ones
    assert words in results(fit) and words in " ".join(ar.dredge(fit).notes)


def test_a_note_on_a_model_without_weight_stays_under_its_own_table(plots):
    plots = plots.assign(count=plots.few + 1 + 6 * plots.t)
    formulas = {"good": "count ~ t", "hopeless": "count ~ x | 1"}
    table = ar.aictab(ar.fit_models(formulas, plots, family="poisson"))
    assert "Zero inflation" in " ".join(table.notes)
    made = [ar.importance(table), ar.modavg_pred(table, by="t")]
    assert not any("Zero inflation" in " ".join(each.notes) for each in made)
    assert "Zero inflation" not in results(table, *made)


def test_a_list_of_results_is_written_up_as_its_members(plots):
    table = ar.aictab(ar.fit_models(["x ~ t", "x ~ 1"], plots))
    parts = [table, ar.modavg_shrink(table)]
    assert results(parts) == results(*parts)
    assert methods(parts) == methods(*parts)
    assert ar.report(parts).to_markdown() == ar.report(*parts).to_markdown()
