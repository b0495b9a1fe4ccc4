"""A fitted model's random effects, labelled by grouping, group and effect."""

from __future__ import annotations

from collections.abc import Hashable
from functools import cached_property

import numpy as np
import pandas as pd

from ..errors import loosely
from ..kernels import Array
from ..model.protocols import NewData
from ..regression.effects import Effects


class GroupEffects:
    def __init__(self, effects: Effects, parameters: Array) -> None:
        self.effects, self.parameters, self.named = effects, parameters, effects.named
        self.groupings: dict[str, list[int]] = {}
        for at, each in enumerate(self.named):
            self.groupings.setdefault(each.block.group, []).append(at)

    def _names(self, group: str) -> list[str]:
        return [name for at in self.groupings[group] for name in self.named[at].design.names]

    def _joint_names(self, group: str) -> list[str]:
        """As statsmodels names them, but with the grouping first where there are several."""
        prefix = f"{group} " if len(self.groupings) > 1 else ""
        columns = [c for at in self.groupings[group] for c in self.named[at].design.columns]
        return [group if column.is_intercept else prefix + column.name for column in columns]

    def covariances(self) -> dict[str, pd.DataFrame]:
        from scipy.linalg import block_diag

        matrices, found = self.effects.reported(self.parameters), {}
        for group, terms in self.groupings.items():
            names = self._names(group)
            found[group] = pd.DataFrame(block_diag(*(matrices[at] for at in terms)), names, names)
        return found

    def joint_covariance(self) -> pd.DataFrame:
        from scipy.linalg import block_diag

        names = [name for group in self.groupings for name in self._joint_names(group)]
        return pd.DataFrame(block_diag(*self.covariances().values()), names, names)

    @cached_property
    def _by_term(self) -> list[Array]:
        """Each term's conditional modes: groups by effects."""
        objective = self.effects.objective
        return objective.structure.by_group(objective.modes(self.parameters))

    def _labels(self, at: int) -> pd.Index:
        """Of each of a term's groups, in the order of their codes."""
        named = self.named[at]
        assert named.groups is not None
        firsts = named.groups.iloc[np.unique(named.term.codes, return_index=True)[1]]
        several = firsts.shape[1] > 1
        return pd.MultiIndex.from_frame(firsts) if several else pd.Index(firsts.iloc[:, 0])

    def _by_grouping(self, by_term: list[Array]) -> dict[str, pd.DataFrame]:
        return {
            group: pd.DataFrame(
                np.hstack([by_term[at] for at in terms]), self._labels(terms[0]), self._names(group)
            )
            for group, terms in self.groupings.items()
        }

    def modes(self) -> dict[str, pd.DataFrame]:
        return self._by_grouping(self._by_term)

    def conditional_sds(self) -> dict[str, pd.DataFrame]:
        matrices = self.effects.objective.conditional_covariances(self.parameters)
        return self._by_grouping([np.sqrt(np.einsum("gii->gi", each)) for each in matrices])

    def modes_by_group(self) -> dict[Hashable, pd.Series]:
        return {
            (group, label) if len(self.groupings) > 1 else label: row
            for group, modes in self.modes().items()
            for label, row in modes.set_axis(self._joint_names(group), axis=1).iterrows()
        }

    def added_to(self, new: NewData) -> Array:
        """What the modes add to the linear predictor of new rows."""
        total = np.zeros(len(new.frame))
        for at, (each, modes) in enumerate(zip(self.named, self._by_term, strict=True)):
            cells = [labels(new.frame) for labels in each.inputs]
            known = self._labels(at).to_frame().itertuples(index=False)
            places = _places(list(map(tuple, known)), list(zip(*cells, strict=True)))
            total += np.where(places >= 0, (each.design.build(new) * modes[places]).sum(1), 0)
        return total


def _places(known: list[tuple[Hashable, ...]], wanted: list[tuple[Hashable, ...]]) -> Array:
    """Where each label is, however it is spaced or capitalised; -1 for a new one."""
    exact = {label: at for at, label in enumerate(known)}
    loose = {tuple(map(loosely, label)): at for at, label in enumerate(known)}
    return np.array(
        [exact.get(label, loose.get(tuple(map(loosely, label)), -1)) for label in wanted], int
    )
