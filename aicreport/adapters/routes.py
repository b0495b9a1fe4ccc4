"""Which adapter reads which class: of a result, or of its ``model`` attribute.

Classes are named by package, so that no library is imported until one of its objects arrives. An
adapter is called with the result, and any data given to `as_fit`, and returns a `Fit`. It may be
a subclass of ``statsmodels.reader.Reader``, which can also fit an unfitted model.
"""

ADAPTERS = {
    "statsmodels.WLS": "statsmodels.linear.Linear",
    "statsmodels.GLS": "statsmodels.linear.Linear",
    "statsmodels.GLM": "statsmodels.glm.Generalised",
    "statsmodels.Logit": "statsmodels.glm.Discrete",
    "statsmodels.Probit": "statsmodels.glm.Discrete",
    "statsmodels.Poisson": "statsmodels.glm.Discrete",
    "statsmodels.NegativeBinomial": "statsmodels.counts.Counts",
    "statsmodels.NegativeBinomialP": "statsmodels.counts.Counts",
    "statsmodels.GeneralizedPoisson": "statsmodels.counts.Counts",
    "statsmodels.GenericZeroInflated": "statsmodels.counts.ZeroInflatedReader",
    "statsmodels.HurdleCountModel": "statsmodels.counts.HurdleReader",
    "statsmodels.TruncatedLFGeneric": "statsmodels.counts.TruncatedReader",
    "statsmodels.MNLogit": "statsmodels.categorical.MultinomialReader",
    "statsmodels.OrderedModel": "statsmodels.categorical.OrderedReader",
    "statsmodels.BetaModel": "statsmodels.beta.BetaReader",
    "statsmodels.ConditionalLogit": "statsmodels.survival.ConditionalLogitReader",
    "statsmodels.PHReg": "statsmodels.survival.CoxReader",
    "statsmodels.MixedLM": "statsmodels.mixed.Mixed",
    "statsmodels.QuantReg": "statsmodels.quantile.QuantileReader",
    "statsmodels.GEE": "statsmodels.gee.EstimatingEquations",
    "statsmodels.GLMGam": "statsmodels.additive.read",
    "statsmodels.GenericLikelihoodModel": "statsmodels.generic.Generic",
    "statsmodels.SARIMAX": "statsmodels.series.arima.Arima",
    "statsmodels.UnobservedComponents": "statsmodels.series.statespace.Components",
    "statsmodels.AutoReg": "statsmodels.series.lagged.read",
    "statsmodels.VAR": "statsmodels.series.vector.read",
    "statsmodels.MarkovSwitching": "statsmodels.series.switching.read",
    "statsmodels.ETSModel": "statsmodels.series.smoothing.read",
    "statsmodels.Factor": "statsmodels.factor.read",
    "lifelines.BaseFitter": "lifelines.read",
    "lmfit.MinimizerResult": "lmfit.read",
    "lmfit.ModelResult": "lmfit.read",
    "scipy.FitResult": "scipy.read",
    "semopy.Model": "semopy.read",
    "sklearn.GaussianMixture": "sklearn.read",
    "sklearn.LinearRegression": "sklearn_linear.read_linear",
    "sklearn.LogisticRegression": "sklearn_linear.read_logistic",
    "sklearn.PoissonRegressor": "sklearn_linear.read_poisson",
    "sklearn.GammaRegressor": "sklearn_linear.read_gamma",
    "stepmix.StepMix": "stepmix.read",
    "arch.ARCHModel": "arch.read",
    "pygam.GAM": "pygam.read",
    "arviz.ELPDData": "arviz.read_loo",
    "arviz_stats.ELPDData": "arviz.read_loo",
    "arviz.InferenceData": "arviz.read",
    "xarray.DataTree": "arviz.read",
    "xarray.DataArray": "arviz.read",
    "numpy.ndarray": "arviz.read",
    "aicreport.Draws": "arviz.read",
}
OWN_LIKELIHOOD = ADAPTERS["statsmodels.GenericLikelihoodModel"]

PENALISED_REGRESSIONS = (
    "Ridge", "RidgeCV", "ElasticNet", "LinearModelCV", "Lars", "LogisticRegressionCV",
)  # fmt: skip
REFUSALS = {
    "statsmodels.GLSAR": "GLSAR conditions on its first rows and does not maximise a likelihood. "
    "Fit ARIMA(y, exog=X, order=(p, 0, 0)) instead.",
    "statsmodels.RLM": "a robust (RLM) fit has no likelihood. Use OLS, or quantile regression "
    "(QuantReg) for a fit that resists outliers.",
    "statsmodels.ExponentialSmoothing": "ExponentialSmoothing gives no comparable likelihood. Fit "
    "the same model with ETSModel.",
    "statsmodels.PenalizedMixin": "a penalised fit does not maximise its likelihood. Refit it "
    "without the penalty.",
    **dict.fromkeys(
        (f"sklearn.{name}" for name in PENALISED_REGRESSIONS),
        "a penalised fit does not maximise its likelihood. Refit it with LinearRegression, or "
        "with LogisticRegression(C=np.inf).",
    ),
    "sklearn.BayesianGaussianMixture": "a variational fit does not maximise its likelihood. Use "
    "GaussianMixture.",
    "sklearn.Pipeline": "a pipeline is not one likelihood. Pass its last step with what that "
    "step was given: ar.as_fit(pipeline[-1], (pipeline[:-1].transform(X), y)).",
}
