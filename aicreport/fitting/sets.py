"""A set of formulas, read once and then fitted to any rows of the data."""

from __future__ import annotations

import re
import warnings
from collections import defaultdict
from collections.abc import Hashable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from .. import families
from ..errors import AicReportError, AicReportWarning, FailedFitError, listing, naming
from ..families.base import ResponseKind
from ..families.counts import COUNTS
from ..kernels import Array
from ..model.origin import Grouped, Origin, Standardising, Subgroup
from ..model.response import Extra, codes_of
from ..model.settings import Source
from ..tables import plain_column
from .assembly import regression_for
from .candidates import Candidate, Setting
from .correlation import CorrelationChoice
from .formulas.columns import Columns
from .formulas.formula import Reading, read_formula, spared_columns
from .formulas.inputs import Input, no_column
from .formulas.operators import is_boolean
from .formulas.tokens import Code, Translator
from .requests import FamilyChoice, request_by_name
from .responses import counts_of
from .results import FittedModel
from .rows import ROW_OPTIONS, PerRow, Sample, Sampler, per_row, require_in_range, subgroups
from .together import solve_together

PER_ROW_IN_FIT = ("groups", "time")  # of fit_options, and of their cov_kwds
SOURCES = {
    "weights": Extra.WEIGHTS,
    "var_weights": Extra.WEIGHTS,
    "freq_weights": Extra.FREQUENCIES,
    "groups": Extra.GROUPS,
    "strata": Extra.STRATA,
    "entry": Extra.ENTRY,
}


class Specification(NamedTuple):
    """The arguments of `fit_models`."""

    formulas: Mapping[str, str]
    model: Any
    family: Any
    link: Any
    zi: Any
    dispersion: Any
    correlation: Any
    standardising: Standardising | None
    options: Mapping[str, Any]
    fit_options: Mapping[str, Any]


