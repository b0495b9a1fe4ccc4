"""The maximiser, on every objective: units, starts, subsets, resamples and limits."""

import itertools
import math
import pickle
import tracemalloc

import densities
import numpy as np
import pytest
from scipy import optimize, special, stats

from aicreport.kernels import exponential, links
from aicreport.kernels.categorical import Multinomial, Ordered
from aicreport.kernels.glm import Glm
from aicreport.kernels.maximise import Maximiser, maximise
from aicreport.kernels.objective import Equation, Outcome
from aicreport.kernels.rows import RowModel
from aicreport.kernels.survival import Cox

N = 120
_generator = np.random.default_rng(3)
X = _generator.normal(size=(N, 3))
ONES, MEAN = np.ones(N), np.exp(1 + 0.5 * X[:, 0])
COUNT = 1.0 * _generator.negative_binomial(2, 2 / (2 + MEAN))
SPARSE = COUNT * _generator.binomial(1, 0.7, N)
AMOUNT = _generator.gamma(3, MEAN / 3)
BINARY, GRADE = 1.0 * (COUNT > 2), np.digitize(COUNT, [1, 3, 6])
RARE = 1.0 * np.isin(np.arange(N), np.flatnonzero(COUNT == 0)[:3])
SUBSETS = np.array(list(itertools.product([False, True], repeat=3)))


def with_ones(x):
    return np.column_stack([np.ones(len(x)), x])


def glm(x, y, family, link, **options):
    ones = np.ones(len(y))
    return Glm(with_ones(x), y, ones, ones, None, family, link, **options)


def rows(x, y, density):
    others = [Equation(np.ones((len(y), 1)))] * (density.n_predictors - 1)
    return RowModel(density, y, [Equation(with_ones(x)), *others])


def logistic(x, y=BINARY):
    return glm(x, y, exponential.BinomialFamily(), links.LOGIT)


# Each takes the predictors, and which rows they are of.
MODELS = {
    "linear": lambda x, i: glm(x, AMOUNT[i], exponential.GaussianFamily(), links.IDENTITY),
    "logistic": lambda x, i: logistic(x, BINARY[i]),
    "probit": lambda x, i: glm(x, BINARY[i], exponential.BinomialFamily(), links.PROBIT),
    "Poisson": lambda x, i: glm(x, COUNT[i], exponential.PoissonFamily(), links.LOG),
    "gamma": lambda x, i: glm(x, AMOUNT[i], exponential.GammaFamily(), links.Power(-1)),
    "inverse Gaussian": lambda x, i: glm(
        x, AMOUNT[i], exponential.InverseGaussianFamily(), links.LOG
    ),
    "Tweedie": lambda x, i: glm(x, COUNT[i], exponential.TweedieFamily(1.6), links.LOG),
    "negative binomial": lambda x, i: rows(x, COUNT[i], densities.NegativeBinomial()),
    "inflated": lambda x, i: rows(x, SPARSE[i], densities.ZeroInflated(densities.Poisson())),
    "beta": lambda x, i: rows(x, AMOUNT[i] / (3 + AMOUNT[i]), densities.Beta()),
    "multinomial": lambda x, i: Multinomial(GRADE[i], [Equation(with_ones(x))] * 3),
    "ordered": lambda x, i: Ordered(GRADE[i], [Equation(x)], links.PROBIT),
    "Cox": lambda x, i: Cox(np.ceil(AMOUNT[i]), COUNT[i] < 5, [Equation(x)], efron=True),
}
every_model = pytest.mark.parametrize("name", MODELS)


def model(name, x=X, which=slice(None)):
    return MODELS[name](x[which], which)


def masks_of(objective, subsets):
    """Intercepts always stay."""
    width, parts = subsets.shape[1], []
    for design, _ in objective.equations:
        own = np.pad(subsets, ((0, 0), (1, 0)), constant_values=True)
        parts.append(own[:, :1] if design.shape[1] < width else own[:, -design.shape[1] :])
    return np.hstack(parts)


def errors(found):
    return np.linalg.norm(found.root, axis=2)


@every_model
def test_derivatives_match_differences(name):
    objective = model(name)
    found = maximise(objective)
    at = found.parameters[0] + 0.2 * found.root[0].sum(1)
    steps = 1e-3 * np.diag(errors(found)[0])
    here, above, below = (objective.evaluate(p) for p in (at[None], at + steps, at - steps))
    assert here.score[0] == pytest.approx(
        (above.loglik - below.loglik) / (2 * steps.diagonal()), rel=1e-4, abs=1e-4
    )
    differences = (below.score - above.score) / (2 * steps.diagonal())[:, None]
    np.testing.assert_allclose(here.information[0], differences, rtol=1e-4, atol=1e-3)
    if hasattr(objective, "pointwise"):
        assert objective.pointwise(at[None]).sum() == pytest.approx(here.loglik[0])
        scores, information = objective.derivatives(at)
        assert scores.sum(0) == pytest.approx(here.score[0], abs=1e-4)
        assert information == pytest.approx(here.information[0])


