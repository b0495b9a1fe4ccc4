"""Citations in text, reference lists and BibTeX."""

from __future__ import annotations

import re
import tomllib
from collections.abc import Iterable
from functools import cache
from importlib.resources import files
from typing import Any

from ..render.tex import latex

# Unicode's noncharacters, which are removed from all of a user's text.
MARKER = re.compile("\ufdd0([pt]):([a-z0-9,]+)\ufdd1")
OTHERS = "others"  # ends a long list of authors, as in BibTeX
EDITIONS = {"2": "2nd", "3": "3rd"}
STYLES = ("author-year", "pandoc", "natbib")


@cache
def works() -> dict[str, dict[str, Any]]:
    return tomllib.loads((files(__package__) / "references.toml").read_text(encoding="utf-8"))


def cite(*keys: str, textual: bool = False) -> str:
    """Mark a citation, to be written in whichever style is chosen later."""
    return f"\ufdd0{'t' if textual else 'p'}:{','.join(keys)}\ufdd1"


def short_authors(key: str) -> str:
    families = [author.partition(",")[0] for author in works()[key]["authors"]]
    return f"{families[0]} et al." if len(families) > 2 else " and ".join(families)


def write(keys: list[str], textual: bool, style: str) -> str:
    if style == "pandoc":
        return f"@{keys[0]}" if textual else f"[{'; '.join(f'@{key}' for key in keys)}]"
    if style == "natbib":
        return f"\\cite{'t' if textual else 'p'}{{{','.join(keys)}}}"
    if textual:
        return f"{short_authors(keys[0])} ({works()[keys[0]]['year']})"
    return "(" + "; ".join(f"{short_authors(key)} {works()[key]['year']}" for key in keys) + ")"


def in_order(keys: Iterable[str]) -> list[str]:
    return sorted(set(keys), key=lambda key: (works()[key]["authors"], works()[key]["year"]))


def reference(key: str) -> str:
    """An entry of a reference list."""
    work = works()[key]
    first, *others = work["authors"]
    names = [first, *(" ".join(reversed(name.split(", "))) for name in others)]
    last = "et al." if names[-1] == OTHERS else f"and {names[-1]}"
    authors = f"{', '.join(names[:-1])}, {last}" if others else first
    pages = work.get("pages", "").replace("-", "–")
    if work["type"] == "book":
        edition = f"{EDITIONS[work['edition']]} ed. " if "edition" in work else ""
        source = f"{edition}{work['publisher']}, {work['address']}"
    elif work["type"] == "inproceedings":
        source = f"In {work['booktitle']}, {pages}"
    else:
        source = f"{work['journal']} {work['volume']}:{pages}"
    doi = f" doi:{work['doi']}" if "doi" in work else ""
    return f"{authors.rstrip('.')}. {work['year']}. {work['title']}. {source}.{doi}"


def bibtex_entry(key: str) -> str:
    work = dict(works()[key])
    kind = work.pop("type")
    fields = {"author": " and ".join(work.pop("authors"))} | work
    fields = {name: text if name == "doi" else latex(str(text)) for name, text in fields.items()}
    fields["title"] = f"{{{fields['title']}}}"  # styles must not change the case of AIC
    if "pages" in fields:
        fields["pages"] = fields["pages"].replace("-", "--")
    if "edition" in fields:
        fields["edition"] = EDITIONS[fields["edition"]]
    lines = ",\n".join(f"  {name} = {{{text}}}" for name, text in fields.items())
    return f"@{kind}{{{key},\n{lines}\n}}\n"


def csl_entry(key: str) -> dict[str, Any]:
    """The work as a Quarto document's header lists it."""
    work = works()[key]
    names = [
        {"literal": "et al."}
        if name == OTHERS
        else dict(zip(("family", "given"), name.split(", "), strict=True))
        for name in work["authors"]
    ]
    kinds = {"article": "article-journal", "book": "book", "inproceedings": "paper-conference"}
    entry = {
        "id": key,
        "type": kinds[work["type"]],
        "author": names,
        "issued": {"year": work["year"]},
    }
    spelt = {
        "journal": "container-title",
        "booktitle": "container-title",
        "pages": "page",
        "doi": "DOI",
        "address": "publisher-place",
    }
    rest = work.keys() - {"type", "authors", "year"}
    return entry | {spelt.get(name, name): work[name] for name in sorted(rest)}
