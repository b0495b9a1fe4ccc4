"""The distributions of a response: a file and a record for each."""

from . import accelerated, beta_binomial, truncated
from .base import Family
from .beta import BETA
from .binomial import BINOMIAL
from .categories import MULTINOMIAL, ORDINAL
from .cox import COX
from .gamma import GAMMA
from .gaussian import GAUSSIAN
from .generalised_poisson import GENERALISED_POISSON
from .inverse_gaussian import INVERSE_GAUSSIAN
from .negative_binomial import NBINOM1, NEGATIVE_BINOMIAL
from .poisson import POISSON
from .tweedie import TWEEDIE

# What family= takes.
BY_NAME = {
    "gaussian": GAUSSIAN,
    "binomial": BINOMIAL,
    "poisson": POISSON,
    "negative_binomial": NEGATIVE_BINOMIAL,
    "nbinom1": NBINOM1,
    "gamma": GAMMA,
    "inverse_gaussian": INVERSE_GAUSSIAN,
    "beta": BETA,
    "tweedie": TWEEDIE,
    "beta_binomial": beta_binomial.BETA_BINOMIAL,
    "truncated_poisson": truncated.POISSON,
    "truncated_negative_binomial": truncated.NEGATIVE_BINOMIAL,
    "truncated_nbinom1": truncated.NBINOM1,
    "ordinal": ORDINAL,
    "multinomial": MULTINOMIAL,
    "cox": COX,
    "weibull": accelerated.WEIBULL,
    "exponential": accelerated.EXPONENTIAL,
    "lognormal": accelerated.LOGNORMAL,
    "loglogistic": accelerated.LOGLOGISTIC,
}

# Only other libraries fit these.
UNKNOWN = Family("", takes_c_hat=True)
OTHER = Family("other")
CONDITIONAL_LOGIT = Family("conditional logit")
ASYMMETRIC_LAPLACE = Family("asymmetric Laplace")

__all__ = ["BY_NAME", "GENERALISED_POISSON", "Family"]