class FormulaSet:
    """It counts the rows that it was ``given`` and ``left_out``, over all its fits."""

    def __init__(
        self, given: Specification, data: pd.DataFrame, scope: Mapping[str, Any], by: Sequence[str]
    ) -> None:
        self.specification, self.data, self.scope = given, data, scope
        self.given = self.left_out = 0
        self.incomplete: dict[str, None] = {}
        for_rows = {k: v for k, v in given.options.items() if k in ROW_OPTIONS and v is not None}
        self.per_row = {name: per_row(name, value, data) for name, value in for_rows.items()}
        named = {name: value for name, value in for_rows.items() if isinstance(value, str)}
        self.sources = {SOURCES[k]: Source((v,)) for k, v in named.items() if k in SOURCES}
        self.clusters = self._clusters(given.fit_options)
        reserved = {*by, *named.values(), *self.sources.get(Extra.CLUSTERS, Source()).columns}
        self.correlations = _correlations(given, data)
        layouts = {name for choice in self.correlations.values() for name in choice.variables}
        self.candidates = dict(self._read(reserved))
        used = self._variables()
        self._adopt(used)
        used -= spared_columns(candidate.formula for candidate in self.candidates.values())
        used |= layouts
        columns = {column for column in self.data.columns if str(column) in used}
        self.sampler = Sampler(self.data, columns, self.per_row | self.clusters, self._evaluate)

    def fit(self, wanted: Array, subgroup: Subgroup | None = None) -> dict[str, Any]:
        sample = self._informative_sample(wanted)
        self._count(sample.given, sample.left_out, sample.incomplete)
        origin = Origin(
            "",
            sources=self.sources,
            standardising=self.specification.standardising,
            rows_given=sample.given,
            rows_left_out=sample.left_out,
            incomplete=sample.incomplete,
            subgroup=subgroup,
        )
        shared = {name: sample.take(values) for name, values in self.per_row.items()}
        for name, values in shared.items():
            require_in_range(name, values)
        fit_options = self._for_rows(self.specification.fit_options, sample)
        return self._fit_each(Setting(sample.columns, shared, fit_options, origin))

    def fit_groups(self, by: tuple[str, ...], wanted: Array) -> Grouped:
        fits: dict[Hashable, dict[str, Any]] = {}
        for values, rows in subgroups(self.data, by, wanted):
            group = Subgroup(by, values)
            with group.named_in_errors():
                fits[group.key] = self.fit(rows, group)
            wanted = wanted & ~rows
        if not fits:
            raise AicReportError(f"No row has a value of {listing(by)}. Check by= and subset=.")
        self._leave_out(wanted, by)
        return Grouped(fits, by)

    def _informative_sample(self, wanted: Array) -> Sample:
        """Rows with no weight or no trials are no observations, and are not counted as missing."""
        series = wanted
        for name, values in self.per_row.items():
            if name.endswith("weights"):
                wanted = wanted & (np.ravel(values) != 0)
                if not wanted.any():
                    raise AicReportError(f"{name}= is 0 in every row. Check it.")
        sample, empty = self.sampler.sample(wanted, series), np.zeros(len(wanted), bool)
        for codes in {each.formula.response for each in self.candidates.values()}:
            if len(codes) > 1:
                empty[sample.kept] |= ~counts_of(codes, sample.columns).any(1)
        return self.sampler.sample(wanted & ~empty, series) if empty.any() else sample

    def _fit_each(self, setting: Setting) -> dict[str, Any]:
        fits: dict[str, Any] = {}
        regressions, alike = {}, defaultdict(list)
        for name, candidate in self.candidates.items():
            with naming(name):
                if candidate.is_passed_on:
                    from .passthrough import fit_with_statsmodels  # which is slow to import

                    fits[name] = fit_with_statsmodels(candidate, setting)
                else:
                    regressions[name] = regression_for(candidate, setting)
                    alike[candidate.likelihood].append(regressions[name])
        for group in alike.values():
            if not group[0].data.restricted:  # REML's likelihood depends on the design
                solve_together(group)
        for name, regression in regressions.items():
            with naming(name):
                fits[name] = FittedModel(regression)
                self._require_maximum(name, fits[name])
        return {name: fits[name] for name in self.candidates}

    def _require_maximum(self, name: str, fitted: FittedModel) -> None:
        """A global model needs none, as its submodels may be sound."""
        try:
            fitted.require_maximum()
        except FailedFitError as error:
            if len(self.candidates[name].formula.side.terms) < 2:
                raise
            warnings.warn(
                f"Model {name!r} can be searched with dredge, but not used itself: {error}",
                AicReportWarning,
                stacklevel=5,
            )

    def _leave_out(self, rows: Array, cause: Sequence[str]) -> None:
        if rows.any() and (count := int((~self.data[rows].isna().all(axis=1)).sum())):
            self._count(count, count, cause)

    def _count(self, given: int, left_out: int, causes: Sequence[str]) -> None:
        self.given, self.left_out = self.given + given, self.left_out + left_out
        self.incomplete |= dict.fromkeys(causes)

    def _read(self, reserved: set[str]) -> Iterator[tuple[str, Candidate]]:
        given, translator = self.specification, Translator(self.data.columns)
        options = {name: v for name, v in given.options.items() if name not in ROW_OPTIONS}
        kinds, links, zeros, dispersions = (
            by_model_name(option, getattr(given, option), given.formulas)
            for option in ("family", "link", "zi", "dispersion")
        )
        requests: dict[Hashable, FamilyChoice] = {}
        for name, text in given.formulas.items():
            with naming(name):
                if isinstance(given.family, Mapping) and name not in given.family:
                    raise AicReportError("family= gives it no family. Add its name.")
                key = id(kinds[name]), id(links[name])
                if key not in requests:
                    requests[key] = _request(given.model, kinds[name], links[name], options)
                request = requests[key]
                support = (request.family.truncates or request.family).support
                reading = Reading(
                    pairs=support.observed is ResponseKind.SUCCESSES
                    or request.family is families.UNKNOWN,
                    zeros=support is COUNTS and isinstance(kinds[name], str),
                    precision=request.family is families.BETA,
                    inflatable=request.family.takes_zero_part and support is COUNTS,
                    zero=_part("zi", zeros[name]),
                    dispersion=_part("dispersion", dispersions[name]),
                    reserved=reserved,
                )
                formula = read_formula(text, translator, self._is_logical, reading)
                for code in formula.removed:
                    typo = code.expression.variable
                    if typo and code.column is None and typo not in self.scope:
                        raise no_column(typo, self.data.columns)
            yield name, Candidate(formula, request, self.correlations.get(name))

    def _is_logical(self, code: Code) -> bool:
        try:
            values = Input(code, self.data.columns, self.scope).run(self.data)
        except Exception:  # a formula can run any code; the fault is reported when it is fitted
            return False
        if isinstance(values, pd.Series) and values.dtype == object:
            values = plain_column(values.dropna())
        return np.ndim(values) == 1 and is_boolean(values)

    def _variables(self) -> set[str]:
        codes = {code for each in self.candidates.values() for code in each.formula.codes()}
        used = {name for code in codes for name in code.expression.variables}
        for option, value in self.specification.options.items():
            if option.endswith("formula") and value:
                texts = value.values() if isinstance(value, Mapping) else [value]
                used.update(*(re.findall(r"\w+", text) for text in texts))
        return used

    def _adopt(self, used: set[str]) -> None:
        """The caller's own columns of values join the data, and so lose the same rows."""
        for name in sorted(used - set(map(str, self.data.columns))):
            value = self.scope.get(name)
            if isinstance(value, (np.ndarray, pd.Series)) and value.shape == (len(self.data),):
                self.data = self.data.assign(**{name: per_row(name, value, self.data)})

    def _evaluate(self, rows: pd.DataFrame) -> Columns:
        columns = Columns(rows, self.scope, self.specification.standardising)
        for name, candidate in self.candidates.items():
            with naming(name):
                candidate.evaluate(columns)
        return columns

    def _clusters(self, fit_options: Mapping[str, Any]) -> dict[str, PerRow]:
        """Those of a robust covariance, and any times. Two-way clusters have two columns."""
        options, clusters = {**fit_options, **(fit_options.get("cov_kwds") or {})}, {}
        for name in (name for name in PER_ROW_IN_FIT if options.get(name) is not None):
            value = options[name]
            is_several = isinstance(value, list | tuple) and len(value) <= 2 < len(self.data)
            ways = [per_row(name, way, self.data) for way in (value if is_several else [value])]
            frame = pd.concat([pd.DataFrame(way).set_axis(self.data.index) for way in ways], axis=1)
            clusters[f"cov_kwds' {name}"] = frame.iloc[:, 0] if frame.shape[1] == 1 else frame
            if name == "groups" and all(isinstance(column, str) for column in frame.columns):
                self.sources[Extra.CLUSTERS] = Source(tuple(frame.columns))
        return clusters

    def _for_rows(self, options: Mapping[str, Any], sample: Sample) -> dict[str, Any]:
        """With the clusters and times of only the fitted rows."""
        own = dict(options)
        for name, value in options.items():
            if name == "cov_kwds" and value:
                own[name] = self._for_rows(value, sample)
            elif name in PER_ROW_IN_FIT and value is not None:
                values = np.asarray(sample.take(self.clusters[f"cov_kwds' {name}"]))
                several = values.ndim > 1
                own[name] = np.transpose([codes_of(way) for way in values.T]) if several else values
        return own


