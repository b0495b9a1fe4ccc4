"""The result of `modavg` and `modavg_shrink`."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from ...kernels import Array
from ...model.fit import Fit
from ...model.labels import Labels, reference_levels
from ...model.notes import Note, Wording
from ...model.spec import Ratio
from ...model.standardised import scalings_of
from ...model.terms import Column, Factor, Role, Term
from ...render.cells import decimals
from ...render.table import Heading, Table, field_of, labelled
from ...render.words import joined, percent, quoted
from ...selection.notes import note
from ...selection.phrases import spoken_term
from ..interactions import margins
from ..standardising import CoefficientScaling
from .averaged import Averaged, ratio_decimals
from .coding import coding_notes, lag_labels
from .equations import headings_of, in_basis, ratio_kind

EXPONENTIATED = "exp(β)"
MOST_NAMED, MOST_MARGINS = 12, 4
SPARE_DIGITS, USUAL_DIGITS = 1, 2


class CoefficientNote(Wording):
    FULL = "A coefficient counts as zero in a model that lacks it."
    EXTENDED = (
        "Its interval is that of the models containing it, extended to zero where the others hold "
        "more than {} of the weight."
    )
    CONDITIONAL = "Each coefficient is averaged over the models containing it."
    AT_MEANS = (
        "Coefficients are those of centred predictors, so intercepts and main effects apply at the "
        "sample means of the others, with each factor at its levels’ shares of the sample."
    )
    RAW = "Beside an interaction, a coefficient applies only at one setting: {}."
    FUNCTIONS = (
        "Some models also contain a function of {}, which changes what the linear coefficient "
        "means."
    )
    LEFT_OUT = "We did not average {}, because {}."
    PER_SD = (
        "Each {} is per {}standard deviation of its predictor, even if that has only two values{}."
    )
    BASELINE = "An exponentiated intercept is a baseline, not a ratio."
    BASIS = "The coefficients of a basis describe a curve together, and none is a ratio."


@dataclass(eq=False, repr=False, kw_only=True)
class AveragedCoefficients(Averaged):
    """`to_frame` has ``estimate``, ``se``, ``lower`` and ``upper``.

    ``columns=`` can add the summed ``weight`` of the models containing each, and ``n_models``.
    """

    full: bool
    columns: Sequence[Column]
    n_models: Array
    weight: Array  # of the models containing each
    left_out: Mapping[Column, str]  # why, in words that follow "because"
    conditional: Sequence[Column]  # part of an interaction in some model
    at_means: bool  # whether the coefficients are those of centred predictors
    beside_functions: Sequence[Term]  # whose square or log only some models also have
    scaling: CoefficientScaling | None
    ratio: Ratio | None  # of the main equation, if they are exponentiated
    topic = "coefficients"

    @property
    def are_ratios(self) -> bool:
        return self.ratio is not None

    @property
    def fits(self) -> Sequence[Fit]:
        """Examples of every kind of model that is averaged."""
        return self.parent.ranking.models.examples(self.parent.positions)

    @property
    def example(self) -> Fit:
        return self.parent.ranking.models.examples(self.parent.positions[:1])[0]

    @property
    def labels(self) -> Labels:
        given = super().labels
        return lag_labels(self.columns, given) | given if self.example.spec.serial else given

    @property
    def every_column(self) -> list[Column]:
        """Those of the models, averaged or not."""
        return self.parent.ranking.models.holdings(self.parent.positions).columns

    @cached_property
    def digits(self) -> int:
        if not self.ratio:
            return coefficient_decimals(self.values.se)
        slopes = [not column.is_intercept for column in self.columns]
        return ratio_decimals(self.values.lower[slopes], self.values.upper[slopes])

    @cached_property
    def row_digits(self) -> list[int] | None:
        if not self.ratio:
            return decimals_by_row(self.values.se)
        limits = zip(self.values.lower[:, None], self.values.upper[:, None], strict=True)
        own = [
            USUAL_DIGITS if column.is_intercept else ratio_decimals(*each)
            for column, each in zip(self.columns, limits, strict=True)
        ]
        return _if_far_apart(own)

    @property
    def kinds(self) -> list[Ratio | None]:
        """What each row is, where they are exponentiated."""
        spec = self.example.spec
        return [self.ratio and ratio_kind(column, self.ratio, spec) for column in self.columns]

    @property
    def measure(self) -> str:
        """What all the rows but the intercepts are, in the singular."""
        if not self.ratio:
            return "Standardised coefficient" if self.scaling else "Coefficient"
        kinds = {
            k for k, column in zip(self.kinds, self.columns, strict=True) if not column.is_intercept
        }
        only = kinds.pop() if len(kinds) == 1 else None
        return only.value if only else "Exponentiated coefficient"

    @property
    def average_name(self) -> str:
        """Nothing for the coefficients of one model."""
        if len(self.parent) == 1:
            return ""
        return "full average" if self.full else "conditional average"

    def headings(self) -> dict[int, str]:
        """Each equation's, with its kind of ratio where those differ."""
        found = headings_of(self.columns, self.labels)
        if len(set(filter(None, self.kinds))) > 1:
            for first, end in zip(list(found), [*list(found)[1:], len(self)], strict=True):
                if kind := next(filter(None, self.kinds[first:end]), None):
                    # The heading may name the scale of its coefficients, which ratios have left.
                    if self.columns[first].term.equation.role is Role.DISPERSION:
                        subject = self.columns[first].term.equation.subject
                        found[first] = f"Dispersion part (ratios of\u00a0{subject})"
                    else:
                        found[first] += f" ({kind.value.lower()}s)"
        return found

    def describe(self) -> Table:
        names, measure = [column.name for column in self.columns], self.measure
        mixed = self.ratio and not any(measure == ratio.value for ratio in Ratio)
        fields = {"coefficient": labelled("Term", names, self.labels.columns(self.columns))}
        fields |= self.estimate_fields(
            EXPONENTIATED if mixed else measure if self.ratio else "Estimate"
        )
        if mixed and any(map(in_basis, self.columns)):
            kinds = [kind.value.lower() if kind else "" for kind in self.kinds]
            fields["measure"] = field_of("Measure", kinds, "text")
        legend = "summed weight of the models containing the term"
        fields["weight"] = field_of("Weight", self.weight, "weight", legend=legend)
        average = self.average_name
        shown = [key for key in fields if average or key != "weight"]
        fields["n_models"] = field_of(
            "Models", self.n_models, "count", legend="number containing it"
        )
        return Table(
            f"Model-averaged {measure.lower()}s ({average})" if average else f"{measure}s",
            fields,
            len(self),
            shown,
            self.all_notes(),
            headings=[Heading(row, text) for row, text in self.headings().items()],
            general_title="Model-averaged coefficients" if average else "Coefficients",
        )

    def own_notes(self) -> Iterator[Note]:
        if len(self.parent) > 1:
            yield note(CoefficientNote.FULL if self.full else CoefficientNote.CONDITIONAL)
        if (
            self.full
            and self.intervals.method == "mata"
            and self.weight.min() < 1 - self.intervals.tail
        ):
            yield note(CoefficientNote.EXTENDED, percent(self.intervals.tail))
        if scaling := self.scaling:
            yield note(
                CoefficientNote.PER_SD,
                "ratio" if self.ratio else "coefficient",
                "partial " * scaling.partial,
                ", and is in standard deviations of the response" * scaling.by_response,
            )
        yield from coding_notes(self.fits, self.every_column, self.columns, self.labels)
        if self.ratio and any(column.is_intercept for column in self.columns):
            yield note(CoefficientNote.BASELINE)
        if self.ratio and any(map(in_basis, self.columns)):
            yield note(CoefficientNote.BASIS)
        yield from self.meaning_notes()
        yield from self.omission_notes()

    def meaning_notes(self) -> Iterator[Note]:
        """What the averages are of."""
        if self.at_means:
            yield note(CoefficientNote.AT_MEANS)
        elif self.conditional:
            yield note(CoefficientNote.RAW, "; ".join(self._where_margins_apply()))

    def _where_margins_apply(self) -> list[str]:
        every, labels = self.every_column, self.labels
        partners, references = margins(every), reference_levels(every)
        centred = scalings_of(self.fits)

        def setting(factor: Factor) -> str:
            name = labels.factor(factor)
            if factor.key in centred:
                return f"at the mean of {name}"
            if factor in references:
                level = labels.level(factor.variable or factor.name, references[factor])
                return f"at {name} = {level}"
            return (
                f"at the baseline of the coding of {name}"
                if factor.categorical
                else f"at {name} = 0"
            )

        terms = list({column.term.key: column.term for column in self.conditional}.values())
        clauses = [
            f"that of {spoken_term(labels, term)} {joined(map(setting, partners[term.key]))}"
            for term in terms[:MOST_MARGINS]
        ]
        return clauses + ["and so on"] * (len(terms) > MOST_MARGINS)

    def omission_notes(self) -> Iterator[Note]:
        """What is missing from the averages, or is not what it seems."""
        if self.beside_functions:
            yield note(CoefficientNote.FUNCTIONS, self._listed(self.beside_functions))
        for reason in dict.fromkeys(self.left_out.values()):
            terms = [column.term for column, why in self.left_out.items() if why == reason]
            names = self._listed(terms)
            if {term.key for term in terms} & {column.term.key for column in self.columns}:
                own = [column for column, why in self.left_out.items() if why == reason]
                names = joined(map(quoted, self.labels.columns(own, parts=True)), most=MOST_NAMED)
            yield note(CoefficientNote.LEFT_OUT, names, reason)

    def _listed(self, terms: Sequence[Term]) -> str:
        return joined(dict.fromkeys(spoken_term(self.labels, t) for t in terms), most=MOST_NAMED)


def coefficient_decimals(errors: Array) -> int:
    """Two figures of the smallest standard error, or one if that is very small."""
    return max(min(decimals(errors, 2), 3), decimals(errors, 1))


def decimals_by_row(errors: Array) -> list[int] | None:
    """Each coefficient's own, if one precision would give some of them meaningless digits."""
    return _if_far_apart([coefficient_decimals(each) for each in errors])


def _if_far_apart(digits: list[int]) -> list[int] | None:
    return digits if max(digits, default=0) - min(digits, default=0) > SPARE_DIGITS else None
