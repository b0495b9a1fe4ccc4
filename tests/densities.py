"""Every density, under one name each."""

from aicreport.families.accelerated import LogTime
from aicreport.families.beta import Beta
from aicreport.families.beta_binomial import BetaBinomial
from aicreport.families.binomial import Binomial
from aicreport.families.categories import Cumulative
from aicreport.families.gamma import Gamma
from aicreport.families.gaussian import Gaussian
from aicreport.families.generalised_poisson import GeneralisedPoisson
from aicreport.families.inverse_gaussian import InverseGaussian
from aicreport.families.negative_binomial import NegativeBinomial
from aicreport.families.poisson import Poisson
from aicreport.families.truncated import Truncated
from aicreport.families.tweedie import Tweedie
from aicreport.families.zeros import Hurdle, ZeroInflated

__all__ = [
    "Beta", "BetaBinomial", "Binomial", "Cumulative", "Gamma", "Gaussian", "GeneralisedPoisson",
    "Hurdle", "InverseGaussian", "LogTime", "NegativeBinomial", "Poisson", "Truncated", "Tweedie",
    "ZeroInflated",
]  # fmt: skip
