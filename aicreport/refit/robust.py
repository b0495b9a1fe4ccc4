"""Robust covariances under statsmodels' names, for any model and its submodels."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..errors import UnsupportedModelError
from ..kernels import Array
from ..model.fit import Fit
from ..model.response import codes_of
from .covariance import ClusterJackknife, Covariance, Rescaled, Sandwich

Kept = Array | slice | None  # the rows that carry information; None for all
LEVERAGE_POWERS = {"hc2": 0.5, "hc3": 1.0}
OLD_NAMES = {"nw-panel": "hac-panel", "nw-groupsum": "hac-groupsum", "fixed_scale": "fixed scale"}
MODEL_BASED = ("", "nonrobust", "eim", "scaled", "fixed scale", "naive")
SANDWICHES = ("hc0", "hc1", "hc2", "hc3", "hac", "hac-panel", "hac-groupsum", "cluster")


def robust_covariance(
    options: Mapping[str, Any], counts: Array, keep: Kept, least_squares: bool = False
) -> Covariance | None:
    """HC1 to HC3 are HC0 in statsmodels, except for least squares."""
    kind = str(options.get("cov_type", "nonrobust")).lower()
    kind, given = OLD_NAMES.get(kind, kind), dict(options.get("cov_kwds") or {})
    if kind in ("nonrobust", "eim"):
        return None
    if kind.startswith("cluster") and given.get("groups") is None:
        raise UnsupportedModelError("its clusters are not given. Add cov_kwds={'groups': column}.")
    if kind == "fixed scale":
        return Rescaled(float(given.get("scale", 1.0)))
    if kind in ("cluster-crv3", "cluster-jk"):
        clusters = codes_of(np.ravel(given["groups"]))
        size = clusters.max() + 1
        factor = (size - 1) / size if given.get("use_correction", True) else 1.0
        clusters = clusters if keep is None else clusters[keep]
        return ClusterJackknife(clusters, counts, kind == "cluster-jk", factor)
    if kind not in SANDWICHES:
        raise UnsupportedModelError(f"cov_type={kind!r} is not known. Refit with another.")
    scatter = Scatter(kind, given, counts, keep, least_squares and kind == "hc1")
    return Sandwich(scatter, LEVERAGE_POWERS.get(kind, 0.0) if least_squares else 0.0)


def cox_options(options: Mapping[str, Any], n_rows: int) -> dict[str, Any]:
    """A Cox model's sandwich is R's: of clusters or of single rows, with no correction."""
    kind, given = str(options.get("cov_type", "nonrobust")), options.get("cov_kwds") or {}
    groups = options.get("groups", given.get("groups"))
    if groups is None and kind.lower() == "nonrobust":
        return {}
    if groups is None and kind.lower() == "hc0":
        return {"cov_type": kind, "groups": np.arange(n_rows)}
    if groups is None or kind.lower() not in ("nonrobust", "cluster"):
        raise UnsupportedModelError(
            f"a Cox model takes cov_type='HC0', or 'cluster' with groups, not {kind!r}. Use one."
        )
    keywords = {"groups": groups, "use_correction": given.get("use_correction", False)}
    return {"cov_type": "cluster", "cov_kwds": keywords, "groups": groups}


@dataclass(eq=False)
class Scatter:
    """The middle of a sandwich, by statsmodels' own estimators."""

    kind: str
    given: dict[str, Any]
    counts: Array
    keep: Kept
    small_sample: bool

    def __call__(self, scores: Array) -> Array:
        # Copies of a row are in one cluster, but are otherwise independent.
        scores = scores * (self.counts if self.kind == "cluster" else self.counts**0.5)[:, None]
        if isinstance(self.keep, np.ndarray):
            kept, scores = scores, np.zeros((len(self.keep), scores.shape[1]))
            scores[self.keep] = kept
        return self._of((scores, np.eye(scores.shape[1]))) * self.given.get("scaling_factor", 1)

    def _of(self, arrays: tuple[Array, Array]) -> Array:
        from statsmodels.stats import sandwich_covariance as sandwich

        given = self.given
        if self.kind.startswith("hc"):
            return sandwich.cov_white_simple(arrays, self.small_sample)
        if self.kind == "cluster":
            groups = given["groups"]
            groups = np.asarray(groups) if hasattr(groups, "shape") else np.array(groups).T
            groups = np.squeeze(groups)
            codes = np.column_stack([codes_of(each) for each in np.atleast_2d(groups.T)])
            correct = given.get("use_correction", True)
            if codes.shape[1] == 1:
                return sandwich.cov_cluster(arrays, codes[:, 0], correct)
            return sandwich.cov_cluster_2groups(arrays, codes, use_correction=correct)[0]
        kernel = given.get("weights_func", given.get("kernel", "bartlett"))
        options = {"weights_func": sandwich.kernel_dict.get(kernel, kernel)}
        options |= {key: given[key] for key in ("use_correction",) if key in given}
        if self.kind == "hac":
            options.setdefault("use_correction", False)
            return sandwich.cov_hac_simple(arrays, given["maxlags"], **options)
        if self.kind == "hac-groupsum":
            options.setdefault("use_correction", "cluster")
            return sandwich.cov_nw_groupsum(arrays, given["maxlags"], given["time"], **options)
        return sandwich.cov_nw_panel(arrays, given["maxlags"], self._panels(), **options)

    def _panels(self) -> list[tuple[int, int]]:
        """Each run of rows of one group, or of rising time."""
        marks = np.asarray(self.given.get("groups", self.given.get("time")))
        breaks = marks[1:] != marks[:-1] if "groups" in self.given else marks[1:] < marks[:-1]
        edges = [0, *(np.flatnonzero(breaks) + 1).tolist(), len(marks)]
        return list(zip(edges, edges[1:], strict=False))


def is_robust(fit: Fit) -> bool:
    """Whether its covariance does not assume that its likelihood is the true one."""
    kind = fit.settings.covariance.lower() if fit.settings else ""
    return OLD_NAMES.get(kind, kind) not in MODEL_BASED
