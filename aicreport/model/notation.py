"""A formula's code in the notation of a paper: ``I(x ** 2):np.log(z)`` is "x² × log(z)"."""

from __future__ import annotations

import ast
import itertools
import re
from collections.abc import Callable, Iterator

from .expressions import NUMPY, function_of

Namer = Callable[[str], str]
TIMES = " × "
MOST_CROSSED = 4  # a longer product is left as it is, not written out
_RAISED = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")
_UNSEEN = frozenset({"I", "C", "factor", "as_factor", "ordered"})
_RESCALED = {"center": "centred", "scale": "standardised", "standardize": "standardised"}
_SPLINES = frozenset({"bs", "ns", "cr", "cc", "cs"})
_BINNED = frozenset({"cut", "qcut"})
_DEGREES = {"2": "quadratic", "3": "cubic"}
_FUNCTIONS = {"log10": "log₁₀", "log2": "log₂", "sqrt": "√"}
_OPERATORS = {
    ast.Add: " + ", ast.Sub: " − ", ast.Mult: TIMES, ast.Div: "/", ast.BitAnd: " and ",
    ast.BitOr: " or ", ast.Gt: " > ", ast.GtE: " ≥ ", ast.Lt: " < ", ast.LtE: " ≤ ",
    ast.Eq: " = ", ast.NotEq: " ≠ ",
}  # fmt: skip
_LOOSE = (ast.Add, ast.Sub, ast.BitAnd, ast.BitOr)
_MODULES = NUMPY | {"math", "scipy", "special", "stats", "patsy", "pd", "pandas"}
_DEPTH = dict.fromkeys("([{", 1) | dict.fromkeys(")]}", -1)
_TOKEN = re.compile(r"""`[^`]*`|"[^"]*"|'[^']*'|\*\*|\|\||[\w. ]+|.""", re.DOTALL)


def written(node: ast.expr, name: Namer, literal: bool = False) -> str:
    """An expression, with ``name`` giving each variable's label.

    If ``literal``, its outer function is shown, so that x and C(x) or two splines differ.
    """
    if literal and isinstance(node, ast.Call) and node.args and function_of(node) != "I":
        if function_of(node) in _UNSEEN and len(node.args) + len(node.keywords) == 1:
            return f"{written(node.args[0], name)} (categorical)"
        return _applied(node, name)
    match node:
        case ast.Name():
            return name(node.id)
        case ast.Attribute():  # a dotted name, as R allows
            return name(ast.unparse(node))
        case ast.Tuple():
            return ", ".join(written(each, name) for each in node.elts)
        case ast.Constant():
            return str(node.value)
        case (
            ast.Call(ast.Attribute(owner, "astype"))
            | ast.BinOp(ast.Constant(1), ast.Mult(), owner)
            | ast.BinOp(owner, ast.Mult(), ast.Constant(1))
        ):
            return _operand(owner, name)  # ways of making numbers of True and False
        case ast.Call(ast.Attribute(owner, method)) if (
            ast.unparse(owner).split(".")[0] not in _MODULES
        ):
            arguments = (written(each, name) for each in (owner, *node.args))
            return f"{method}({', '.join(arguments)})"
        case ast.Call(args=[_, *_]):
            return _call(node, name)
        case ast.BinOp(op=ast.Pow() | ast.BitXor()):
            return _power(node.left, node.right, name)
        case ast.BinOp(ast.BinOp(op=inner) as left, ast.Add() | ast.Mult() as op, right) if type(
            inner
        ) is type(op):  # a chain of sums or of products needs no brackets
            return written(left, name) + _OPERATORS[type(op)] + _operand(right, name)
        case ast.BinOp(left, op, right) | ast.Compare(left, [op], [right]) if (
            type(op) in _OPERATORS
        ):
            return _operand(left, name) + _OPERATORS[type(op)] + _operand(right, name)
        case ast.UnaryOp(op=ast.USub()):
            return "−" + _operand(node.operand, name)
    return ast.unparse(node)


def _operand(node: ast.expr, name: Namer) -> str:
    compound = isinstance(node, (ast.BinOp, ast.Compare))
    raised = isinstance(getattr(node, "op", None), (ast.Pow, ast.BitXor))
    return f"({written(node, name)})" if compound and not raised else written(node, name)


def _power(base: ast.expr, exponent: ast.expr, name: Namer) -> str:
    power = ast.unparse(exponent)
    whole = re.fullmatch(r"(-?\d+)(\.0)?", power)
    raised = whole[1].translate(_RAISED) if whole else f"^{_operand(exponent, name)}"
    return _operand(base, name) + raised


def _call(call: ast.Call, name: Namer) -> str:
    function, (first, *others) = function_of(call), call.args
    inner = written(first, name)
    options = [ast.unparse(each) for each in others]
    options += [ast.unparse(each.value) for each in call.keywords if each.arg in ("df", "degree")]
    size = options[0] if options and options[0].isdigit() else ""
    if function == "ifelse" and options == ["1", "0"]:
        return f"({inner})"
    if function in _UNSEEN:  # a sum keeps its brackets, or it would pass for several terms
        loose = isinstance(first, ast.Compare) or isinstance(getattr(first, "op", None), _LOOSE)
        return f"({inner})" if loose else inner
    if function in _RESCALED:
        return f"{inner} ({_RESCALED[function]})"
    if function in _SPLINES:
        return f"{inner} (spline, {size} df)" if size else f"{inner} (spline)"
    if function in _BINNED:
        return f"{inner} (in {size} classes)" if size else f"{inner} class"
    if function == "poly" and size:
        return f"{inner} ({_DEGREES.get(size, f'degree {size}')})"
    if function in ("power", "pow", "square"):
        return _power(first, others[0] if others else ast.Constant(2), name)
    if function == "log1p":
        return f"log({inner} + 1)"
    return _applied(call, name)


