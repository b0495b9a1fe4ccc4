"""Template loading."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from functools import cache
from pathlib import Path
from typing import Any

from ..errors import AicReportError
from . import escape, words
from .tex import latex


def render(template: str, folder: Any = None, /, **context: Any) -> str:
    """Fill a template, taking it from the user's folder if it is there."""
    if folder is not None and not Path(folder).is_dir():
        raise AicReportError(f"templates={str(folder)!r} is not a folder. Check the path.")
    place = None if folder is None else str(Path(folder).resolve())
    return _environment(place).get_template(template).render(context)


FILTERS: Mapping[str, Callable[..., Any]] = {
    "html": escape.html,
    "latex": latex,
    "markdown": escape.markdown,
    "typst": escape.typst,
    "identifier": escape.identifier,
    "plain": escape.plain,
    "quoted": words.quoted,
    "fill": lambda pattern, values: pattern.format(*values),
}


@cache
def _environment(folder: str | None) -> Any:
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
    return environment
