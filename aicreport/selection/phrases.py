"""Variables, terms and random effects as they read inside a note or a sentence."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from ..model.labels import Labels
from ..model.random import RandomBlock
from ..model.terms import Term
from ..render.words import figure, joined, quoted

MOST_EFFECTS = 30


def named(labels: Labels, column: object) -> str:
    """A column of the data. A name with no label is quoted, as it may not be a word."""
    return labels.given(column) or quoted(column)


def spoken(labels: Labels, code: str) -> str:
    """The same for a formula's code, such as ``np.log(mass)``."""
    text = labels.code(code)
    return text if text != Labels().code(code) or labels.given(code) else quoted(text)


def spoken_term(labels: Labels, term: Term, *, parts: bool = True) -> str:
    text, plain = (each.terms([term], parts=parts)[0] for each in (labels, Labels()))
    given = any(map(labels.given, [term.name, *term.variables]))
    return text if given or text != plain else quoted(text)


def spoken_terms(labels: Labels, terms: Iterable[Term]) -> tuple[str, ...]:
    """Those of one equation, each once and without the intercept."""
    return tuple(dict.fromkeys(spoken_term(labels, t, parts=False) for t in terms if t.factors))


def needed_terms(labels: Labels, needs: Sequence[tuple[Term, Sequence[Term]]]) -> str:
    """As in "x² only with x and z² only with z"."""
    clauses = [
        f"{spoken_term(labels, term)} only with {joined(spoken_term(labels, t) for t in needed)}"
        for term, needed in needs
    ]
    if len(clauses) > 1 and any(needed[1:] for _, needed in needs):
        return f"{'; '.join(clauses[:-1])}; and {clauses[-1]}"
    return joined(clauses, most=len(clauses)) if clauses else ""


def random_effects(blocks: Sequence[RandomBlock], labels: Labels, sizes: bool = False) -> list[str]:
    """A phrase for each kind of effect, as in "a random intercept for nest (27 groups)"."""
    by_grouping: dict[tuple[str, ...], list[RandomBlock]] = {}
    for block in blocks:
        by_grouping.setdefault(block.grouping, []).append(block)
    groups: dict[str, list[str]] = {}
    for grouping, own in by_grouping.items():
        size = f" ({figure(own[0].n_groups)} groups)" if sizes else ""
        text = _grouping(grouping, by_grouping, labels) + size
        groups.setdefault(_effects(own, labels), []).append(text)
    return [f"{effects} for {' and for '.join(each)}" for effects, each in groups.items()]


def _effects(blocks: Sequence[RandomBlock], labels: Labels) -> str:
    columns = [column for block in blocks for column in block.effects]
    names = spoken_terms(labels, (column.term for column in columns))
    slopes = f"slope{'s' if names[1:] else ''} of {joined(names, most=MOST_EFFECTS)}"
    if not names:
        return "a random intercept"
    if not any(column.is_intercept for column in columns):
        return f"{'' if names[1:] else 'a '}random {slopes}"
    linked = [block.correlated for block in blocks]
    how = "an uncorrelated" if not any(linked) else "a partly correlated" if linked[1:] else ""
    return f"{how or 'a correlated'} random intercept and {slopes}"


def _grouping(columns: tuple[str, ...], others: Iterable[tuple[str, ...]], labels: Labels) -> str:
    outer = max((each for each in others if {*each} < {*columns}), key=len, default=())
    inner = [spoken(labels, name) for name in columns if name not in outer]
    text = f"each combination of {joined(inner)}" if inner[1:] else inner[0]
    return f"{text} within {joined(spoken(labels, name) for name in outer)}" if outer else text
