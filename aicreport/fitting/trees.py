"""A phylogeny as users give it, and which of its tips is in each row of the data."""

from __future__ import annotations

import io
from collections import defaultdict
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ..errors import AicReportError, import_extra, listing, loosely
from ..kernels import Array
from ..kernels.correlated.phylogeny import Tree

ROUNDING = 1e-8  # of the greatest depth: what writing a tree or matrix to a file can change
TREE_FORMS = (
    "Give the tree as Newick text, such as Path('tree.nwk').read_text(), or as a data frame of "
    "covariances with the species' names on its rows and columns."
)


class Phylogeny(NamedTuple):
    names: Sequence[str]
    relations: Tree | Array  # or the covariance matrix under Brownian motion

    def tips_of(self, species: Sequence[str]) -> Array:
        """Spaces and underscores are alike, and case matters only where it tells tips apart."""
        exact, loose = defaultdict(list), defaultdict(list)
        for tip, name in enumerate(self.names):
            exact[name].append(tip)
            loose[_plain(name)].append(tip)
        matches = [exact.get(name) or loose.get(_plain(name), []) for name in species]
        if lacking := [name for name, tips in zip(species, matches, strict=True) if not tips]:
            raise AicReportError(
                f"the tree lacks {listing(dict.fromkeys(lacking))}; its tips have names such as "
                f"{self.names[0]!r}. Correct the spelling, or drop those rows."
            )
        if twice := [name for name, tips in zip(species, matches, strict=True) if len(tips) > 1]:
            raise AicReportError(f"the tree has several tips for {listing(twice)}. Keep one each.")
        return np.array([tip for (tip,) in matches])


def _plain(name: str) -> str:
    return loosely(name.replace("_", " "))


def read_phylogeny(tree: Any) -> Phylogeny:
    if isinstance(tree, pd.DataFrame):
        return _from_covariances(tree)
    if not isinstance(tree, str) or "(" not in tree:
        raise AicReportError(TREE_FORMS)
    newick = import_extra("Bio.Phylo.NewickIO", "biopython", "phylo")
    try:
        trees = list(newick.parse(io.StringIO(tree.lstrip("\ufeff").strip())))
    except (newick.NewickError, ValueError) as error:
        raise AicReportError(f"The tree cannot be read ({error}). {TREE_FORMS}") from error
    if len(trees) != 1:
        raise AicReportError(f"The text holds {len(trees)} trees. Give one, as Newick text.")
    return _from_clades(trees[0].root)


def _from_clades(root: Any) -> Phylogeny:
    """Without recursion, which a deep tree would exhaust."""
    names, depths, splits = [], [], []
    pending: list[tuple[Any, float, float | None]] = [(root, 0.0, None)]
    while pending:
        clade, depth, split = pending.pop()
        if split is not None:
            splits.append(split)
        if not clade.clades:
            names.append(clade.name or "")
            depths.append(depth)
        for place, child in reversed(list(enumerate(clade.clades))):
            if child.branch_length is None or not 0 <= child.branch_length < np.inf:
                where = f"to {child.name!r}" if child.name else "inside the tree"
                raise AicReportError(
                    f"A branch {where} has no length, or a negative one. Give every branch a "
                    "length of 0 or more."
                )
            pending.append((child, depth + child.branch_length, depth if place else None))
    return Phylogeny(names, Tree(np.array(depths), np.array(splits)))


def _from_covariances(frame: pd.DataFrame) -> Phylogeny:
    names, across = list(map(str, frame.index)), list(map(str, frame.columns))
    if isinstance(frame.index, pd.RangeIndex) and len(names) == len(across):
        names = across
    if names != across:
        places = {_plain(name): place for place, name in enumerate(across)}
        if sorted(places) != sorted(map(_plain, names)) or len(places) < len(across):
            raise AicReportError(f"The matrix's rows and columns differ in name. {TREE_FORMS}")
        frame = frame.iloc[:, [places[_plain(name)] for name in names]]
    try:
        matrix = frame.to_numpy(float, copy=True)
    except (TypeError, ValueError) as error:
        raise AicReportError(f"The matrix must hold only numbers. {TREE_FORMS}") from error
    if not matrix.size or not np.abs(matrix - matrix.T).max() <= ROUNDING * matrix.max():
        raise AicReportError(f"The matrix must be symmetric, with no missing value. {TREE_FORMS}")
    if not np.all(matrix.diagonal() > 0):
        raise AicReportError(
            "The matrix needs variances on its diagonal. Give covariances, not distances."
        )
    return Phylogeny(names, matrix)
