"""What a report holds, in order: headings, prose, tables and figures."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import count
from typing import Any, ClassVar, TypeAlias, TypeGuard

import numpy as np

from ..averaging.results.marginal import Slopes
from ..averaging.results.predictions import AveragedPredictions
from ..errors import AicReportError, loosely
from ..model.labels import LabelsLike
from ..render.engine import Folder
from ..render.layout import Layout, Options
from ..render.panels import Panels
from ..render.result import Result
from ..render.words import counted, joined, quoted
from ..selection.naming import ModelNames
from ..selection.phrases import named
from .contents import Content, GivenTable, SectionHeading, contents_of
from .figures import Figure, GivenFigure, figures_of
from .findings.predictions import curve_axis, lines_of
from .parts import as_results, parts_of, table_of
from .prose import as_text, findings, methods_of_all, responses_of
from .text import Text

LONGEST_TABLE = 60  # rows, unless a result's own style says otherwise
TOP_MODELS, FEWEST_MODELS = 20, 5  # of a longer table, and of each of its panels
CURVE_POINTS = 5
NAMED_MODELS = 3  # in a caption that has nothing else to tell it from another


@dataclass
class Prose:
    """With the numbers of the table and figures that it ends by pointing to."""

    text: Text
    table: int | None = None
    figures: Sequence[int] = ()
    kind: ClassVar[str] = "prose"

    def pointer(self, table: str = "Table\u00a0{}", figure: str = "Figure\u00a0{}") -> str:
        if self.table is None:
            return ""
        return f"See {joined([table.format(self.table), *map(figure.format, self.figures)])}."

    def pointing(self) -> Text:
        *first, last = self.text.paragraphs or [""]
        return replace(self.text, paragraphs=[*first, f"{last} {self.pointer()}".strip()])


@dataclass
class NumberedTable:
    number: int
    layout: Layout
    ranks: bool = False  # whether its result rests on a ranking of several models
    kind: ClassVar[str] = "table"

    def numbered(self) -> Layout:
        return replace(self.layout, caption=f"Table {self.number}. {self.layout.caption}".strip())

    def bare(self) -> Layout:
        return replace(self.layout, caption="", label="")


@dataclass
class NumberedFigure:
    number: int
    figure: Figure | GivenFigure
    kind: ClassVar[str] = "figure"

    @property
    def caption(self) -> str:
        return self.figure.caption


Block: TypeAlias = SectionHeading | Prose | NumberedTable | NumberedFigure


def outline(
    items: Sequence[Any], labels: LabelsLike | None, figures: bool, templates: Folder
) -> list[Block]:
    entries = _entries(items, labels)
    results = [entry for entry in entries if _is_analysis(entry)]
    texts = (as_text(paragraphs, None, templates) for paragraphs in findings(results))
    layouts = iter(_layouts(results, templates))
    if results and not any(isinstance(item, Text) and item.is_methods for item in items):
        entries = _with_methods(entries, methods_of_all(results, None, templates))
    tables, drawn = count(1), count(1)
    blocks: list[Block] = []
    for entry in entries:
        if isinstance(entry, SectionHeading):
            blocks.append(entry)
        elif isinstance(entry, Text):
            blocks.append(Prose(entry))
        elif isinstance(entry, GivenFigure):
            blocks += [NumberedFigure(next(drawn), entry)] if figures else []
        elif isinstance(entry, GivenTable):
            blocks.append(NumberedTable(next(tables), entry.layout(templates=templates)))
        else:
            table = NumberedTable(
                next(tables), next(layouts), len(table_of(parts_of(entry)[0][1]) or ()) > 1
            )
            plots = (
                [NumberedFigure(next(drawn), plot) for plot in figures_of(entry)] if figures else []
            )
            blocks += [
                Prose(next(texts), table.number, [plot.number for plot in plots]),
                table,
                *plots,
            ]
    return blocks


def without_figures(blocks: Sequence[Block]) -> list[Block]:
    kept = (block for block in blocks if not isinstance(block, NumberedFigure))
    return [replace(block, figures=()) if isinstance(block, Prose) else block for block in kept]


def _is_analysis(entry: Content | Result) -> TypeGuard[Result]:
    return isinstance(entry, Result) and not isinstance(entry, GivenTable)


def _entries(items: Sequence[Any], labels: LabelsLike | None) -> list[Content | Result]:
    """The user's own contents, and in place of anything else the results that it brings."""
    contents = [contents_of(item) for item in items]
    entries: list[Content | Result] = []
    seen: set[int] = set()
    for item, own in zip(items, contents, strict=True):
        results = [] if own is not None else as_results([item])
        fresh = [result for result in results if id(result) not in seen]
        seen.update(map(id, fresh))
        entries += own if own is not None else fresh
    if not entries:
        raise AicReportError("There is nothing to describe. Pass a table, and any other results.")
    options: Options = {} if labels is None else {"labels": labels}
    return [entry.with_options(options) if _is_analysis(entry) else entry for entry in entries]