def _request(model: Any, family: Any, link: Any, options: Mapping[str, Any]) -> FamilyChoice:
    if model is None and all(each is None or isinstance(each, str) for each in (family, link)):
        return request_by_name(family, link, options)
    from .statsmodels_requests import request_from_objects  # which is slow to import

    return request_from_objects(model, family, link, dict(options))


def by_model_name(option: str, value: Any, names: Mapping[str, str]) -> dict[str, Any]:
    if not isinstance(value, Mapping):
        return dict.fromkeys(names, value)
    if others := [name for name in value if name not in names]:
        raise AicReportError(
            f"{option}= names {listing(others)}, but the models are {listing(names, 20)}."
        )
    return {name: value.get(name) for name in names}


def _correlations(given: Specification, data: pd.DataFrame) -> dict[str, CorrelationChoice]:
    """Of the models that have one."""
    choices = by_model_name("correlation", given.correlation, given.formulas)
    chosen = {name: choice for name, choice in choices.items() if choice is not None}
    for name, choice in chosen.items():
        with naming(name):
            if not isinstance(choice, CorrelationChoice):
                raise AicReportError(
                    "correlation= takes what cor_ar1, cor_arma, cor_spatial or cor_phylo returns, "
                    "as in correlation=cor_ar1(time='year', group='site')."
                )
            for column in choice.variables:
                if column not in data.columns:
                    raise no_column(column, data.columns)
    return chosen


def _part(option: str, formula: object) -> str | None:
    if isinstance(formula, bool) and option == "zi":
        return "1" if formula else None
    if formula is not None and not isinstance(formula, str):
        raise AicReportError(f"{option}= takes a formula, such as '~ 1' or '~ x', not {formula!r}.")
    if formula is None or formula.replace("~", "").strip() != "0":
        return formula
    if option == "zi":
        return None
    raise AicReportError(f"{option}= needs an intercept or a term, such as '~ 1'.")
