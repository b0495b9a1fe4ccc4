"""Beta regression."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np
import pandas as pd

from ... import families
from ...design.design import Design
from ...kernels import Array
from ...model.response import Extra
from ...model.settings import source_of
from ...regression.data import ModelData, dispersion_submodel
from .families import link_of
from .reader import Reader

PREFIX = "precision-"  # of statsmodels' names


class BetaReader(Reader):
    def prepare(self) -> None:
        self.link, self.precision_link = (
            link_of(self.model.link),
            link_of(self.model.link_precision),
        )
        self.precision = np.asarray(self.model.exog_precision, dtype=float).reshape(
            len(self.model.endog), -1
        )

    def model_data(self) -> ModelData:
        link, dispersion = self.precision_link, None
        if not np.all(self.precision == 1):
            dispersion = dispersion_submodel(families.BETA, self._precision_design(), link.kind)
        given = {"precision_link": link.function}
        return self.described_as(families.BETA, given=given, dispersion=dispersion)

    def _precision_design(self) -> Design:
        names = [n.removeprefix(PREFIX) for n in self.model.exog_names[-self.precision.shape[1] :]]
        if not all(map(str.isdigit, names)):
            return Design(self.precision, names, None, self.design.frame)
        # statsmodels has lost their names, so they are those of the columns with the same values.
        sources = [source_of(self.response, Extra.WEIGHTS, values) for values in self.precision.T]
        known = [
            "Intercept" if np.all(values == 1) else "" if reciprocal else "".join(columns)
            for values, (columns, reciprocal) in zip(self.precision.T, sources, strict=True)
        ]
        names = known if all(known) else [f"x{name}" for name in names]
        return Design(self.precision, names, None, self.design.frame, not all(known))

    def shifts(self) -> dict[str, Array]:
        return {}  # BetaModel accepts an offset, but ignores it

    def other_parameters(self) -> Sequence[Hashable]:
        """A constant precision is the same on any link."""
        name = self.precision_link.name
        return [("precision link", name)] if self.data.dispersion and name != "log" else []

    def arguments(self, held: Sequence[Array]) -> dict[str, Any]:
        arguments = {"link": self.model.link, "link_precision": self.model.link_precision}
        if (part := self.data.dispersion) is None:
            return arguments
        named = pd.DataFrame(self.precision, self.response.rows, part.design.names)
        return arguments | {"exog_precision": self.precision if part.design.anonymous else named}
