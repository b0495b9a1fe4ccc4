"""Densities: values against scipy.stats, derivatives against differences."""

import densities as d
import numpy as np
import pytest
from scipy import special, stats
from statsmodels.distributions.discrete import genpoisson_p

from aicreport.kernels import links
from aicreport.kernels.special import log_gamma

COUNTS = np.array([0.0, 1, 0, 2, 5, 3, 0, 9, 1, 4, 2, 0])
SHARES = np.linspace(0.03, 0.95, 12)
TRIALS = np.column_stack([COUNTS, COUNTS[::-1]])
expit, exp = special.expit, np.exp


def negative_binomial(eta, log_alpha, power=2):
    size = exp((2 - power) * eta - log_alpha)
    return stats.nbinom(size, size / (size + exp(eta)))


def inflated(y, count, chance):
    return np.log(chance * (y == 0) + (1 - chance) * count.pmf(y))


def hurdle(y, count, zero):
    return np.log(np.where(y == 0, zero, (1 - zero) * count.pmf(y) / count.sf(0)))


def binomial(cdf):
    return lambda y, a: stats.binom.logpmf(y[:, 0], y.sum(1), cdf(a))


def tweedie(y, eta, log_phi, logit):
    """As the sum over the number of gamma amounts."""
    power, number = 1 + expit(logit), np.arange(1, 3000)[:, None, None]
    rate, shape = exp((2 - power) * eta - log_phi) / (2 - power), (2 - power) / (power - 1)
    terms = stats.poisson.logpmf(number, rate) + stats.gamma.logpdf(
        np.where(y > 0, y, 1), number * shape, scale=exp(eta) / (rate * shape)
    )
    return np.where(y > 0, special.logsumexp(terms, axis=0), -rate)


def censored(distribution):
    def log(y, *arguments):
        frozen = distribution(*arguments)
        entered = frozen.logsf(y[:, 2]) if y.shape[1] > 2 else 0
        return np.where(y[:, 1], frozen.logpdf(y[:, 0]), frozen.logsf(y[:, 0])) - entered

    return log


def ordered(y, eta, first, *gaps):
    cuts = [-np.inf, *np.cumsum([first, *exp(gaps)], axis=0), np.inf]
    return sum((y == k) * np.log(expit(cuts[k + 1] - eta) - expit(cuts[k] - eta)) for k in range(4))


