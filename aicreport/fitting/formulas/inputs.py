"""A formula's variables and functions of them, ready to run on the fitted rows or on new ones."""

from __future__ import annotations

import ast
import builtins
import difflib
import operator
from collections.abc import Collection, Hashable, Mapping, Sequence
from functools import partial
from types import CodeType
from typing import Any

import numpy as np
import pandas as pd

from ...design.newdata import complete_column, numeric_column
from ...design.rowwise import is_ufunc
from ...errors import AicReportError, listing, loosely
from ...kernels import Array
from ...model.expressions import Expression, function_of, parse, plain
from ...model.origin import Scaling, Standardising
from ...model.pickling import Picklable
from ...model.terms import Factor
from ...tables import tidy_column
from . import operators
from .bases import Memorised
from .functions import CONSTANTS, FUNCTIONS
from .learnt import LEARNERS, Standardised
from .operators import Values, is_boxed, unboxed
from .tokens import Code

CODINGS = ("C", "factor", "ordered", "relevel")
# Their functions of these names are no choice of the user's: math's take one number at a time.
INCIDENTAL = ("math", "numpy", "patsy", "statistics", "builtins")
SMOOTH = (
    "There are no penalised smooths here: use ns(x, df=4), or pass fits of pyGAM or GLMGam to "
    "aictab."
)
SERIAL = "For serial correlation, pass correlation=cor_ar1(time=..., group=...)."
SPATIAL = "For spatial correlation, pass correlation=cor_spatial(coords)."
ADVICE = {
    **dict.fromkeys(("s", "ti", "t2", "lo", "gp", "pspline"), SMOOTH),
    **dict.fromkeys(("ar1", "ar", "ou", "corAR1", "corCAR1"), SERIAL),
    **dict.fromkeys(("gau", "mat", "Matern"), SPATIAL),
    **dict.fromkeys(
        ("cs", "homcs", "toep", "rr", "homdiag"),
        "There is no such covariance here: write (x | group) or (x || group).",
    ),
    "us": "Write (x | group).",
    "diag": "Write (x || group).",
    "rcs": "For a natural spline, use ns(x, df=4).",
    "lag": "For the row before, write x.shift(1).",
    "tt": "For an effect that changes with time, split the rows and use Surv(start, stop, status).",
    "dispersion": "dispersion() must be a term of its own, added with +.",
    "zi": "zi() must be a term of its own, added with +.",
    "cluster": "For clustered errors, pass fit_options={'groups': column}.",
    "Error": "For a random effect, write (1 | group).",
    "frailty": "Cox models with random effects cannot be fitted.",
    "offset": "offset() must be a term of its own, added with +.",
    "strata": "strata() must be a term of its own, added with +.",
}
ARITHMETIC: dict[type, Any] = {
    ast.Add: operator.add, ast.Sub: operator.sub, ast.Mult: operator.mul,
    ast.Div: operator.truediv, ast.FloorDiv: operator.floordiv, ast.Mod: operator.mod,
}  # fmt: skip
COMPARISONS: dict[type, Any] = {
    ast.Eq: operator.eq, ast.NotEq: operator.ne, ast.Lt: operator.lt, ast.LtE: operator.le,
    ast.Gt: operator.gt, ast.GtE: operator.ge,
}  # fmt: skip
OVERFLOWING = ("square", "power", "multiply")  # of NumPy's functions