@every_model
def test_the_solution_is_the_objectives_peak(name):
    objective = model(name)
    found = maximise(objective)
    there = objective.evaluate(found.parameters)
    assert found.outcome[0] == Outcome.CONVERGED and found.k[0] == found.parameters.size
    assert there.loglik == pytest.approx(found.loglik, abs=1e-8)
    assert np.abs(there.score @ found.root[0]).max() < 1e-5


@every_model
def test_a_search_equals_its_fits(name):
    objective = model(name)
    masks = masks_of(objective, SUBSETS)
    found = pickle.loads(pickle.dumps(Maximiser(objective))).fit(masks)
    for at, held in enumerate(SUBSETS):
        alone = maximise(model(name, X[:, held]))
        slots = np.append(masks[at], np.ones(objective.n_extra, bool))
        assert found.loglik[at] == pytest.approx(alone.loglik[0], abs=1e-8)
        assert found.parameters[at, slots] == pytest.approx(alone.parameters[0], abs=1e-7)
        assert errors(found)[at, slots] == pytest.approx(errors(alone)[0], rel=1e-4)
        assert not found.parameters[at, ~slots].any() and not found.root[at, ~slots].any()


@every_model
def test_a_resample_equals_its_rows(name):
    counts = np.random.default_rng(0).multinomial(N, ONES / N, 8)
    objective, picks = model(name), [np.repeat(np.arange(N), each) for each in counts[:2]]
    whole = maximise(objective, counts=1.0 * counts)
    masks = masks_of(objective, SUBSETS[[5] * 8])
    narrow = maximise(objective, columns=masks, counts=1.0 * counts)
    for found, x in ((whole, X), (narrow, X[:, SUBSETS[5]])):
        expected = [maximise(model(name, x, each)).loglik[0] for each in picks]
        assert found.loglik[:2] == pytest.approx(expected, abs=1e-7)


@every_model
@pytest.mark.parametrize("shape", ["map", "cubic"])
def test_units_and_offsets_do_not_matter(name, shape):
    def columns(a, b):
        return np.column_stack([a, b, a * b] if shape == "map" else [a, a**2, a**3])

    a, b = np.round(8 * X[:, 0]), np.round(8 * X[:, 1])
    raw = columns(5.2e6 + 30 * a, 4.5e5 + 30 * b) if shape == "map" else columns(2005 + a, b)
    nested = np.tri(3, dtype=bool)
    expected, found = (
        maximise(each, columns=masks_of(each, nested))
        for each in (model(name, columns(a / 8, b / 8)), model(name, raw))
    )
    assert found.loglik == pytest.approx(expected.loglik, abs=1e-5)
    assert found.k.tolist() == expected.k.tolist() and not found.unknown.any()
    last = model(name).equations[0].design.shape[1] - 1
    z = [each.parameters[2, last] / errors(each)[2, last] for each in (found, expected)]
    assert z[0] == pytest.approx(z[1], rel=1e-4)


@every_model
@pytest.mark.parametrize("value", [np.nan, 0.0, -40.0, 1e6])
def test_any_start_will_do(name, value):
    expected = maximise(model(name))
    found = maximise(model(name), np.full(expected.parameters.size, value))
    assert found.loglik == pytest.approx(expected.loglik, abs=1e-8)
    assert found.gain[0] > 1 and expected.gain[0] == 0


@pytest.mark.parametrize("name", ["linear", "logistic", "negative binomial", "ordered"])
def test_the_gain_is_how_far_the_start_fell_short(name):
    objective = model(name, X + 5)
    best = maximise(objective)
    start = best.parameters[0] + 0.5 * best.root[0][:, 1]
    assert maximise(objective, best.parameters[0]).gain[0] < 1e-9
    short = best.loglik - objective.evaluate(start[None]).loglik
    assert maximise(objective, start).gain == pytest.approx(short, rel=5e-3)


def test_a_large_batch_of_tweedie_models_equals_a_small_one():
    objective = model("Tweedie")
    masks = masks_of(objective, SUBSETS)
    few, many = (maximise(objective, columns=each) for each in (masks, np.tile(masks, (2, 1))))
    assert many.loglik[:8] == pytest.approx(few.loglik, abs=1e-8)
    assert errors(many)[:8] == pytest.approx(errors(few), rel=1e-5)


