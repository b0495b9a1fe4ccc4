"""What to try when a test fails, in the options of `fit_models`."""

from __future__ import annotations

from dataclasses import dataclass

from .. import families
from ..model.correlation import TEMPORAL
from ..model.expressions import parse
from ..model.fit import Fit
from ..model.spec import Form, Zeros
from ..model.terms import Role, Term
from ..render.words import joined

WIDER = {
    families.POISSON: "negative_binomial",
    families.truncated.POISSON: "truncated_negative_binomial",
    families.BINOMIAL: "beta_binomial",
    families.NEGATIVE_BINOMIAL: "nbinom1",
    families.NBINOM1: "negative_binomial",
}
HURDLES = {
    families.POISSON: "truncated_poisson",
    families.NEGATIVE_BINOMIAL: "truncated_negative_binomial",
    families.NBINOM1: "truncated_nbinom1",
}
OTHER_SHAPES = {
    **{family: (name,) for family, name in WIDER.items()},
    families.GAMMA: ("inverse_gaussian",),
    families.INVERSE_GAUSSIAN: ("gamma",),
    families.accelerated.EXPONENTIAL: ("weibull", "lognormal"),
    families.accelerated.WEIBULL: ("lognormal", "loglogistic"),
    families.accelerated.LOGNORMAL: ("weibull", "loglogistic"),
    families.accelerated.LOGLOGISTIC: ("weibull", "lognormal"),
}


def _trying(*options: str) -> str:
    return f"Try {', or '.join(filter(None, options))}."


def _as_code(predictor: str) -> str:
    column = parse(predictor).variable
    return f"`{column}`" if column and not column.isidentifier() else predictor


def _family(*names: str) -> str:
    return "family=" + joined((f'"{name}"' for name in names), "or") if names else ""