class Input(Picklable):
    """A factor, in patsy's protocol. ``scope`` has the caller's variables and functions."""

    origin = None

    def __init__(
        self,
        code: Code,
        columns: Collection[Any],
        scope: Mapping[str, Any],
        standardising: Standardising | None = None,
    ) -> None:
        self.code, self.expression = code, _without_recoding(code.expression)
        self.sample: Values = None
        self.row_by_row = True  # whether it is known to ignore the other rows
        self._standardised: list[tuple[str, Expression, Standardised]] = []
        self._program: CodeType | None = None
        self._names: dict[str, Any] = {}
        self._columns = {str(code.column): code.column}
        if code.column is None or standardising:
            self._columns = {str(c): c for c in columns if str(c) in code.expression.variables}
            self._compile(scope, standardising)

    def __repr__(self) -> str:
        return f"Input({self.code.name!r})"

    def name(self) -> str:
        return self.code.name

    def memorize_passes_needed(self, state: dict, eval_env: object) -> int:
        return 0  # it learns on its first run

    def eval(self, state: dict, data: Any) -> Values:
        values = self.run({name: tidy_column(pd.Series(data[name])) for name in self.columns})
        if is_boxed(values) and is_boxed(self.sample):
            values.levels = self.sample.levels  # which are spelt as in the fitted rows
        return values

    def run(self, data: Mapping[Any, Values]) -> Values:
        if self._program is None:
            return data[self.code.column]
        given = {name: data[column] for name, column in self._columns.items()}
        given = {k: v if isinstance(v, pd.Series) else pd.Series(v) for k, v in given.items()}
        with np.errstate(all="ignore"):
            return eval(self._program, self._names | given)

    def numbers(self, frame: pd.DataFrame) -> Array:
        """Its values for new data, as an offset."""
        given = {column: numeric_column(frame, column) for column in self.columns}
        return np.asarray(self.run(given), dtype=float) + np.zeros(len(frame))

    def labels(self, frame: pd.DataFrame) -> Sequence[Hashable]:
        """Its values for new data, as a grouping."""
        given = {column: complete_column(frame, column) for column in self.columns}
        return list(unboxed(self.eval({}, given)))

    @property
    def transformed(self) -> bool:
        return self._program is not None

    @property
    def compares_text(self) -> bool:
        constants = (getattr(node, "value", None) for node in ast.walk(self.expression.tree))
        return any(isinstance(value, str) for value in constants)

    @property
    def columns(self) -> list[Any]:
        return list(self._columns.values())

    def scalings(self) -> list[Scaling]:
        return [
            Scaling(Factor(name, expression), *each.learnt)
            for name, expression, each in self._standardised
            if each.learnt
        ]

    def _compile(self, scope: Mapping[str, Any], standardising: Standardising | None) -> None:
        column = self.code.column
        tree = parse.__wrapped__(self.code.python).tree if column is None else ast.Name(str(column))
        if standardising:
            tree = self._on_standardised(tree, standardising, whole=True)
        for name in self.code.expression.variables | {"np", "numpy"}:
            if name not in self._columns and (found := _variable(name, scope)) is not None:
                self._names[name] = found
        tree = _RowWise(self, scope).visit(tree)
        try:
            self._program = compile(ast.fix_missing_locations(ast.Expression(tree)), "", "eval")
        except SyntaxError as error:
            raise AicReportError(f"{self.name()!r} cannot be read ({error.msg}).") from None

    def _on_standardised(self, node: ast.expr, by: Standardising, whole: bool = False) -> ast.expr:
        """Powers and products are those of the standardised inputs, as interactions are."""
        if isinstance(node, ast.Call) and function_of(node) == "I" and len(node.args) == 1:
            return self._on_standardised(node.args[0], by, whole)
        if isinstance(node, ast.BinOp) and not isinstance(node.left, ast.Constant):
            constant = isinstance(node.right, ast.Constant)
            if isinstance(node.op, ast.Pow) and isinstance(getattr(node.right, "value", None), int):
                return ast.BinOp(self._on_standardised(node.left, by), node.op, node.right)
            if isinstance(node.op, ast.Mult) and not constant:
                left, right = (self._on_standardised(each, by) for each in (node.left, node.right))
                return ast.BinOp(left, node.op, right)
        text = ast.unparse(node)
        part = plain(text) if isinstance(node, ast.Name) else parse(text)
        name, expression = (self.code.name, self.expression) if whole else (text, part)
        self._standardised.append((name, expression, each := Standardised(by)))
        return self.call(each, node)

    def call(self, function: Any, *arguments: ast.expr) -> ast.Call:
        """A call of an object that the program holds."""
        name = f"<{len(self._names)}>"
        self._names[name] = function
        return ast.Call(ast.Name(name, ast.Load()), list(arguments), [])


