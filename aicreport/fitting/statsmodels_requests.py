"""What ``model=``, and statsmodels' family and link objects, ask for."""

from __future__ import annotations

from typing import Any

from statsmodels.genmod.generalized_linear_model import GLM

from .. import families
from ..adapters.statsmodels.building import lineage
from ..adapters.statsmodels.families import FAMILY_CLASSES, LINK_CLASSES, link_of
from ..errors import AicReportError, listing
from ..families import BY_NAME
from ..model.spec import Link
from .requests import FamilyChoice, family_named, link_for, link_named

OF_CLASSES = {
    "WLS": (families.GAUSSIAN, Link.IDENTITY),
    "MixedLM": (families.GAUSSIAN, Link.IDENTITY),
    "GLM": (families.GAUSSIAN, Link.IDENTITY),
    "Logit": (families.BINOMIAL, Link.LOGIT),
    "Probit": (families.BINOMIAL, Link.PROBIT),
    "Poisson": (families.POISSON, Link.LOG),
    "ZeroInflatedPoisson": (families.POISSON, Link.LOG),
    "GeneralizedPoisson": (families.GENERALISED_POISSON, Link.LOG),
    "NegativeBinomial": (families.NEGATIVE_BINOMIAL, Link.LOG),
    "NegativeBinomialP": (families.NEGATIVE_BINOMIAL, Link.LOG),
    "ZeroInflatedNegativeBinomialP": (families.NEGATIVE_BINOMIAL, Link.LOG),
    "BetaModel": (families.BETA, Link.LOGIT),
    "OrderedModel": (families.ORDINAL, Link.PROBIT),
    "MNLogit": (families.MULTINOMIAL, Link.LOGIT),
    "NominalGEE": (families.OTHER, Link.OTHER),
    "OrdinalGEE": (families.OTHER, Link.OTHER),
    "PHReg": (families.COX, Link.LOG_HAZARD),
    "ConditionalLogit": (families.CONDITIONAL_LOGIT, Link.LOGIT),
}


def request_from_objects(
    model: Any, family: Any, link: Any, options: dict[str, Any]
) -> FamilyChoice:
    build = getattr(model, "from_formula", model)
    if build is not None and not callable(build):
        raise AicReportError(
            f"model={model!r} is not a statsmodels class or function. To choose by name, use "
            "family=."
        )
    owner = getattr(build, "__self__", None)
    cls = owner if isinstance(owner, type) else None
    if family is None and cls and "GLM" not in lineage(cls):
        return _of_class(cls, build, link, options)
    if family is None and link is None:
        known = OF_CLASSES["GLM"] if cls else (families.UNKNOWN, Link.UNKNOWN)
        return FamilyChoice(*known, options, cls, build, chosen=False)
    if family is None or isinstance(family, str):
        return _of_name(family or "gaussian", link, options, cls, build)
    family = family() if isinstance(family, type) else family
    if "Family" not in lineage(family.__class__):
        raise AicReportError(f"Unknown family {family!r}. Choose from {listing(BY_NAME, 30)}.")
    if link is not None:
        raise AicReportError("A family object has its own link. Give the family by name instead.")
    record = next(
        (k for k, known in FAMILY_CLASSES.items() if type(family) is known), families.OTHER
    )
    own_link = _link(family.link)
    if build is None and own_link in record.links:
        return FamilyChoice(record, own_link, options)
    if build is None:
        cls, build = GLM, GLM.from_formula
    return FamilyChoice(record, own_link, options | {"family": family}, cls, build)


def _of_name(name: str, link: Any, options: dict[str, Any], cls: Any, build: Any) -> FamilyChoice:
    family = family_named(name)
    chosen = link_for(family, None if link is None else _link(link))
    if build is None or (cls is GLM and family not in FAMILY_CLASSES):
        return FamilyChoice(family, chosen, options)
    if family in FAMILY_CLASSES and (cls is None or "GLM" in lineage(cls)):
        own = {"family": FAMILY_CLASSES[family](LINK_CLASSES[chosen]())}
        return FamilyChoice(family, chosen, options | own, cls, build)
    own_kind = cls and _of_class(cls, build, None, options)
    if not own_kind or (own_kind.family, own_kind.link) != (family, chosen):
        raise AicReportError(f"model= and family={name!r} disagree. Give only one of them.")
    return own_kind


def _of_class(cls: type, build: Any, link: Any, options: dict[str, Any]) -> FamilyChoice:
    kinds = (OF_CLASSES[name] for name in lineage(cls) if name in OF_CLASSES)
    family, own_link = next(kinds, (families.OTHER, Link.OTHER))
    if link is not None:
        own_link = _link(link)
        options["link"] = LINK_CLASSES[own_link]() if isinstance(link, str) else link
    if family is families.NEGATIVE_BINOMIAL:
        variance = options.get("loglike_method", f"nb{options.get('p', 2)}")
        family = {"nb1": families.NBINOM1, "nb2": family}.get(variance, families.OTHER)
    if family is families.GENERALISED_POISSON and options.get("p", 1) != 1:
        family = families.OTHER
    return FamilyChoice(family, own_link, options, cls, build)


def _link(link: Any) -> Link:
    return link_named(link) if isinstance(link, str) else link_of(link).kind