@dataclass
class Remedies:
    fit: Fit

    @property
    def series(self) -> str:
        if self.fit.spec.form in (Form.SMOOTHING, Form.COMPONENTS):
            return _trying("a trend or seasonal component", "an ARIMA model")
        return _trying("more lags", "seasonal terms")

    @property
    def shape(self) -> str:
        spec, response = self.fit.spec, self.fit.response
        if spec.form is Form.DISTRIBUTION:
            return _trying("other distributions in fit_distributions")
        if spec.categorical:
            return _trying("another link=", "other terms")
        if spec.family is not families.GAUSSIAN or response is None:
            return _trying(_family(*OTHER_SHAPES.get(spec.family, ())) or "another family=")
        values, transform = response.values, "a transformation of the response"
        # No other family has correlated errors, or suits a response that is transformed already.
        gaussian_only = spec.correlation is not None or not parse(response.name).variable
        if spec.form is Form.CURVE or values.min() < 0 or gaussian_only:
            return _trying(transform) + " Look for errors among the extreme rows."
        if (values % 1 == 0).all() and values.min() == 0:
            return _trying(_family("binomial" if values.max() == 1 else "negative_binomial"))
        name = "tweedie" if values.min() == 0 else "beta" if values.max() < 1 else "gamma"
        return _trying(_family(name), transform)

    @property
    def overdispersion(self) -> str:
        spec = self.fit.spec
        if spec.form is Form.DISTRIBUTION:
            return self.shape
        wider = _family(WIDER[spec.family]) if spec.family in WIDER else ""
        ranking = "c_hat= in the ranking" if spec.takes_c_hat else ""
        return _trying(wider, ranking, self._modelled_dispersion())

    @property
    def underdispersion(self) -> str:
        if self.fit.spec.family.takes_c_hat and self.fit.spec.form is not Form.DISTRIBUTION:
            return (
                _trying("fewer terms", _family("ordinal")) + " The standard errors are too large."
            )
        return self.overdispersion

    def _modelled_dispersion(self) -> str:
        modelled = self.fit.spec.family.dispersion
        return self._predictors_in("dispersion", Role.DISPERSION) if modelled else ""

    @property
    def many_zeros(self) -> str:
        spec = self.fit.spec
        if spec.zeros is not Zeros.ORDINARY:
            return _trying(self._predictors_in("zi", Role.ZERO), self._hurdle())
        if not spec.family.takes_zero_part:
            return _trying(self._modelled_dispersion() or "another family=")
        wider = ", if overdispersion does not explain them" if spec.takes_c_hat else ""
        return _trying(f'zi="~ 1"{wider}')

    @property
    def few_zeros(self) -> str:
        response, family = self.fit.response, self.fit.spec.family
        if family in HURDLES and response is not None and response.values.all():
            return _trying(_family(HURDLES[family]))
        return _trying(self._hurdle() or "another family=")

    def _hurdle(self) -> str:
        name = HURDLES.get(self.fit.spec.family)
        return f'a hurdle model, {_family(name)} with zi="~ 1"' if name else ""

    def trend(self, predictor: str) -> str:
        if self.fit.spec.form is Form.CURVE:
            return _trying("another curve")
        if sum(term.variables == {predictor} for term in self._terms(Role.MEAN)) > 1:
            return _trying(f"a more flexible curve in {_as_code(predictor)}")
        if predictor := _as_code(predictor):
            return _trying(f"a curve, such as poly({predictor}, 2) or ns({predictor}, df=3)")
        link = "another link=" if len(self.fit.spec.family.links) > 1 else ""
        return _trying("interactions", "curves in the predictors", link)

    def spread(self, predictor: str) -> str:
        spec, transform = self.fit.spec, "a transformation of the response"
        if spec.form is Form.CURVE:
            return _trying("weights (sigma=)", transform)
        option = f'dispersion="~ {_as_code(predictor) or self._predictors()}"'
        if spec.family.dispersion:
            return _trying(option, transform if spec.family is families.GAUSSIAN else "")
        wider = WIDER.get(spec.family) or OTHER_SHAPES.get(spec.family, [""])[0]
        return _trying(f"{_family(wider)} with {option}" if wider else "another family=")

    def _terms(self, role: Role) -> list[Term]:
        """That of each column of one part, but for its intercept."""
        terms = [column.term for column in self.fit.estimates.columns] if self.fit.estimates else []
        return [term for term in terms if term.equation.role is role and term.factors]

    def _predictors_in(self, option: str, role: Role) -> str:
        return f"{'other ' * bool(self._terms(role))}predictors in {option}="

    def _predictors(self) -> str:
        factors = (factor.name for term in self._terms(Role.MEAN) for factor in term.factors)
        return " + ".join(dict.fromkeys(factors)) or "1"

    def hazards(self, term: Term) -> str:
        stratified = f"strata({term.code})" if all(f.categorical for f in term.factors) else ""
        return _trying(
            stratified, f"an effect of {term.code} for each period", _family("lognormal")
        )

    @property
    def _takes_correlation(self) -> bool:
        spec = self.fit.spec
        return spec.family is families.GAUSSIAN and spec.form in (Form.REGRESSION, Form.MIXED)

    def autocorrelation(self, time: str, group: str) -> str:
        if not self._takes_correlation:
            return _trying(f"a curve in time, such as ns({time or 'time'}, df=4)", "a lagged term")
        given = (f'{key}="{name}"' for key, name in (("time", time), ("group", group)) if name)
        correlation = self.fit.spec.correlation
        if correlation is not None and correlation.pattern in TEMPORAL:
            p, q = correlation.order
            return _trying(f"correlation=cor_arma({', '.join([f'{max(p, 1)}, {q + 1}', *given])})")
        return _trying(f"correlation=cor_ar1({', '.join(given)})", "cor_arma for longer memory")

    def spatial(self, coords: list[str]) -> str:
        listed = ", ".join(f'"{name}"' for name in coords)
        option = f"correlation=cor_spatial([{listed}])" if coords else "correlation=cor_spatial"
        if self._takes_correlation:
            return _trying(option, "predictors that vary in space")
        return _trying("predictors that vary in space", "a random effect of region")
