"""The mixed likelihoods against their definitions, written with whole matrices."""

import densities
import numpy as np
import pytest
from scipy import linalg, optimize, stats

from aicreport.kernels import links
from aicreport.kernels.maximise import maximise
from aicreport.kernels.mixed import coupling
from aicreport.kernels.mixed.gaussian import GaussianMixed, design_log_det
from aicreport.kernels.mixed.laplace import Approximation, LaplaceMixed
from aicreport.kernels.mixed.structure import RandomStructure
from aicreport.kernels.mixed.terms import RandomTerm
from aicreport.kernels.objective import Equation

ROWS = 96
RNG = np.random.default_rng(3)
ORDER = RNG.permutation(ROWS)
INNER, MIDDLE, OUTER, CROSS, OTHER = ORDER // 4, ORDER // 8, ORDER // 24, ORDER % 5, ORDER % 3
X = np.column_stack([np.ones(ROWS), RNG.normal(size=(ROWS, 2))])
WEIGHTS = RNG.uniform(0.5, 2, ROWS)
COUNTS = RNG.poisson(np.exp(0.5 + 0.3 * X[:, 1] + 0.6 * RNG.normal(size=24)[INNER])).astype(float)
NORMAL = np.log1p(COUNTS) + RNG.normal(size=ROWS) / 2
# Each term's groups, and how many columns of X vary between them.
STRUCTURES = {
    "intercept": [(INNER, 1)],
    "slopes": [(MIDDLE, 3)],
    "nested": [(OUTER, 2), (INNER, 1), (MIDDLE, 2)],
    "crossed": [(CROSS, 2), (MIDDLE, 2), (OTHER, 1)],
    "nested and crossed": [(ORDER, 1), (CROSS, 2), (MIDDLE, 2), (OUTER, 1)],
}


def structure_of(name, rows=slice(None), shift=0):
    return RandomStructure([
        RandomTerm(np.unique(codes[rows] + shift, return_inverse=True)[1], X[rows, :width])
        for codes, width in STRUCTURES[name]
    ])  # fmt: skip


def point_of(objective):
    return np.random.default_rng(1).uniform(0.1, 0.5, objective.width + objective.n_extra)


def spherical_design(objective, point):
    """Z times a root of the effects' covariance."""
    blocks = []
    for term, own in objective.structure.split(objective.variances(point)):
        scaled = term.values @ np.linalg.cholesky(term.covariance(own[None])[0])
        blocks += [scaled * (term.codes == group)[:, None] for group in range(term.n_groups)]
    return np.hstack(blocks)


def assert_exact_score(evaluate, point):
    steps = 1e-5 * np.eye(len(point))
    slopes = (evaluate(point + steps).loglik - evaluate(point - steps).loglik) / 2e-5
    np.testing.assert_allclose(evaluate(point[None]).score[0], slopes, rtol=1e-5, atol=1e-5)


@pytest.mark.parametrize("restricted", [False, True])
@pytest.mark.parametrize("name", STRUCTURES)
def test_the_linear_likelihood_is_a_multivariate_normal_density(name, restricted):
    restriction = design_log_det(X) if restricted else None
    objective = GaussianMixed(structure_of(name), NORMAL, WEIGHTS, [Equation(X)], restriction)
    point = point_of(objective)
    z = spherical_design(objective, point)
    variance = np.exp(point[3]) * (z @ z.T + np.diag(WEIGHTS.mean() / WEIGHTS))
    expected = stats.multivariate_normal(X @ point[:3], variance).logpdf(NORMAL)
    if restricted:
        expected -= np.linalg.slogdet(X.T @ linalg.solve(variance, X) / (2 * np.pi))[1] / 2
    assert objective.evaluate(point[None]).loglik[0] == pytest.approx(expected, abs=1e-9)
    assert_exact_score(objective.evaluate, point)


