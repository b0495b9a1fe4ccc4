"""Template loading."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from functools import cache
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING

from ..errors import AicReportError
from . import escape, words
from .tex import latex

if TYPE_CHECKING:
    from jinja2 import Environment

Folder = str | PathLike[str] | None


def render(template: str, folder: Folder = None, /, **context: object) -> str:
    """Fill a template, taking it from the user's folder if it is there."""
    return _environment(_place(folder)).get_template(template).render(context)


def render_block(template: str, block: str, folder: Folder, values: Mapping[str, object]) -> str:
    """Fill one block. A user's template needs only those that it changes; with none, it is all."""
    place = _place(folder)
    found = _environment(place).get_template(template)
    context = {**_phrases(place), **values}
    if not found.blocks:
        return found.render(context)
    if block not in found.blocks:
        found = _environment(None).get_template(template)
    return "".join(found.blocks[block](found.new_context(context)))


@cache
def _phrases(folder: str | None) -> dict[str, object]:
    """The macros that every block can call."""
    own = vars(_environment(folder).get_template("phrases.j2").module)
    return {**(_phrases(None) if folder else {}), **own}


def _place(folder: Folder) -> str | None:
    if folder is not None and not Path(folder).is_dir():
        raise AicReportError(f"templates={str(folder)!r} is not a folder. Check the path.")
    return None if folder is None else str(Path(folder).resolve())


FILTERS: Mapping[str, Callable[..., str]] = {
    "html": escape.html,
    "latex": latex,
    "markdown": escape.markdown,
    "typst": escape.typst,
    "identifier": escape.identifier,
    "plain": escape.plain,
    "quoted": words.quoted,
    "fill": lambda pattern, values: pattern.format(*values),
}
WORDS = (
    words.joined, words.counted, words.spelt, words.figure, words.equals, words.in_words,
    words.measured,
)  # fmt: skip


@cache
def _environment(folder: str | None) -> Environment:
    import jinja2

    loaders: list[jinja2.BaseLoader] = [jinja2.PackageLoader("aicreport_templates", "")]
    if folder is not None:
        loaders.insert(0, jinja2.FileSystemLoader(folder))
    # Text is escaped for each format by the filters above, so HTML autoescaping stays off.
    environment = jinja2.Environment(
        loader=jinja2.ChoiceLoader(loaders),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        comment_start_string="{##",
        comment_end_string="##}",
    )
    environment.filters.update(FILTERS)
    environment.globals.update({each.__name__: each for each in WORDS})
    return environment
