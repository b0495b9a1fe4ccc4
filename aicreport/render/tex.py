"""Neutral text to LaTeX that pdflatex sets without any package."""

from __future__ import annotations

import re
import unicodedata

from .escape import ITALIC_SYMBOL, ITALIC_WORDS, plain

_GREEK = dict(
    zip(
        "αβγδεζηθικλμνξπρςστυφχψωϵϑϕϖϱΓΔΘΛΞΠΣΥΦΨΩ",
        "alpha beta gamma delta varepsilon zeta eta theta iota kappa lambda mu nu xi pi rho "
        "varsigma sigma tau upsilon varphi chi psi omega epsilon vartheta phi varpi varrho Gamma "
        "Delta Theta Lambda Xi Pi Sigma Upsilon Phi Psi Omega".split(),
        strict=True,
    )
)
_MATHS = dict(
    zip(
        "×÷±∓·⋅≤≥≠≈∼∞√∑∏∂∈∩∪→←↔⇒↑↓•′∗∆µ",
        "times div pm mp cdot cdot leq geq neq approx sim infty surd sum prod partial in cap cup "
        "rightarrow leftarrow leftrightarrow Rightarrow uparrow downarrow bullet prime ast Delta "
        "mu".split(),
        strict=True,
    )
)
_ACCENTS = dict(
    zip(
        "\u0300\u0301\u0302\u0303\u0304\u0306\u0307\u0308\u030a\u030b\u030c\u0323\u0326\u0327\u0331",
        "`'^~=u.\"rHvdccb",
        strict=True,
    )
)
_T1 = r"{{\fontencoding{{T1}}\selectfont{}}}".format  # glyphs that TeX's default fonts lack
_LATEX = {
    **{char: "\\" + char for char in "#$%&_{}"},
    **{char: f"$\\{name}$" for char, name in (_GREEK | _MATHS).items()},
    **dict(zip("ΑΒΕΖΗΙΚΜΝΟΡΤΧο", "ABEZHIKMNOPTXo", strict=True)),
    **{char: f"{{\\{name}}}" for char, name in zip("ßæÆœŒøØłŁı¡¿§¶£©†‡…°€‰®™", (
        "ss ae AE oe OE o O l L i textexclamdown textquestiondown S P pounds copyright dag ddag "
        "dots textdegree texteuro textperthousand textregistered texttrademark"
    ).split(), strict=True)},
    **{char: _T1(f"\\{name}") for char, name in zip("þÞðÐđĐŋ«»„", (
        "th TH dh DH dj DJ ng guillemotleft guillemotright quotedblbase").split(), strict=True)},
    "\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}",
    "<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", '"': r"\texttt{\char34}",
    "`": r"\textasciigrave{}", "[": "{[}", "]": "{]}", "*": "{*}", "−": "$-$", "–": "--",
    "—": "---", "‘": "`", "’": "'", "“": "``", "”": "''", "\u00a0": "~", "\u2009": r"\,",
    "\u202f": r"\,",
}  # fmt: skip
_SCRIPTS = "⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻", "₀₁₂₃₄₅₆₇₈₉₊₋"
_LATEX_SPECIAL = re.compile(
    rf"{ITALIC_WORDS}|(?<= )~(?= )|(?<=-)-|(?<=')'|(?<=,),|[{_SCRIPTS[0]}]+|[{_SCRIPTS[1]}]+"
    r"""|.[\u0300-\u036f]+|[^\n -~]|[#$%&_{}\\~^<>|"`\[\]*]"""
)


_ABBREVIATION = re.compile(r"\b(Cum|Adj|Eff|Rel|Max|et al)\.(?= )")


def _latex_piece(match: re.Match[str]) -> str:
    piece = match[0]
    if piece == "~" and match.string[match.start() - 1 : match.end() + 1] == " ~ ":
        return r"$\sim$"
    if piece in _LATEX:
        return _LATEX[piece]
    if piece in "-',":
        return "{}" + piece  # no ligature
    if re.fullmatch(ITALIC_WORDS, piece):
        return f"\\textit{{{latex(plain(piece))}}}"
    if re.fullmatch(ITALIC_SYMBOL, piece):
        return f"${plain(piece)}$"
    for characters, command in zip(_SCRIPTS, ("textsuperscript", "textsubscript"), strict=True):
        if piece[0] in characters:
            return f"\\{command}{{{latex(unicodedata.normalize('NFKC', piece))}}}"
    return _latex_letter(piece)


def _latex_letter(letter: str) -> str:
    base, *marks = list(unicodedata.normalize("NFD", letter))
    known = base.isascii() or base in _LATEX
    if known and all(mark in _ACCENTS or mark == "\u0328" for mark in marks):
        text = r"\i" if base == "i" and marks and marks[0] < "\u0315" else _LATEX.get(base, base)
        for mark in marks:
            if text.startswith("$"):
                text = f"$\\{_MATH_ACCENTS.get(mark, 'acute')}{{{text.strip('$')}}}$"
            else:
                text = (
                    _T1(f"\\k{{{text}}}") if mark == "\u0328" else f"\\{_ACCENTS[mark]}{{{text}}}"
                )
        return text
    # pdflatex has no glyph for this, so it shows the code. XeLaTeX and LuaLaTeX get the letter,
    # and are told to stop if the font lacks it; they would otherwise drop it in silence.
    safe = "".join(_LATEX.get(char, char) for char in letter)
    codes = "".join(f"{{[}}U+{ord(char):04X}{{]}}" for char in letter)
    return rf"{{\ifdefined\Umathchar\global\tracinglostchars=3{{}}{safe}\else{{}}{codes}\fi}}"


_MATH_ACCENTS = {
    "\u0302": "hat",
    "\u0303": "tilde",
    "\u0304": "bar",
    "\u0307": "dot",
    "\u0308": "ddot",
}


def latex(text: str) -> str:
    escaped = _LATEX_SPECIAL.sub(_latex_piece, text)
    return _ABBREVIATION.sub(r"\g<0>\\", escaped)  # no end-of-sentence space