def test_least_squares_has_its_closed_form():
    found, design = maximise(model("linear")), with_ones(X)
    beta, (rss,), *_ = np.linalg.lstsq(design, AMOUNT, rcond=None)
    covariance = np.linalg.inv(design.T @ design) * rss / N
    assert found.parameters[0] == pytest.approx([*beta, math.log(rss / N)])
    assert errors(found)[0] == pytest.approx(np.sqrt([*covariance.diagonal(), 2 / N]))
    assert found.loglik[0] == pytest.approx(-N / 2 * (math.log(2 * math.pi * rss / N) + 1))


@pytest.mark.parametrize("observed", [False, True])
def test_the_covariance_is_of_the_information_asked_for(observed):
    design = with_ones(X)
    found = maximise(
        glm(
            X, AMOUNT, exponential.GammaFamily(), links.LOG, fixed_dispersion=0.5, observed=observed
        )
    )
    mean = np.exp(design @ found.parameters[0])
    information = design.T * (AMOUNT / mean if observed else 1) @ design / 0.5
    assert errors(found)[0] == pytest.approx(np.sqrt(np.linalg.inv(information).diagonal()), 1e-5)
    assert found.loglik[0] == pytest.approx(stats.gamma.logpdf(AMOUNT, 2, 0, mean / 2).sum())


@every_model
def test_aliased_columns_lower_k(name):
    found = maximise(model(name, np.column_stack([X, 2 * X[:, 1], 0 * ONES])))
    expected, width = maximise(model(name)), model(name).equations[0].design.shape[1]
    assert found.loglik == pytest.approx(expected.loglik) and found.k == expected.k
    assert found.unknown[0, width - 3 : width + 2].tolist() == [False, True, False, True, True]


@pytest.mark.parametrize("name", ["linear", "Poisson", "ordered", "Cox"])
def test_a_level_that_a_resample_lacks_lowers_k(name):
    found = maximise(model(name, np.column_stack([X, RARE])), counts=1 - RARE[None])
    expected = maximise(model(name, X, RARE == 0))
    assert found.loglik == pytest.approx(expected.loglik) and found.k == expected.k
    assert found.outcome[0] == Outcome.CONVERGED and found.unknown.sum() == 1


@pytest.mark.parametrize("name", ["logistic", "probit", "Poisson", "negative binomial", "ordered"])
def test_partial_separation_is_ranked_at_its_limit(name):
    objective = model(name, np.column_stack([X, RARE]))
    last, expected = objective.equations[0].design.shape[1] - 1, maximise(model(name, X, RARE == 0))
    searched = maximise(objective, columns=np.arange(last + 1) < [[last + 1], [last]])
    for found in (maximise(objective), searched):
        assert found.outcome[0] == Outcome.PARTIAL_SEPARATION and found.k[0] == expected.k[0] + 1
        assert found.loglik[0] == pytest.approx(expected.loglik[0], abs=1e-7)
        assert np.flatnonzero(found.unknown[0]).tolist() == [last]
        assert errors(found)[0, :last] == pytest.approx(errors(expected)[0, :last], rel=1e-4)
    assert searched.outcome[1] == Outcome.CONVERGED


@pytest.mark.parametrize("count", [densities.Poisson(), densities.NegativeBinomial()])
@pytest.mark.parametrize("mean", [8, 100, 10_000])
def test_a_level_of_zeros_among_large_inflated_counts_is_separated(count, mean):
    y = np.random.default_rng(0).negative_binomial(50, 50 / (50 + mean), N) * (1.0 * (SPARSE > 0))
    density, others = densities.ZeroInflated(count), RARE == 0
    found = maximise(rows(np.column_stack([X, RARE]), y, density))
    expected = maximise(rows(X[others], y[others], density))
    assert found.loglik == pytest.approx(expected.loglik, abs=1e-6)
    assert found.outcome[0] == Outcome.PARTIAL_SEPARATION and found.k == expected.k + 1


def test_a_wild_value_is_not_taken_for_separation():
    x = X.copy()
    x[np.argmax(BINARY), 0] = 999_999
    found = maximise(logistic(x))
    others = np.arange(N) != np.argmax(BINARY)
    assert found.outcome[0] == Outcome.CONVERGED and not found.unknown.any()
    assert found.loglik == pytest.approx(maximise(model("logistic", X, others)).loglik)


def test_models_without_a_maximum_say_why():
    assert maximise(logistic(X, 1.0 * (X[:, 0] > 0))).outcome[0] == Outcome.SEPARATION
    line = 2 + X[:, 0] / 3
    for family, link in (
        (exponential.GaussianFamily(), links.IDENTITY),
        (exponential.GammaFamily(), links.LOG),
    ):
        exact = glm(X, link.inverse(line), family, link)
        assert maximise(exact).outcome[0] == Outcome.EXACT_FIT


