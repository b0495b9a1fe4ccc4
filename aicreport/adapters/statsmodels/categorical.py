"""Multinomial and ordered responses."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import pandas as pd

from ... import families
from ...kernels import Array
from ...model.response import Response
from ...model.spec import Link
from ...regression.data import ModelData
from .families import ReadLink, link_of_distribution
from .reader import Reader
from .reading import split_levels


class Categorical(Reader):
    """Predicts a probability for each category."""

    name: str
    categories: Sequence[str]

    @cached_property
    def response(self) -> Response:
        return self.response_with(
            self.model.endog, name=self.name, categorical=True, categories=self.categories
        )

    @property
    def codes(self) -> Array:
        return self.response.values.astype(int)

    def endog(self) -> Any:
        levels = pd.Categorical.from_codes(self.codes, self.categories, ordered=True)
        return pd.Series(levels, self.response.rows, name=self.name)


class MultinomialReader(Categorical):
    link = ReadLink.of(Link.LOGIT)

    def prepare(self) -> None:
        given = pd.DataFrame(self.model.data.orig_endog)
        dummies = given if given.shape[1] > 1 else pd.get_dummies(given.iloc[:, 0])
        name, self.categories = split_levels(dummies.columns)
        self.name = name or str(self.model.endog_names)

    def model_data(self) -> ModelData:
        return self.described_as(families.MULTINOMIAL, variant=(("baseline", self.categories[0]),))


class OrderedReader(Categorical):
    def prepare(self) -> None:
        self.link = link_of_distribution(self.model.distr)
        self.name, self.categories = str(self.model.endog_names), list(map(str, self.model.labels))

    def model_data(self) -> ModelData:
        return self.described_as(families.ORDINAL)

    def arguments(self, held: Sequence[Array]) -> dict[str, Any]:
        return super().arguments(held) | {"distr": self.model.distr}
