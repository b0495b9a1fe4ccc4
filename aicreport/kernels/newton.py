"""Newton steps for a batch of generalised linear models that share one design."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from . import Array
from .problem import Problem

MAX_STEPS = 60
# Blocks of this many rows, and of this many cells, stay in the processor's cache.
BLOCK_ROWS = 2048
BLOCK_CELLS = 32768


class Batch(NamedTuple):
    """One entry or row for each model."""

    beta: Array
    deviance: Array
    rank: Array
    inverse: Array  # of the expected information, at unit dispersion
    converged: Array
    diverging: Array  # the likelihood has stopped rising but the coefficients have not


def invert(information: Array, included: Array) -> tuple[Array, Array]:
    """Invert each matrix over its included columns, by sweeping; also give the ranks.

    Columns that are left out, or that earlier ones reproduce, get rows and columns of zeros.
    """
    matrix = information.transpose(1, 2, 0).copy()
    floor = 1e-12 * np.einsum("iib->ib", matrix)
    swept = included.T.copy()
    for column in range(len(matrix)):
        pivot = matrix[column, column]
        swept[column] &= pivot > floor[column]
        inverse = np.divide(1.0, pivot, out=np.zeros_like(pivot), where=swept[column])
        row = matrix[column] * inverse
        matrix -= matrix[column][:, None] * row
        matrix[column], matrix[:, column] = row, row
        matrix[column, column] = -inverse
    return -matrix.transpose(2, 0, 1), swept.sum(0)


def _row_terms(problem: Problem, rows: slice, eta: Array) -> tuple[Array, Array, Array]:
    """Half the unit deviance (up to a constant), the score and the information, unweighted.

    The common cases are spelt out because that is several times as fast. eta is consumed.
    """
    y, case = problem.y[rows], (problem.family.name, problem.link_name)
    if problem.linear:
        residual = np.subtract(y, eta, out=eta)
        return residual * residual / 2, residual, np.broadcast_to(1.0, residual.shape)
    if case == ("Poisson", "log"):
        # Measured from each count, so that huge counts do not drown the differences.
        base = np.maximum(y, 1)
        eta -= np.log(base)
        mu = np.exp(eta)
        mu *= base
        score = y - mu
        eta *= -y
        return np.subtract(eta, score, out=eta), score, mu
    if case == ("binomial", "logit"):
        odds = np.exp(np.clip(eta, -700, 700, out=eta))
        total = odds + 1
        mu = np.divide(odds, total, out=odds)
        information = mu / total
        eta *= y
        loss = np.subtract(np.log(total, out=total), eta, out=total)
        return loss, np.subtract(y, mu, out=mu), information
    mu, slope = problem.link.inverse(eta), problem.link.inverse_deriv(eta)
    low, high = problem.family.bounds
    loss = np.where((mu >= low) & (mu <= high), problem.family.unit_deviance(y, mu) / 2, np.inf)
    ratio = slope / problem.variance(mu)
    return loss, ratio * (y - mu), ratio * slope


def evaluate(problem: Problem, beta: Array, counts: Array | None) -> tuple[Array, Array, Array]:
    """Each model's loss, score and expected information."""
    size, width = beta.shape
    left, right = np.triu_indices(width)
    loss, score, packed = np.zeros(size), np.zeros((size, width)), np.zeros((size, len(left)))
    weights = problem.weights * problem.counts if counts is None else problem.weights
    has_offset = problem.offset.any()
    for start in range(0, len(problem.y), BLOCK_ROWS):
        rows = slice(start, start + BLOCK_ROWS)
        design = np.ascontiguousarray(problem.design[rows].T)
        weighted = design * weights[rows]
        products = weighted[left] * design[right]
        step = BLOCK_CELLS // design.shape[1]
        for first in range(0, size, step):
            models = slice(first, first + step)
            eta = beta[models] @ design
            if has_offset:
                eta += problem.offset[rows]
            terms = _row_terms(problem, rows, eta)
            if counts is not None:
                terms = tuple(term * counts[models, rows] for term in terms)  # type: ignore[assignment]
            loss[models] += terms[0] @ weights[rows]
            score[models] += terms[1] @ weighted.T
            packed[models] += terms[2] @ products.T
    information = np.empty((size, width, width))
    information[:, left, right] = information[:, right, left] = packed
    return loss, score, information


def fit_batch(
    problem: Problem, included: Array, start: Array, safe: Array, counts: Array | None = None
) -> Batch:
    """Maximise each model over its included columns, optionally with its own row counts.

    A step that makes things worse is halved; a start that is out of range retreats to ``safe``.
    """
    size, width = included.shape
    beta, accepted = start.copy(), np.broadcast_to(safe, start.shape).copy()
    loss, gain = np.full(size, np.inf), np.zeros(size)
    inverse, rank = np.zeros((size, width, width)), np.zeros(size, int)
    converged, diverging = np.zeros(size, bool), np.zeros(size, bool)
    reach = np.abs(problem.design).max(0, initial=0)
    nobs = problem.counts.sum()
    active = np.arange(size)
    with np.errstate(all="ignore"):
        for _ in range(MAX_STEPS):
            rows = None if counts is None else counts[active]
            trial, score, information = evaluate(problem, beta[active], rows)
            better = np.isfinite(trial) & (trial <= loss[active] + 1e-11 * np.abs(trial))
            worse, moved = active[~better], active[better]
            beta[worse] = (beta[worse] + accepted[worse]) / 2
            accepted[moved], loss[moved] = beta[moved], trial[better]
            inverse[moved], swept = invert(information[better], included[moved])
            rank[moved] = np.maximum(rank[moved], swept)
            step = np.einsum("bij,bj->bi", inverse[moved], score[better])
            gain[moved] = np.einsum("bi,bi->b", step, score[better]) / 2
            beta[moved] += step
            if problem.linear:
                converged[moved] = True  # the quadratic model is exact
            elif problem.family.has_dispersion:
                converged[moved] = gain[moved] <= 1e-11 * loss[moved] / nobs
            else:
                converged[moved] = gain[moved] < 1e-9
                diverging[moved] = (np.abs(step) @ reach > 1e-2) | (swept < rank[moved])
            active = active[~converged[active]]
            if not len(active):
                break
        deviance = 2 * (loss - gain) + _deviance_constant(problem, counts)
    beta = np.where(converged[:, None], beta, accepted)
    return Batch(beta, deviance, rank, inverse, converged, diverging)


def _deviance_constant(problem: Problem, counts: Array | None) -> Array | float:
    """What `_row_terms` leaves out of the deviance of a logistic model."""
    if (problem.family.name, problem.link_name) != ("binomial", "logit"):
        return 0.0
    omitted = problem.family.unit_deviance(problem.y, np.full(1, 0.5)) - 2 * np.log(2)
    return (problem.counts if counts is None else counts) @ (problem.weights * omitted)
