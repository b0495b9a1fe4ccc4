"""A t-test and a two-proportion test, as model comparisons (Hosmer and Lemeshow 1989).

Does birth weight differ between mothers who smoked and those who did not?
"""

import numpy as np
import statsmodels.formula.api as smf
from scipy import optimize, stats

import aicreport as ar

births = ar.datasets.birthwt()
groups = [weights.to_numpy() for _, weights in births.groupby("smoke")["bwt"]]


def unequal_variances(means):
    """The log-likelihood with these means, and each group's own best variance."""
    deviations = [group - mean for group, mean in zip(groups, means, strict=True)]
    return sum(stats.norm.logpdf(each, 0, np.sqrt(np.mean(each**2))).sum() for each in deviations)


means = [group.mean() for group in groups]
shared = optimize.minimize_scalar(lambda mean: -unequal_variances([mean] * 2), bounds=sorted(means))
models = ar.fit_models({"Same": "bwt ~ 1", "Means differ": "bwt ~ smoke"}, births) | {
    "Variances differ": ar.Fit(loglik=-shared.fun, k=3, nobs=len(births)),
    "Both differ": ar.Fit(loglik=unequal_variances(means), k=4, nobs=len(births)),
}
print(ar.aictab(models), end="\n\n")

formulas = {"Same risk": "low ~ 1", "Risks differ": "low ~ smoke"}
risks = ar.aictab(ar.fit_models(formulas, births, model=smf.logit))
difference = ar.modavg_effect(risks, {"smoke": [1, 0]})
print(risks, difference, ar.results_text(risks, difference), sep="\n\n")
