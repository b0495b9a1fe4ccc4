"""Unfitted statsmodels models, from designs that are already built."""

from __future__ import annotations

import inspect
import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import cache
from typing import Any

import pandas as pd
import statsmodels.formula
from statsmodels.base.data import PandasData

from ...design.design import Design
from ...errors import AicReportError
from ...model.pickling import Picklable
from ...quiet import own_filters

OLD = statsmodels.__version__.startswith("0.14")
SPEC = "design_info" if OLD else "model_spec"
# Their from_formula does nothing that we do not.
UNDERSTOOD = ("Model", "PHReg", "OrderedModel", "BetaModel", "_ConditionalModel", "MixedLM", "GEE")
FOR_FROM_FORMULA = ("drop_cols", "dep_data", "smoother")
RANDOM_OPTIONS = ("groups", "re_formula", "vc_formula", "use_sparse")


class FormulaData(Picklable, PandasData):
    """statsmodels would run the formula again when a pickle is loaded, and it may be R's."""


@cache
def lineage(cls: type) -> dict[str, type]:
    """The statsmodels classes that a class is, the nearest first."""
    return {c.__name__: c for c in cls.__mro__ if c.__module__.startswith("statsmodels.")}


def is_understood(cls: type | None, options: Mapping[str, Any]) -> bool:
    """Whether a class can be given our designs, in place of a formula."""
    if cls is None or not options.keys().isdisjoint(FOR_FROM_FORMULA):
        return False
    source = next(base for base in cls.__mro__ if "from_formula" in vars(base))
    known = lineage(cls)
    special = not known.keys().isdisjoint(("OrdinalGEE", "NominalGEE"))
    return source in (known.get(name) for name in UNDERSTOOD) and not special


def as_frame(design: Design) -> pd.DataFrame:
    names = pd.Index(design.names, dtype=object)
    return pd.DataFrame(
        design.matrix, None if design.frame is None else design.frame.index, names, copy=False
    )


def built(
    cls: Any,
    text: str,
    endog: Any,
    design: Design,
    options: dict[str, Any],
    zero: Design | None = None,
) -> Any:
    """The model that ``cls.from_formula`` would give, with any zero part."""
    options = options if zero is None else options | {"exog_infl": as_frame(zero)}
    if unknown := [name for name in options if name not in (_arguments(cls) or options)]:
        raise AicReportError(
            f"{cls.__name__} takes no {unknown[0]}=. Check it against model= and family=."
        )
    with refusing(f"{cls.__name__} cannot be built"):
        exog = as_frame(design) if design.names or "OrderedModel" not in lineage(cls) else None
        model = cls(endog, exog, **options, formula=text, **{SPEC: design.spec})
    model.formula, model.data.frame, model.data.__class__ = text, design.frame, FormulaData
    if zero is not None:
        model.data.zero_spec = zero.spec
    vars(model).pop(SPEC, None)  # some classes keep a second copy, which would not pickle
    if not OLD and statsmodels.formula.options.formula_engine == "formulaic":
        model.model_spec = _as_formulaic(model.data)
    return model


def _as_formulaic(fitted: Any) -> Any:
    """Lets a result predict from patsy's design while statsmodels is set to use formulaic."""
    import formulaic
    import patsy

    class PatsySpec(formulaic.ModelSpec):
        def get_model_matrix(self, data: Any, *args: Any, **options: Any) -> Any:
            matrix = patsy.dmatrix(fitted.model_spec, data, return_type="dataframe")
            return formulaic.ModelMatrix(matrix, spec=self)

    return PatsySpec(formula=[])


@cache
def _arguments(cls: type) -> frozenset[str] | None:
    """statsmodels' classes take any keyword, and ignore it. Of other classes nothing is known."""
    if not cls.__module__.startswith("statsmodels."):
        return None
    unlisted = [
        "hasconst",
        "check_rank",
        *["groups", "offset"] * ("_ConditionalModel" in lineage(cls)),
    ]
    return frozenset({*inspect.signature(cls).parameters, *unlisted} - {"kwargs"})


def mixed_linear(
    cls: Any,
    text: str,
    endog: Any,
    design: Design,
    options: dict[str, Any],
    scope: Mapping[str, Any],
) -> Any:
    """A MixedLM. statsmodels reads its own options for the random effects, in a stand-in."""
    assert design.frame is not None
    random = {name: options.pop(name) for name in RANDOM_OPTIONS if name in options}
    groups = random.get("groups")
    if groups is None:
        raise AicReportError("it has no groups. Add (1 | group) to the formula, or pass groups=.")
    rows = design.frame.reset_index(drop=True).assign(_response=0.0)
    with refusing("its random effects cannot be built"):
        stand_in = cls.from_formula("_response ~ 1", rows, **random, eval_env=environment(scope))
    parts = {name: getattr(stand_in, name) for name in ("groups", "exog_re", "exog_vc")}
    model = built(cls, text, endog, design, options | parts)
    model.data.param_names = [*design.names, *stand_in.data.param_names[1:]]
    for name in ("exog_re_names", "exog_re_names_full", "vcomp_names"):
        if hasattr(stand_in.data, name):
            setattr(model.data, name, getattr(stand_in.data, name))
    return model


def environment(names: Mapping[str, Any]) -> Any:
    """Let statsmodels' formulas see these names, in the form that this version takes."""
    from patsy import EvalEnvironment

    return EvalEnvironment([dict(names)]) if OLD else dict(names)


@contextmanager
def refusing(what: str) -> Iterator[None]:
    """Turn whatever a model's constructor raises into a refusal."""
    try:
        with own_filters():
            # statsmodels only warns of an argument that it ignores, such as weights for OLS.
            warnings.filterwarnings("error", "unknown kwargs|Weights are not supported")
            warnings.filterwarnings("ignore", "The .* link function does not respect")
            yield
    except AicReportError:
        raise
    except Exception as error:  # the class, or a formula, can run any code
        cause = (str(error).strip() or type(error).__name__).splitlines()[0]
        raise AicReportError(
            f"{what} ({cause}). Check the formula against the data, and the options against model=."
        ) from error