TIMES = np.column_stack([5 * SHARES, COUNTS > 0])
CASES = {
    "Poisson, sqrt": (
        d.Poisson(links.Power(0.5)),
        COUNTS,
        lambda y, a: stats.poisson.logpmf(y, a**2),
    ),
    "NB2, identity": (
        d.NegativeBinomial(links.IDENTITY),
        COUNTS,
        lambda y, a, b: negative_binomial(np.log(a), b).logpmf(y),
    ),
    "inverse Gaussian": (
        d.InverseGaussian(),
        SHARES,
        lambda y, a, b: stats.invgauss.logpdf(y, exp(a + b), scale=exp(-b)),
    ),
    "beta-binomial": (
        d.BetaBinomial(),
        TRIALS,
        lambda y, a, b: stats.betabinom.logpmf(
            y[:, 0], y.sum(1), expit(a) * exp(b), expit(-a) * exp(b)
        ),
    ),
    "Tweedie": (d.Tweedie(), COUNTS * 0.7, tweedie),
    "Tweedie, sqrt": (
        d.Tweedie(links.Power(0.5)),
        COUNTS,
        lambda y, a, *b: tweedie(y, 2 * np.log(a), *b),
    ),
    "Weibull": (d.LogTime(), TIMES, censored(lambda a, b: stats.weibull_min(exp(-b), 0, exp(a)))),
    "exponential, late entry": (
        d.LogTime(scaled=False),
        np.column_stack([TIMES, SHARES * (COUNTS % 2)]),
        censored(lambda a: stats.expon(0, exp(a))),
    ),
    "log-normal": (
        d.LogTime(errors=links.PROBIT),
        TIMES,
        censored(lambda a, b: stats.lognorm(exp(b), 0, exp(a))),
    ),
    "log-logistic": (
        d.LogTime(errors=links.LOGIT),
        TIMES,
        censored(lambda a, b: stats.fisk(exp(-b), 0, exp(a))),
    ),
    "ordinal": (d.Cumulative(links.LOGIT, 4), COUNTS % 4, ordered),
    "Poisson": (d.Poisson(), COUNTS, lambda y, a: stats.poisson.logpmf(y, exp(a))),
    "NB2": (d.NegativeBinomial(), COUNTS, lambda y, *a: negative_binomial(*a).logpmf(y)),
    "NB2, large": (d.NegativeBinomial(), COUNTS * 9, lambda y, *a: negative_binomial(*a).logpmf(y)),
    "NB1": (
        d.NegativeBinomial(links.LOG, 1),
        COUNTS,
        lambda y, *a: negative_binomial(*a, 1).logpmf(y),
    ),
    "geometric": (
        d.NegativeBinomial(links.LOG, 2, 1),
        COUNTS,
        lambda y, a: negative_binomial(a, 0).logpmf(y),
    ),
    "GP1": (
        d.GeneralisedPoisson(links.LOG, 1),
        COUNTS,
        lambda y, a, b: genpoisson_p.logpmf(y, exp(a), b, 1),
    ),
    "GP2": (
        d.GeneralisedPoisson(links.LOG, 2),
        COUNTS,
        lambda y, a, b: genpoisson_p.logpmf(y, exp(a), b, 2),
    ),
    "binary": (d.Binomial(), COUNTS % 2, lambda y, a: stats.bernoulli.logpmf(y, expit(a))),
    "logit": (d.Binomial(), TRIALS, binomial(expit)),
    "probit": (d.Binomial(links.PROBIT), TRIALS, binomial(stats.norm.cdf)),
    "cloglog": (d.Binomial(links.CLOGLOG), TRIALS, binomial(stats.gumbel_l.cdf)),
    "loglog": (d.Binomial(links.LOGLOG), TRIALS, binomial(stats.gumbel_r.cdf)),
    "cauchit": (d.Binomial(links.CAUCHIT), TRIALS, binomial(stats.cauchy.cdf)),
    "Gaussian": (d.Gaussian(), SHARES, lambda y, a, b: stats.norm.logpdf(y, a, exp(b / 2))),
    "gamma": (d.Gamma(), SHARES, lambda y, a, b: stats.gamma.logpdf(y, exp(-b), 0, exp(a + b))),
    "gamma, inverse": (
        d.Gamma(links.Power(-1)),
        SHARES,
        lambda y, a, b: stats.gamma.logpdf(y, exp(-b), 0, exp(b) / a),
    ),
    "beta": (
        d.Beta(),
        SHARES,
        lambda y, a, b: stats.beta.logpdf(y, expit(a) * exp(b), expit(-a) * exp(b)),
    ),
    "ZIP": (
        d.ZeroInflated(d.Poisson()),
        COUNTS,
        lambda y, a, b: inflated(y, stats.poisson(exp(a)), expit(b)),
    ),
    "ZINB, probit": (
        d.ZeroInflated(d.NegativeBinomial(), links.PROBIT),
        COUNTS,
        lambda y, a, b, c: inflated(y, negative_binomial(a, c), stats.norm.cdf(b)),
    ),
    "truncated": (
        d.Truncated(d.NegativeBinomial(), 2),
        COUNTS + 3,
        lambda y, *a: negative_binomial(*a).logpmf(y) - negative_binomial(*a).logsf(2),
    ),
    "hurdle": (
        d.Hurdle(d.NegativeBinomial(), d.NegativeBinomial()),
        COUNTS,
        lambda y, a, b, c, e: hurdle(y, negative_binomial(a, c), negative_binomial(b, e).pmf(0)),
    ),
    "hurdle, logit": (
        d.Hurdle(d.Poisson(), d.Binomial()),
        COUNTS,
        lambda y, a, b: hurdle(y, stats.poisson(exp(a)), expit(-b)),
    ),
}


def arguments_for(density):
    generator = np.random.default_rng(0)
    widths = [12] * density.n_predictors + [1] * density.n_extra
    return [generator.uniform(0.3, 1.5, (2, width)) for width in widths]


@pytest.mark.parametrize("name", CASES)
def test_values_are_scipys(name):
    density, y, expected = CASES[name]
    arguments = arguments_for(density)
    found = density.log(y, arguments, 0)[()] + density.constant(y)
    np.testing.assert_allclose(found, expected(y, *arguments), rtol=1e-10, atol=1e-12)


