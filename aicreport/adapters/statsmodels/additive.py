"""GLMGam, with its smooths counted by effective degrees of freedom."""

from __future__ import annotations

from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from ...design.accidents import refuse_misread
from ...design.design import Design
from ...design.newdata import numeric_column
from ...errors import AicReportError, FailedFitError, listing
from ...kernels import Array
from ...model.estimates import Estimates, root_of
from ...model.fit import Fit
from ...model.names import column_named
from ...model.protocols import NewData
from ...model.spec import Form
from ...model.terms import Column
from .exponential import at_coefficients
from .glm import Generalised
from .reading import frame_of, opened, reported_convergence

NO_COEFFICIENT = "a smooth has no single coefficient"


def read(result: Any) -> Fit:
    inner = opened(result)
    if not reported_convergence(inner):
        raise FailedFitError("its penalised iterations did not converge. Raise maxiter.")
    refuse_misread(inner.model)
    reader, beta = Additive(inner.model, {}), np.array(inner.params, dtype=float)
    glm, columns = reader.objective, reader.design.columns
    loglik, parameters = at_coefficients(glm, beta)
    parts = {"effective degrees of freedom": float(np.sum(inner.edf)), reader.extra: glm.n_extra}
    estimates = Estimates(
        columns,
        parameters,
        np.pad(root_of(np.asarray(inner.cov_params())), (0, glm.n_extra)),
        offset=reader.data.mean.offset,
        excluded={column.key: NO_COEFFICIENT for column in columns[inner.model.k_exog_linear :]},
    )
    return Fit(
        loglik=loglik,
        k=sum(parts.values()),
        k_parts={part: count for part, count in parts.items() if count},
        estimates=estimates,
        observations=lambda: reader.observations(parameters),
        **reader.facts(submodels=None, rows=None, residuals=None, statistics=None, structure=None),
    )


class Additive(Generalised):
    identified = True  # its penalty settles any collinear columns

    def prepare(self) -> None:
        super().prepare()
        self.spec, self.kind = replace(self.data.spec, form=Form.ADDITIVE), "generalised additive"

    @cached_property
    def design(self) -> Design:
        return SmoothDesign(self.kept(self.model.exog), self.model)

    def label(self) -> str:
        terms = (column.term.code for column in self.design.columns if not column.is_intercept)
        return " + ".join(dict.fromkeys(terms))


class SmoothDesign(Design):
    """The linear columns, and then each smooth's basis."""

    def __init__(self, matrix: Array, model: Any) -> None:
        super().__init__(matrix, model.data.xnames)
        width, self.smoother = model.k_exog_linear, model.smoother
        spec = getattr(model, "model_spec_linear", getattr(model, "design_info_linear", None))
        self.linear = Design(matrix[:, :width], self.names[:width], spec, frame_of(model))

    @cached_property
    def columns(self) -> list[Column]:
        bases = zip(self.smoother.variable_names, self.smoother.mask, strict=True)
        smooth = self.matrix[:, len(self.linear.names) :]
        return self.linear.columns + [
            replace(column_named(f"s({name})[{at}]"), values=values)
            for name, mask in bases
            for at, values in enumerate(smooth[:, mask].T)
        ]

    def build(self, new: NewData, unused: object = ()) -> Array:
        names = self.smoother.variable_names
        values = np.column_stack([numeric_column(new.frame, name) for name in names])
        try:
            smooth = self.smoother.transform(values)
        except NotImplementedError as error:
            raise AicReportError(
                f"newdata lies outside the knots of its smooths in {listing(names)}. Keep it "
                "within the range of the fitted data."
            ) from error
        return np.column_stack([self.linear.build(new), smooth])