@pytest.mark.parametrize("name", STRUCTURES)
def test_the_laplace_approximation_is_that_of_the_joint_density(name):
    objective = LaplaceMixed(
        structure_of(name), densities.Poisson(), COUNTS, [Equation(X)], WEIGHTS
    )
    point = point_of(objective)
    z = spherical_design(objective, point)

    def mean(u):
        return np.exp(X @ point[:3] + z @ u)

    u = optimize.fsolve(
        lambda u: z.T @ (WEIGHTS * (COUNTS - mean(u))) - u, np.zeros(z.shape[1]), xtol=1e-12
    )
    information = np.eye(len(u)) + z.T * (WEIGHTS * mean(u)) @ z
    joint = WEIGHTS @ stats.poisson.logpmf(COUNTS, mean(u)) - u @ u / 2
    expected = joint - np.linalg.slogdet(information)[1] / 2
    assert objective.evaluate(point[None]).loglik[0] == pytest.approx(expected, abs=1e-7)
    assert_exact_score(objective.evaluate, point)


@pytest.mark.parametrize("tempered", [False, True])
@pytest.mark.parametrize(
    ("density", "y", "n_equations"),
    [
        (densities.Binomial(links.CLOGLOG), np.minimum(COUNTS, 1), 1),
        (densities.NegativeBinomial(links.LOG, 1), COUNTS, 1),
        (densities.Gamma(), np.exp(NORMAL), 1),
        (densities.Beta(), stats.norm.cdf(NORMAL - 1), 1),
        (densities.ZeroInflated(densities.NegativeBinomial(links.LOG, 2)), COUNTS, 2),
    ],
)
def test_each_family_has_an_exact_score(density, y, n_equations, tempered):
    objective = LaplaceMixed(structure_of("crossed"), density, y, [Equation(X)] * n_equations)
    surface = Approximation(objective, None, tempered)
    assert_exact_score(
        lambda at: surface.slope(at, np.zeros(len(at), int), None, True), point_of(objective)
    )


def model_of(family, structure, rows=slice(None), columns=slice(None)):
    equations = [Equation(X[rows][:, columns])]
    if family == "Poisson":
        return LaplaceMixed(structure, densities.Poisson(), COUNTS[rows], equations)
    restriction = design_log_det(equations[0].design) if family == "REML" else None
    return GaussianMixed(structure, NORMAL[rows], WEIGHTS[rows], equations, restriction)


@pytest.mark.parametrize("family", ["ML", "REML", "Poisson"])
def test_counts_are_copies_of_whole_groups(family):
    drawn = [0, 2, 2, 3]
    rows = np.concatenate([np.flatnonzero(group == OUTER) for group in drawn])
    copies = structure_of("nested", rows, 100 * np.arange(4).repeat(24))
    counts = np.bincount(rows, minlength=ROWS)[None].astype(float)
    found = maximise(model_of(family, structure_of("nested")), counts=counts)
    assert found.loglik[0] == pytest.approx(
        maximise(model_of(family, copies, rows)).loglik[0], abs=1e-5
    )


@pytest.mark.parametrize("family", ["ML", "Poisson"])
@pytest.mark.parametrize("name", ["intercept", "crossed"])
def test_a_mask_is_a_smaller_design(family, name):
    masks = np.array([[1, 0, 0], [1, 1, 0], [0, 1, 1]], bool)
    found = maximise(model_of(family, structure_of(name)), columns=masks)
    for at, mask in enumerate(masks):
        alone = maximise(model_of(family, structure_of(name), columns=mask))
        assert (found.loglik[at], found.k[at]) == pytest.approx(
            (alone.loglik[0], alone.k[0]), abs=1e-5
        )
        errors = [
            np.linalg.norm(root, axis=1)
            for root in (found.root[at, :3][mask], alone.root[0, : mask.sum()])
        ]
        np.testing.assert_allclose(*errors, rtol=1e-3)


def test_sparse_products_give_what_dense_ones_do(monkeypatch):
    objective = model_of("Poisson", structure_of("nested and crossed"))
    dense = objective.evaluate(point_of(objective)[None])
    monkeypatch.setattr(coupling, "LARGE", 0)
    monkeypatch.setattr(coupling, "SPARSE", 2)
    for ours, theirs in zip(objective.evaluate(point_of(objective)[None]), dense, strict=True):
        np.testing.assert_allclose(ours, theirs, atol=1e-5)