@pytest.mark.parametrize(
    "density",
    [
        densities.NegativeBinomial(),
        densities.NegativeBinomial(links.LOG, 1),
        densities.ZeroInflated(densities.Poisson()),
        densities.ZeroInflated(densities.NegativeBinomial()),
    ],
)
def test_underdispersed_counts_are_ranked_at_the_poisson_limit(density):
    y = 1.0 * np.random.default_rng(0).binomial(6, special.expit(X[:, 0] / 2))
    found, poisson = (maximise(rows(X, y, each)) for each in (density, densities.Poisson()))
    assert found.outcome[0] == Outcome.BOUNDARY and not found.unknown[0, :4].any()
    assert found.loglik == pytest.approx(poisson.loglik, abs=1e-7)
    assert errors(found)[0, :4] == pytest.approx(errors(poisson)[0], rel=1e-5)


@pytest.mark.parametrize(
    ("y", "family", "link", "side"),
    [
        (np.floor(MEAN**2 / 6), exponential.PoissonFamily(), links.IDENTITY, 1),
        (np.maximum(BINARY, X[:, 0] > 1), exponential.BinomialFamily(), links.LOG, -1),
    ],
)
def test_a_maximum_at_the_edge_of_the_range_is_found(y, family, link, side):
    """These are concave, so it is the maximum if the score points only out through the edge."""
    objective, inward = glm(X, y, family, link), side * with_ones(X)
    found = maximise(objective)
    room, mean = inward @ found.parameters[0], objective.fitted(found.parameters[0])
    score = (y - mean) / (mean if side > 0 else 1 - mean) @ with_ones(X)
    assert room.min() > 0 and optimize.nnls(inward[room < 1e-6].T, -score)[1] < 1e-4
    distribution = stats.poisson if side > 0 else stats.bernoulli
    assert found.loglik[0] == pytest.approx(distribution.logpmf(y, mean).sum())


def test_skewed_inverse_gaussian_resamples_do_not_stop_on_the_plateau():
    generator = np.random.default_rng(1)
    y, counts = generator.wald(MEAN, 0.3), 1.0 * generator.multinomial(N, ONES / N, 20)
    found = maximise(
        glm(X[:, :1], y, exponential.InverseGaussianFamily(), links.LOG), counts=counts
    )
    grid = np.array(list(itertools.product(np.linspace(-2, 5, 60), np.linspace(-3, 4, 60))))

    def deviances(beta):
        return (y / np.exp(beta @ with_ones(X[:, :1]).T) - 1) ** 2 / y @ counts.T

    assert found.ranked.all()
    assert np.all(deviances(found.parameters[:, :2]).diagonal() <= deviances(grid).min(0))


def test_a_wide_design_may_have_aliased_and_empty_columns():
    site = np.arange(N) % 70
    x = np.column_stack([X[:, 0], site[:, None] == np.arange(72)])
    found, expected = (maximise(model("linear", each)) for each in (x, x[:, :70]))
    assert found.loglik == pytest.approx(expected.loglik) and found.k == expected.k == 72
    assert np.flatnonzero(~found.unknown[0]).tolist() == [1, 74]
    assert errors(found)[0, 1] == pytest.approx(errors(expected)[0, 1])
    assert maximise(model("linear", x), found.parameters[0]).gain[0] < 1e-9


def test_a_wide_factor_is_exact_and_needs_little_memory():
    generator, site = np.random.default_rng(0), np.arange(2000) % 200
    x, y = generator.normal(size=(2000, 1)), 1.0 + generator.poisson(3, 2000)
    objective = glm(
        np.hstack([x, site[:, None] == np.arange(1, 200)]),
        y,
        exponential.PoissonFamily(),
        links.LOG,
    )
    masks = np.ones((2, 201), bool)
    masks[1, 1] = False
    maximise(objective)  # so that imports are not counted
    tracemalloc.start()
    found = maximise(objective, columns=masks)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    totals = np.bincount(site, y)
    assert found.loglik[1] == pytest.approx(stats.poisson.logpmf(y, totals[site] / 10).sum())
    assert errors(found)[1, 2:] == pytest.approx(np.sqrt(1 / totals[0] + 1 / totals[1:]), 1e-5)
    mean = objective.fitted(found.parameters[0])
    covariance = np.linalg.inv(objective.design.T * mean @ objective.design)
    assert errors(found)[0] == pytest.approx(np.sqrt(covariance.diagonal()), 1e-5)
    assert peak < 10 * objective.design.nbytes
