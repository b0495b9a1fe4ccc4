"""The survey likelihoods against sums over every abundance, and against differences."""

import numpy as np
import pytest
from scipy import special, stats

from aicreport.kernels.differences import slopes_along
from aicreport.kernels.objective import Equation
from aicreport.kernels.surveys import Histories, NMixture, Occupancy

KINDS = ("occupancy", "Poisson", "negative binomial", "zero-inflated")


def case(kind, level=1.0, seed=0):
    """Uneven visits in no order, an offset, and some parameters."""
    generator = np.random.default_rng(seed)
    sites = generator.permutation(np.repeat(np.arange(20), generator.integers(1, 6, 20)))
    x, w = (np.c_[np.ones(n), generator.normal(size=n)] for n in (20, len(sites)))
    states = generator.poisson(np.exp(level), 20) * (generator.random(20) < 0.7)
    y = generator.binomial(states[sites], 0.4).astype(float)
    zero = [Equation(x[:, :1])] * (kind == "zero-inflated")
    equations = [Equation(x, generator.normal(size=20) / 5), *zero, Equation(w)]
    parameters = np.array([level, 0.2, *[-0.5] * len(zero), -0.4, 0.3])
    if kind == "occupancy":
        return Occupancy(Histories(np.minimum(y, 1)[None], sites), equations), parameters
    dispersed = kind == "negative binomial"
    objective = NMixture(Histories(y[None], sites), equations, dispersed)
    return objective, np.append(parameters, [-1.0] * dispersed)


def by_enumeration(kind, objective, parameters):
    (x, offset), histories = objective.equations[0], objective.histories
    eta, n = x @ parameters[:2] + offset, np.arange(3000)[:, None]
    if kind == "occupancy":
        prior = stats.bernoulli.logpmf(n, special.expit(eta))
    elif kind == "negative binomial":
        size = np.exp(-parameters[-1])
        prior = stats.nbinom.logpmf(n, size, size / (size + np.exp(eta)))
    else:
        prior = stats.poisson.logpmf(n, np.exp(eta))
    if kind == "zero-inflated":
        prior += special.log_expit(-parameters[2])
        prior[0] = np.logaddexp(prior[0], special.log_expit(parameters[2]))
    chances = special.expit(objective.equations[-1].design @ [-0.4, 0.3])
    np.add.at(prior.T, histories.sites, stats.binom.logpmf(histories.y[0], n, chances).T)
    return special.logsumexp(prior, axis=0)


@pytest.mark.parametrize("level", [-1.0, 1.5, 6.0])
@pytest.mark.parametrize("kind", KINDS)
def test_each_site_has_the_sum_over_its_states(kind, level):
    objective, parameters = case(kind, level)
    expected = by_enumeration(kind, objective, parameters)
    assert objective.pointwise(parameters[None])[0] == pytest.approx(expected, abs=1e-8)
    assert objective.evaluate(parameters[None]).loglik[0] == pytest.approx(expected.sum())


@pytest.mark.parametrize("kind", KINDS)
def test_derivatives_are_those_of_the_weighted_likelihood(kind):
    objective, parameters = case(kind)
    counts, axes = np.random.default_rng(1).poisson(1, (1, 20)) * 1.0, np.eye(len(parameters))

    def slopes(function):
        return slopes_along(lambda point: function(point[None]), parameters, axes)

    scores = slopes(lambda point: objective.pointwise(point)[0])
    curvature = slopes(lambda point: objective.evaluate(point, counts).score[0])
    _, score, information = objective.evaluate(parameters[None], counts)
    assert objective.derivatives(parameters)[0] == pytest.approx(scores, abs=1e-5)
    assert score == pytest.approx(counts @ scores, abs=1e-5)
    assert information[0] == pytest.approx(-curvature, abs=1e-5)


@pytest.mark.parametrize("kind", KINDS)
def test_simulations_have_the_expected_means_and_the_likelihoods_zeros(kind):
    objective, parameters = case(kind)
    drawn = objective.simulate(parameters, 20_000, np.random.default_rng(2))
    assert drawn.mean(0) == pytest.approx(objective.expected(parameters[None])[0], rel=0.05)
    unseen = objective.histories.unseen[0]
    never = (objective.histories.summed(drawn) == 0).mean(0)[unseen]
    assert never == pytest.approx(
        np.exp(objective.pointwise(parameters[None])[0, unseen]), abs=0.02
    )
