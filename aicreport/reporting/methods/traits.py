"""What the methods must say of one fit. Each is empty where there is nothing to say."""

from __future__ import annotations

from ... import families
from ...averaging.results.equations import zero_link
from ...averaging.results.quantity import link_name, shifts_of
from ...model.estimates import Estimates
from ...model.fit import Fit
from ...model.labels import Labels
from ...model.response import Extra
from ...model.settings import Settings, Source
from ...model.spec import Form, Likelihood, Link, Spec, Zeros
from ...model.terms import Role, Term
from ...render.words import joined, short
from ...selection.phrases import named, random_effects, spoken_terms

# The models that are described from their Spec. Any other goes by its adapter's name for it.
FORMS = (Form.REGRESSION, Form.MIXED, Form.ADDITIVE, Form.GEE)
UNLINKED = (Link.UNKNOWN, Link.OTHER, Link.LOG_HAZARD, Link.LOG_TIME)
NAMED = (Extra.FREQUENCIES, Extra.WEIGHTS, Extra.STRATA, Extra.ENTRY, Extra.SETS)


def _is_generalised(spec: Spec) -> bool:
    plain = (spec.family, spec.link) == (families.GAUSSIAN, Link.IDENTITY)
    return (
        spec.family.density is not None
        and spec.family is not families.MULTINOMIAL
        and spec.form in FORMS
        and spec.link not in UNLINKED
        and not plain
    )


def kind_of(fit: Fit) -> str:
    """The words before "model"."""
    spec = fit.spec
    if not _is_generalised(spec) or spec.form is Form.GEE:
        return fit.kind
    return f"{distribution_of(fit)} {spec.form.value}"


def distribution_of(fit: Fit) -> str:
    spec = fit.spec
    if spec.zeros is Zeros.HURDLE:
        return f"{spec.family.name} hurdle"
    zeros = "zero-truncated" if spec.zeros is Zeros.TRUNCATED else spec.zeros.value
    return f"{zeros} {spec.family.name}".strip()


def _estimates(fit: Fit) -> Estimates | None:
    return None if fit.spec.likelihood is Likelihood.PENALISED else fit.estimates


def link_and_offset(fit: Fit, labels: Labels) -> tuple[str, ...]:
    link, offset = link_name(fit.spec.link) if _is_generalised(fit.spec) else "", ""
    if link and fit.spec.family is families.ORDINAL:
        link = f"cumulative {link}"
    if (estimates := _estimates(fit)) and estimates.offset is not None:
        offset = " + ".join(labels.code(shift.code) for shift in shifts_of(fit)) or "a known term"
    return (link, offset) if link or offset else ()


def terms_of(fit: Fit, role: Role) -> list[Term]:
    columns = estimates.columns if (estimates := _estimates(fit)) else ()
    return [column.term for column in columns if column.term.equation.role is role]


def fixed_terms(fit: Fit, labels: Labels) -> tuple[str, ...]:
    """Those of the mean, with "no intercept" where one is left out."""
    terms = terms_of(fit, Role.MEAN) or terms_of(fit, Role.CATEGORY)
    through_zero = terms and all(term.factors for term in terms) and not fit.spec.implicit_intercept
    return (*spoken_terms(labels, terms), *["no intercept"] * bool(through_zero))


def zero_part(fit: Fit, labels: Labels) -> tuple[tuple[str, ...], str, bool] | None:
    """Its terms, its link, and whether zeros also come from the other part."""
    if fit.spec.zeros is not Zeros.INFLATED and not terms_of(fit, Role.ZERO):
        return None
    shared = fit.spec.zeros is Zeros.INFLATED and 0 not in fit.spec.family.support.excluded
    return spoken_terms(labels, terms_of(fit, Role.ZERO)), zero_link(fit.spec), shared


def dispersion_part(fit: Fit, labels: Labels) -> tuple[str, str, tuple[str, ...]] | None:
    """What is modelled, its link and its terms, unless it is constant."""
    terms = [term for term in terms_of(fit, Role.DISPERSION) if term.factors]
    if not terms:
        return None
    return terms[0].equation.subject, _settings(fit).dispersion_link, spoken_terms(labels, terms)


def shape_part(fit: Fit, labels: Labels) -> tuple[str, tuple[str, ...]] | None:
    terms = [term for term in terms_of(fit, Role.SHAPE) if term.factors]
    parts = joined(dict.fromkeys(labels.part(term.equation) for term in terms))
    return (parts, spoken_terms(labels, terms)) if terms and fit.spec.form in FORMS else None


def _settings(fit: Fit) -> Settings:
    """A fit from outside may know that it has weights or strata, but not their columns."""
    extras = fit.response.extras if fit.response else {}
    return fit.settings or Settings(dict.fromkeys(extras, Source()))


def source(fit: Fit, extra: Extra, labels: Labels) -> str:
    """The columns that hold a fit's weights or the like, where they are known."""
    columns, reciprocal = _settings(fit).sources.get(extra, Source())
    return "the reciprocal of " * reciprocal + joined(named(labels, name) for name in columns)


def covariance(fit: Fit, labels: Labels) -> tuple[str, str] | None:
    """The kind of a robust covariance, and any clusters."""
    kind = _settings(fit).covariance
    return (
        (kind, source(fit, Extra.CLUSTERS, labels))
        if kind and fit.spec.form is not Form.GEE
        else None
    )


def working_correlation(fit: Fit, labels: Labels) -> tuple[str, str, int, str] | None:
    """Its structure, its clusters and their number, and the kind of standard error."""
    settings = _settings(fit)
    if not settings.working_correlation or fit.response is None:
        return None
    size = int(fit.response.extras[Extra.GROUPS].max()) + 1
    return (
        settings.working_correlation,
        source(fit, Extra.GROUPS, labels),
        size,
        settings.covariance,
    )


def hurdle(fit: Fit, labels: Labels) -> str:
    return _settings(fit).hurdle


def fixed_parameters(fit: Fit, labels: Labels) -> tuple[tuple[str, str], ...]:
    return tuple((name, short(value)) for name, value in _settings(fit).fixed.items())


def extras(fit: Fit, labels: Labels) -> tuple[tuple[str, str], ...]:
    """Weights, strata and the like, each with its column where that is known."""
    held = _settings(fit).sources
    return tuple((extra.name, source(fit, extra, labels)) for extra in NAMED if extra in held)


def random_part(fit: Fit, labels: Labels) -> tuple[str, ...]:
    return tuple(random_effects(fit.random.blocks, labels, sizes=True)) if fit.random else ()
