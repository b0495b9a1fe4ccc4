"""What is made of one model's predictions before the models are averaged."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ..kernels import Array
from ..kernels.links import IDENTITY, LinkFunction
from ..model.protocols import Prediction


@dataclass(frozen=True, eq=False)
class Combination:
    """Steps that are taken in the order of the attributes, each with the chain rule.

    A row may give several predictions, one for each category or time. Each is treated alike.
    What the model's design does not identify comes out as NaN.

    Attributes
    ----------
    pools
        Means by rows, for a predictor that has not pooled its own rows.
    undone
        The transformation of the response, to be undone.
    logged
        Whether logarithms are taken.
    weights
        Quantities by rows, or by means: each quantity is a weighted sum. It may be sparse.
    straight
        Whether the predictions are linear in the designs, as they are on the link scale.
    """

    pools: Array | None = None
    undone: LinkFunction = IDENTITY
    logged: bool = False
    weights: Array | None = None
    straight: bool = False

    @property
    def linear(self) -> bool:
        return self.undone is IDENTITY and not self.logged

    def of(self, prediction: Prediction) -> Prediction:
        unidentified = self._unidentified(prediction)
        if self.pools is not None and not prediction.pooled:
            prediction = _summed(prediction, self.pools)
        with np.errstate(all="ignore"):
            if self.undone is not IDENTITY:
                value = prediction.estimate
                slope = self.undone.inverse_deriv(value)
                prediction = _mapped(prediction, self.undone.inverse(value), slope)
            if self.logged:
                value = prediction.estimate
                prediction = _mapped(prediction, np.log(value), 1 / value)
        if self.weights is not None:
            prediction = _summed(prediction, self.weights)
        if unidentified is None:
            return prediction
        lost = np.repeat(unidentified, prediction.estimate.shape[1] // len(unidentified))
        return prediction._replace(estimate=np.where(lost, np.nan, prediction.estimate))

    def _unidentified(self, prediction: Prediction) -> Array | None:
        if (aliasing := prediction.aliasing) is None:
            return None
        if self.straight and self.linear and self.weights is not None:
            return aliasing.unidentified(self.weights)  # a difference can be known without its ends
        lost = aliasing.unidentified()
        for weights in (None if prediction.pooled else self.pools, self.weights):
            lost = lost if weights is None else abs(weights) @ lost.astype(float) > 0
        return lost


def _mapped(prediction: Prediction, value: Array, slope: Array) -> Prediction:
    gradient = None if prediction.gradient is None else prediction.gradient * slope[..., None]
    variance = prediction.variance * slope**2
    return prediction._replace(estimate=value, gradient=gradient, variance=variance)


def _summed(prediction: Prediction, weights: Array) -> Prediction:
    """A variance beyond the parameters' is left out, as its covariances are not known."""

    def summed(values: Array) -> Array:
        models, rows, rest = len(values), weights.shape[1], values.shape[2:]
        sums = weights @ values.reshape(models, rows, -1).swapaxes(0, 1).reshape(rows, -1)
        width = values.shape[1] // rows * len(sums)
        return sums.reshape(len(sums), models, -1).swapaxes(0, 1).reshape(models, width, *rest)

    gradient = prediction.gradient
    return Prediction(summed(prediction.estimate), None if gradient is None else summed(gradient))