class _RowWise(ast.NodeTransformer):
    """Gives operators their meaning for columns, and each call its own function."""

    def __init__(self, owner: Input, scope: Mapping[str, Any]) -> None:
        self.owner, self.scope = owner, scope
        self.scalar = False  # within a comprehension or lambda, where Python's meanings hold

    def visit(self, node: ast.AST) -> Any:
        if isinstance(node, ast.Name):
            node.ctx = getattr(node, "ctx", ast.Load())
            return node
        if isinstance(node, (ast.ListComp, ast.GeneratorExp, ast.Lambda)) and not self.scalar:
            self.scalar, self.owner.row_by_row = True, False
            self.generic_visit(node)
            self.scalar = False
            return node
        self.generic_visit(node)
        if isinstance(node, ast.Call):
            return self._called(node)
        if isinstance(node, (ast.Attribute, ast.Subscript)) and not is_ufunc(node):
            self.owner.row_by_row = False
        return node if self.scalar else self._operated(node)

    def _operated(self, node: ast.AST) -> ast.AST:
        call = self.owner.call
        match node:
            case ast.BinOp(left, ast.Pow(), right):
                return call(operators.power, left, right)
            case ast.BinOp(left, op, right) if type(op) in ARITHMETIC:
                return call(partial(operators.arithmetic, ARITHMETIC[type(op)]), left, right)
            case ast.UnaryOp(ast.USub(), operand):
                return call(partial(operators.arithmetic, operator.neg), operand)
            case ast.Compare(left, [op], [right]) if type(op) in COMPARISONS:
                return call(partial(operators.comparison, COMPARISONS[type(op)]), left, right)
            case ast.BoolOp(op, values):
                return call(
                    operators.both if isinstance(op, ast.And) else operators.either, *values
                )
            case ast.UnaryOp(ast.Not(), operand):
                return call(operators.is_zero, operand)
            case ast.UnaryOp(ast.Invert(), operand):
                return call(operators.negation, operand)
            case ast.Compare(left, [ast.In()], [right]):
                return call(operators.among, left, right)
            case ast.Compare(left, [ast.NotIn()], [right]):
                return call(operators.negation, call(operators.among, left, right))
        return node

    def _called(self, node: ast.Call) -> ast.Call:
        if isinstance(node.func, ast.Name) and not node.func.id.startswith("<"):
            node.func = self.owner.call(self._function(node.func.id)).func
        elif is_ufunc(node.func) and function_of(node) in OVERFLOWING and not node.keywords:
            function = getattr(np, function_of(node))
            return self.owner.call(partial(operators.arithmetic, function), *node.args)
        return node

    def _function(self, name: str) -> Any:
        """The caller's own comes first. A column or a number of that name is no function."""
        own, ours = self.scope.get(name), name in FUNCTIONS or name in LEARNERS
        module = getattr(own, "__module__", None) or type(own).__module__
        if self.scalar and not callable(own) and hasattr(builtins, name):
            return getattr(builtins, name)
        if ours and (not callable(own) or module.partition(".")[0] in INCIDENTAL):
            if name in LEARNERS:
                return LEARNERS[name]()
            own = FUNCTIONS[name]
        else:
            own = own if callable(own) else getattr(builtins, name, None)
            self.owner.row_by_row = False
        if own is None:
            advice = ADVICE.get(name, "Check its spelling, or define it before the call.")
            raise AicReportError(f"there is no function {name}(). {advice}")
        stateful = getattr(own, "__patsy_stateful_transform__", None)
        return Memorised(stateful) if stateful else own


def _variable(name: str, scope: Mapping[str, Any]) -> Any:
    return next((each[name] for each in (scope, CONSTANTS, FUNCTIONS) if name in each), None)


def _without_recoding(expression: Expression) -> Expression:
    """``relevel(factor(f), "b")`` is the variable that ``C(f)`` is; f with new labels is not."""
    tree = expression.tree
    while isinstance(tree, ast.Call) and function_of(tree) in CODINGS and tree.args:
        if function_of(tree) != "C" and (
            tree.args[2:] or "labels" in {k.arg for k in tree.keywords}
        ):
            return expression._replace(tree=ast.Call(ast.Name("I"), [expression.tree], []))
        tree = tree.args[0]
    if tree is expression.tree or function_of(expression.tree) == "C":  # type: ignore[arg-type]
        return expression
    return expression._replace(tree=ast.Call(ast.Name("C"), [tree], []))


def no_column(name: str, columns: Collection[Any]) -> AicReportError:
    known = {loosely(column): str(column) for column in columns}
    close = difflib.get_close_matches(loosely(name), known, 1, 0.75)
    fix = f"Did you mean {known[close[0]]!r}?" if close else f"It has {listing(columns, 20)}."
    return AicReportError(f"data has no column {name!r}. {fix}")
