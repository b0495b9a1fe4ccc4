"""Small simulated data sets for every family."""

import numpy as np
import pandas as pd
from scipy.special import expit

TIMED = ("cox", "weibull", "exponential", "lognormal", "loglogistic")


def left_side(family):
    if family in TIMED:
        return "Surv(y, event)"
    return "cbind(y, 6 - y)" if family == "beta_binomial" else "y"


def response(family, eta, rng):
    mean, size = np.exp(0.8 + eta), len(eta)
    if family.startswith("truncated"):
        drawn = np.array([response(family.split("_", 1)[1], eta, rng) for _ in range(200)])
        return np.maximum(drawn[(drawn > 0).argmax(0), np.arange(size)], 1)
    if family in TIMED:
        return mean * rng.weibull(1.5, size)
    latent = eta + rng.logistic(size=size)
    draws = {
        "gaussian": lambda: eta + rng.normal(size=size),
        "binomial": lambda: 1 * (latent > 0),
        "poisson": lambda: rng.poisson(mean),
        "negative_binomial": lambda: rng.poisson(rng.gamma(3, mean / 3)),
        "nbinom1": lambda: rng.poisson(rng.gamma(mean, 1)),
        "gamma": lambda: rng.gamma(3, mean / 3),
        "inverse_gaussian": lambda: rng.wald(mean, 8),
        "beta": lambda: rng.beta(8 * expit(eta), 8 * expit(-eta)),
        "tweedie": lambda: rng.gamma(2 * rng.poisson(mean**0.6), mean**0.4 / 2),
        "beta_binomial": lambda: rng.binomial(6, rng.beta(8 * expit(eta), 8 * expit(-eta))),
        "ordinal": lambda: np.digitize(latent, [-1, 0, 1]),
        "multinomial": lambda: np.digitize(latent, [-0.6, 0.6]),
    }
    return draws[family]()


def simulate(family, seed, rows=30, groups=6, sd=0.0, zeros=0.0):
    """Predictors a, with an effect, and b, without; and groups g of very unequal sizes."""
    rng = np.random.default_rng(seed)
    shares = rng.dirichlet(np.full(groups, 0.5))
    g = np.concatenate([np.arange(groups), rng.choice(groups, rows - groups, p=shares)])
    a, b = rng.normal(size=(2, rows))
    y = response(family, 0.4 * a + sd * rng.normal(size=groups)[g], rng)
    data = pd.DataFrame({"a": a, "b": b, "g": g, "h": rng.integers(4, size=rows)})
    return data.assign(y=y * (rng.random(rows) >= zeros), event=1 * (rng.random(rows) < 0.7))
