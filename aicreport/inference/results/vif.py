"""The result of `vif`."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from ...kernels import Array
from ...model.terms import Term
from ...render.table import Table, field_of, labelled
from ...selection.naming import Labelled
from ...selection.notes import fit_notes
from ...selection.table import SelectionTable


@dataclass(eq=False, repr=False)
class VarianceInflation(Labelled):
    """`to_frame` has each term's generalised ``vif``, its ``df``, and the ``adjusted`` VIF.

    The last is vif ** (1 / (2 df)), which is the factor by which a standard error grows.
    """

    parent: SelectionTable  # of the one model
    terms: Sequence[Term]
    vif: Array
    df: Array
    without_interactions: bool = False  # whether the model has some, which were left out
    topic = "vif"

    @property
    def adjusted(self) -> Array:
        return self.vif ** (0.5 / self.df)

    def describe(self) -> Table:
        names = [term.name for term in self.terms]
        legend = "GVIF to the power 1/(2 df), by which collinearity multiplies a standard error"
        fields = {
            "term": labelled("Term", names, self.labels.terms(self.terms, parts=True)),
            "vif": field_of("GVIF", self.vif, legend="generalised variance inflation factor"),
            "df": field_of("df", self.df, "count", legend="number of coefficients"),
            "adjusted": field_of("Adjusted", self.adjusted, legend=legend),
        }
        notes = [str(each) for each in fit_notes(self.parent, self.labels)]
        if self.without_interactions:
            notes.insert(0, "Values are those of the predictors, without their interactions.")
        return Table("Variance inflation factors", fields, len(names), list(fields), notes)