def _applied(call: ast.Call, name: Namer) -> str:
    function = function_of(call)
    arguments = [written(each, name) for each in call.args] + list(map(ast.unparse, call.keywords))
    return f"{_FUNCTIONS.get(function, function)}({', '.join(arguments)})"


def split(text: str, *separators: str) -> list[str]:
    """Pieces and the separators between them, alternately. Brackets and quotes are kept whole."""
    pieces, depth = [""], 0
    for token in _TOKEN.findall(text):
        depth += _DEPTH.get(token, 0)
        if depth == 0 and token in separators:
            pieces += [token, ""]
        else:
            pieces[-1] += token
    return [piece.strip() for piece in pieces]


def each_term_once(formula: str) -> str:
    """A formula whose products would name a term twice, as the sum of its terms.

    ``a*b + b*c`` is ``a + b + a:b + c + b:c``, and ``a*b - a`` is ``b + a:b``. Any other formula
    stays as it is.
    """
    if "*" not in formula:  # and so a plain name such as IL-6 is never taken apart
        return formula
    if len(sides := split(formula, "~", "|", "||")) > 1:
        once = [each_term_once(side) for side in sides[::2]]
        if once == sides[::2]:
            return formula
        sides[::2] = once
        return " ".join(sides).strip()
    signed = list(_signed_terms(formula))
    keys = [frozenset(split(term.replace(" ", ""), ":")[::2]) for _, term in signed]
    if len(set(keys)) == len(keys):
        return formula
    # A term that is taken out may also be inside one that is not written out, such as (a + b)^2.
    removes = any(sign == "-" and term != "1" for sign, term in signed)
    if removes and any(_hides_terms(term) for _, term in signed):
        return formula
    terms: dict[frozenset[str], tuple[str, str]] = {}
    for key, (sign, term) in zip(keys, signed, strict=True):
        earlier, _ = terms.setdefault(key, (sign, term))
        if sign != earlier:
            del terms[key]
            if sign == "+" or term == "1":
                terms[key] = sign, term
    return " ".join(" ".join(entry) for entry in terms.values()).removeprefix("+ ") or "1"


def _signed_terms(formula: str) -> Iterator[tuple[str, str]]:
    pieces = ["+", *split(formula, "+", "-")]
    for sign, piece in zip(pieces[::2], pieces[1::2], strict=True):
        factors = split(piece, "*")[::2]
        if 1 < len(factors) <= MOST_CROSSED and len(split(piece, "/")) == 1:
            terms = [":".join(term) for term in _crossed(factors)]
        else:
            terms = [piece] if piece else []
        for term in terms:
            if _is_bracketed_sum(term):
                yield from ((sign, inner) for _, inner in _signed_terms(term[1:-1]))
            else:
                yield sign, term


def _is_bracketed_sum(term: str) -> bool:
    whole = term.startswith("(") and len(split(term, ":", "*", "/", "**", "^")) == 1
    return whole and term.endswith(")") and len(split(term[1:-1], "|", "||", "-")) == 1


def _hides_terms(term: str) -> bool:
    bracketed = any(factor.startswith("(") and "|" not in factor for factor in split(term, ":"))
    return bracketed or term == "." or len(split(term, "*", "/", "**", "^")) > 1


def _crossed(factors: list[str]) -> Iterator[tuple[str, ...]]:
    for size in range(1, len(factors) + 1):
        yield from itertools.combinations(factors, size)


def written_formula(text: str, code: Namer) -> str:
    """A formula, with ``code`` writing each factor. Products are written out as their terms."""
    text = each_term_once(text)
    for separators in (("~",), ("|", "||"), ("+", "-"), ("**", "^"), ("*",), ("/",), (":",)):
        pieces = split(text, *separators)
        if len(pieces) > 1:
            return _joined([written_formula(p, code) for p in pieces[::2]], pieces[1::2])
    if text.startswith("(") and text.endswith(")"):
        return f"({written_formula(text[1:-1].strip(), code)})"
    return code(text) if text.strip() else ""


def _joined(parts: list[str], separators: list[str]) -> str:
    if separators[0] == ":":
        return TIMES.join(parts)
    if separators[0] == "*" and len(parts) <= MOST_CROSSED:
        return " + ".join(map(TIMES.join, _crossed(parts)))
    if separators[0] in ("**", "^") and parts[-1].isdigit():
        return parts[0] + parts[-1].translate(_RAISED)
    signs = ["/" if sign == "/" else f" {sign.replace('-', '−')} " for sign in separators]
    return "".join(part + sign for part, sign in zip(parts, [*signs, ""], strict=True)).strip()