@pytest.mark.parametrize("name", CASES)
def test_derivatives_match_differences(name):
    density, y, _ = CASES[name]
    arguments, step = arguments_for(density), 1e-5
    jet = density.log(y, arguments, 3)
    for at in range(len(arguments)):
        above, below = (
            density.log(y, [a + sign * step * (i == at) for i, a in enumerate(arguments)], 2)
            for sign in (1, -1)
        )
        # A mixed model needs no derivative by two thresholds.
        others = range(1 if density.implicit_intercept else at + 1)
        for key in [(), (0, 0), *((i,) for i in others)]:
            difference = (above[key] - below[key]) / (2 * step)
            assert np.allclose(jet[(*key, at)], difference, rtol=1e-6, atol=1e-7), (key, at)
    along = density.along(y, arguments)
    assert np.allclose(along[0,], jet[0,]) and np.allclose(along[0, 0], jet[0, 0])


@pytest.mark.parametrize("name", ["NB1", "GP2", "ZINB, probit", "truncated", "hurdle"])
def test_means_are_sums_over_counts(name):
    density, _, log_chance = CASES[name]
    arguments = [np.full((1, 1), 0.3) for _ in arguments_for(density)]
    y = np.arange(3.0 if name == "truncated" else 0.0, 400)
    with np.errstate(divide="ignore"):
        expected = exp(log_chance(y, *arguments)) @ y
    assert density.mean(arguments).item() == pytest.approx(expected.item())


DRAWN = [name for name, (density, *_) in CASES.items() if not isinstance(density, d.LogTime)]


@pytest.mark.parametrize("name", DRAWN)
def test_draws_have_the_distribution_function_and_the_moments(name):
    density, y, _ = CASES[name]
    size, generator = 4000, np.random.default_rng(1)
    arguments = [
        np.full(size if at < density.n_predictors else 1, 0.4)
        for at in range(density.n_predictors + density.n_extra)
    ]
    y = np.repeat(y[3:4], size, axis=0)
    drawn = density.draw(y, arguments, generator).astype(float)
    observed = drawn if y.ndim == 1 else np.column_stack([drawn, y.sum(1) - drawn])
    below, at_most = density.cdf(observed, arguments)
    assert stats.kstest(generator.uniform(below, at_most), "uniform").pvalue > 1e-3
    if not density.implicit_intercept:
        mean, variance = (moment[0] for moment in density.moments(y, arguments))
        for values, expected in ((drawn, mean), ((drawn - mean) ** 2, variance)):
            assert abs(values.mean() - expected) < 4 * values.std() / size**0.5


@pytest.mark.parametrize(
    ("log_phi", "logit"), [(-5.5, 0.0), (-2.0, 3.0), (0.0, -3.0), (-3.0, -2.0)]
)
def test_tweedie_sums_enough_terms_wherever_they_peak(log_phi, logit):
    y = np.geomspace(0.01, 8, 12)
    arguments = [np.log(y)[None], np.full((1, 1), log_phi), np.full((1, 1), logit)]
    found = d.Tweedie().log(y, arguments, 0)[()] + d.Tweedie().constant(y)
    np.testing.assert_allclose(found, tweedie(y, *arguments), atol=1e-8)


def test_log_gamma_is_scipys():
    x = np.geomspace(1e-8, 1e12, 200)
    expected = [special.gammaln(x), *(special.polygamma(order, x) for order in range(3))]
    np.testing.assert_allclose(log_gamma(x, 3), expected, rtol=1e-11, atol=1e-13)


@pytest.mark.parametrize("power", [1, 2])
@pytest.mark.parametrize("scale", [1, 20])
def test_negative_binomial_keeps_its_digits_at_the_poisson_limit(power, scale):
    y, eta, alpha = COUNTS * scale, np.full((1, 12), np.log(2.5 * scale)), 1e-11
    jet = d.NegativeBinomial(links.LOG, power).log(y, [eta, np.full((1, 1), np.log(alpha))], 2)
    slope = alpha * exp(eta) ** (power - 2) * ((y - exp(eta)) ** 2 - y) / 2
    np.testing.assert_allclose(jet[()] - d.Poisson().log(y, [eta], 0)[()], slope, atol=1e-12)
    np.testing.assert_allclose(jet[1,], slope, atol=1e-12)
    np.testing.assert_allclose(jet[1, 1], slope, atol=1e-12)


def test_a_truncation_far_in_the_tail_keeps_its_digits():
    density, y, mu = d.Truncated(d.Poisson(), 3), np.array([4.0, 5.0]), 1e-5
    with np.errstate(all="ignore"):
        found = density.log(y, [np.log(np.full((1, 2), mu))], 0)[()] + density.constant(y)
    expected = stats.poisson.logpmf(y, mu) - stats.poisson.logsf(3, mu)
    np.testing.assert_allclose(found[0], expected, atol=1e-10)