def _with_methods(entries: list[Content | Result], methods: Text) -> list[Content | Result]:
    """The methods go before the results, under any headings that the user has not given."""
    first = next(at for at, entry in enumerate(entries) if _is_analysis(entry))
    headings = {at: e for at, e in enumerate(entries[:first]) if isinstance(e, SectionHeading)}
    sections = [
        at for at, heading in headings.items() if loosely(heading.text).startswith("result")
    ]
    place = sections[0] if sections else first
    while not sections and place - 1 in headings and not _names_methods(headings[place - 1]):
        place -= 1
    has_methods = any(_names_methods(heading) for at, heading in headings.items() if at < place)
    has_results = bool(sections) or (place in headings and headings[place].level == 1)
    before = [] if has_methods else [SectionHeading(1, "Methods")]
    after = [] if has_results else [SectionHeading(1, "Results")]
    return [*entries[:place], *before, methods, *after, *entries[place:]]


def _names_methods(heading: SectionHeading) -> bool:
    return "method" in loosely(heading.text)


def _layouts(results: Sequence[Result], templates: Folder) -> list[Layout]:
    """With captions that tell the tables apart."""
    layouts = [_layout(result, templates) for result in results]
    captions = [layout.caption.rstrip(".") for layout in layouts]
    is_ours = [not result.options.get("caption") for result in results]
    for at, response in enumerate(responses_of(results)):
        if is_ours[at] and response not in captions[at]:
            captions[at] += f" for {response}"
        if is_ours[at] and (axes := _axes(results[at])) and axes not in captions[at]:
            captions[at] += f", by {axes}"
    for detail in (_models, _size):
        details = [detail(result) for result in results]
        ways = Counter(caption for caption, _ in set(zip(captions, details, strict=True)))
        captions = [
            f"{caption}, {own}" if ours and own and ways[caption] > 1 else caption
            for caption, own, ours in zip(captions, details, is_ours, strict=True)
        ]
    return [replace(each, caption=f"{text}.") for each, text in zip(layouts, captions, strict=True)]


def _axes(result: Result) -> str:
    first = parts_of(result)[0][1]
    if not isinstance(first, AveragedPredictions) or first.forecast or isinstance(first, Slopes):
        return ""
    varied = [name for name in first.axes if first.axes[name].nunique() > 1]
    return joined(named(first.labels, name) for name in varied) if len(varied) <= 3 else ""


def _models(result: Result) -> str:
    table = table_of(parts_of(result)[0][1])
    if table is None:
        return ""
    if table.ranking.models.searched:
        (whole,) = table.ranking.models.examples()
        return f"among submodels of {quoted(table.labels.formula(whole.label))}"
    names = ModelNames.of(table).at(table.positions[: NAMED_MODELS + 1])
    others = [""] * (len(table) - len(names))
    return f"for {joined([*map(quoted, names), *others], most=NAMED_MODELS + 1)}"


def _size(result: Result) -> str:
    table = table_of(parts_of(result)[0][1])
    return "" if table is None else f"with {counted(len(table), 'model')}"


def _layout(result: Result, templates: Folder) -> Layout:
    options = result.options | {"templates": result.options.get("templates", templates)}
    parts = [part for _, part in parts_of(result)]
    if "top" not in options and not any("top" in part.options for part in parts):
        result = result.map(_thinned) if isinstance(result, Panels) else _thinned(result)
        tables = [part.describe() for _, part in parts_of(result)]
        cuttable = tables[0].ranked or parts[0].topic == "predictions"
        if cuttable and sum(table.n_rows for table in tables) > LONGEST_TABLE:
            options["top"] = max(TOP_MODELS // len(parts), FEWEST_MODELS)
    layout = result.for_readers().layout(**options)
    return replace(layout, caption=options.get("caption") and layout.caption or layout.title)


def _thinned(result: Result) -> Result:
    """A few points of each curve on a grid; its figure shows the rest."""
    if not isinstance(result, AveragedPredictions) or not (
        result.along or result.times is not None
    ):
        return result
    along = curve_axis(result)
    lines = lines_of(result.axes, along) if along else []
    if not lines or len(lines[0]) <= 2 * CURVE_POINTS:
        return result
    picks = [
        rows[np.linspace(0, len(rows) - 1, CURVE_POINTS).round().astype(int)] for rows in lines
    ]
    return result.rows(np.concatenate(picks))
