"""Correlation structures for the errors of Gaussian models."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from ..errors import AicReportError, choose, folded, whole
from ..model.correlation import Pattern

if TYPE_CHECKING:
    from .trees import Phylogeny

HIGHEST_ORDER = 12  # of the AR and MA parts together; every lower order is fitted on the way
SPATIAL_KINDS = {
    "exponential": Pattern.EXPONENTIAL,
    "gaussian": Pattern.GAUSSIAN,
    "spherical": Pattern.SPHERICAL,
}
PHYLOGENETIC_KINDS = {
    "brownian": Pattern.BROWNIAN,
    "lambda": Pattern.PAGEL,
    "ou": Pattern.OU,
    "ou_fixed_root": Pattern.OU_FIXED_ROOT,
}
# Other names, and those of nlme, ape and phylolm, folded.
SYNONYMS = {
    "exp": "exponential", "gaus": "gaussian", "spher": "spherical", "bm": "brownian",
    "pagel": "lambda", "λ": "lambda", "pagelslambda": "lambda", "martins": "ou",
    "ornsteinuhlenbeck": "ou", "ourandomroot": "ou",
}  # fmt: skip
ColumnNames = str | Sequence[str]


@dataclass(frozen=True, eq=False, repr=False)
class CorrelationChoice:
    """A structure that a user asked for, before it meets any data.

    ``pattern`` is None for an AR(1), whose times decide it. ``group`` is None if not given.
    """

    pattern: Pattern | None
    columns: tuple[str, ...]
    group: tuple[str, ...] | None
    order: tuple[int, int] = (0, 0)
    nugget: bool = False
    phylogeny: Phylogeny | None = None

    @property
    def variables(self) -> tuple[str, ...]:
        return self.columns + (self.group or ())

    def __repr__(self) -> str:
        kind = self.pattern.value if self.pattern else "AR(1)"
        kind += str(self.order) * (self.pattern is Pattern.ARMA)
        by = f" by {', '.join(self.columns)}" * bool(self.columns)
        within = f" within {':'.join(self.group)}" if self.group else ""
        return f"<{kind} correlation{by}{within}{', with a nugget' * self.nugget}>"


def cor_ar1(*, time: str | None = None, group: ColumnNames | None = None) -> CorrelationChoice:
    """Let errors be correlated in time: by ρ to the power of the time between them.

    It is nlme's ``corAR1`` or, where times are not whole numbers, ``corCAR1``, whose ρ is positive.

    Parameters
    ----------
    time : str, optional
        A column of numbers or dates, in any order and with any gaps. Without it, the fitted rows
        of each group are taken in order, one step apart.
    group : str or list of str, optional
        Errors of different groups are independent. As in ``lme``, the default is the innermost
        grouping of any nested random effects. Give ``[]`` for no groups.

    Returns
    -------
    A structure for ``fit_models(correlation=)``.

    Examples
    --------
    >>> import aicreport as ar
    >>> errors = {"serial": ar.cor_ar1(group="nest")}
    >>> formulas = dict.fromkeys(["serial", "independent"], "calls ~ food + arrival")
    >>> ar.aictab(ar.fit_models(formulas, ar.datasets.owls(), correlation=errors)).best
    'serial'
    """
    return CorrelationChoice(None, _column("time", time), _group(group), (1, 0))


def cor_arma(
    p: int = 0, q: int = 0, *, time: str | None = None, group: ColumnNames | None = None
) -> CorrelationChoice:
    """Let errors follow an autoregressive moving-average process, as nlme's ``corARMA`` does.

    Parameters
    ----------
    p, q : int, default 0
        The autoregressive and moving-average orders.
    time, group : optional
        As in `cor_ar1`. Times must be whole numbers or dates.

    Returns
    -------
    A structure for ``fit_models(correlation=)``.

    Examples
    --------
    >>> import aicreport as ar
    >>> errors = ar.cor_arma(1, 1, group="nest")
    >>> fit = ar.fit_models({"m": "calls ~ food"}, ar.datasets.owls(), correlation=errors)["m"]
    >>> list(fit.variance_components().index)
    ['Residual SD', 'AR coefficient φ1', 'MA coefficient θ1']
    """
    order = whole("p", p, 0), whole("q", q, 0)
    if not 0 < sum(order) <= HIGHEST_ORDER:
        raise AicReportError(
            f"p + q must be from 1 to {HIGHEST_ORDER}. For independent errors, give no correlation."
        )
    return CorrelationChoice(Pattern.ARMA, _column("time", time), _group(group), order)


def cor_spatial(
    coords: ColumnNames,
    *,
    kind: str = "exponential",
    nugget: bool = False,
    group: ColumnNames | None = None,
) -> CorrelationChoice:
    """Let errors be correlated by the straight-line distance between their places.

    Parameters
    ----------
    coords : str or list of str
        Columns in one unit of length. Project longitudes and latitudes first.
    kind : {"exponential", "gaussian", "spherical"}
        As nlme's ``corExp``, ``corGaus`` and ``corSpher``.
    nugget : bool, default False
        Also estimate a share of the variance that is not correlated at any distance.
    group : str or list of str, optional
        As in `cor_ar1`.

    Returns
    -------
    A structure for ``fit_models(correlation=)``.

    Examples
    --------
    >>> import aicreport as ar
    >>> ar.cor_spatial(["east", "north"], kind="spherical", nugget=True)
    <spherical spatial correlation by east, north, with a nugget>
    """
    if not (columns := _columns("coords", coords)):
        raise AicReportError("coords needs at least one column, as in ['east', 'north'].")
    if nugget not in (True, False):
        raise AicReportError(f"nugget is True or False, not {nugget!r}: its size is estimated.")
    pattern = _kind(kind, SPATIAL_KINDS)
    return CorrelationChoice(pattern, columns, _group(group), nugget=bool(nugget))


def cor_phylo(
    tree: Any, *, species: str | None = None, kind: str = "brownian"
) -> CorrelationChoice:
    """Let the errors of related species be correlated, for phylogenetic least squares.

    Parameters
    ----------
    tree : str or DataFrame
        Newick text with branch lengths, which needs the ``phylo`` extra; or the covariance matrix
        under Brownian motion, with the species' names on its rows and columns.
    species : str, optional
        The column of names; by default, the row labels. Spaces and underscores are alike. Tips
        that the data lack are pruned.
    kind : {"brownian", "lambda", "ou", "ou_fixed_root"}
        Brownian motion; Pagel's λ, from 0 to 1; or an Ornstein-Uhlenbeck process, whose root is
        drawn from its equilibrium or is fixed. These are phylolm's ``"BM"``, ``"lambda"``,
        ``"OUrandomRoot"`` and ``"OUfixedRoot"``.

    Returns
    -------
    A structure for ``fit_models(correlation=)``.

    Examples
    --------
    >>> import aicreport as ar
    >>> import pandas as pd
    >>> names = ["ant", "bee", "fly"]
    >>> shared = pd.DataFrame([[2, 1, 0], [1, 2, 0], [0, 0, 2]], names, names)
    >>> data = {"insect": names, "size": [1.0, 1.0, 8.0]}
    >>> fits = ar.fit_models(["size ~ 1"], data, correlation=ar.cor_phylo(shared, species="insect"))
    >>> fits["size ~ 1"].params.round(2).tolist()
    [4.0]
    """
    from .trees import read_phylogeny

    pattern, columns = _kind(kind, PHYLOGENETIC_KINDS), _column("species", species)
    return CorrelationChoice(pattern, columns, (), phylogeny=read_phylogeny(tree))


def _kind(kind: str, kinds: dict[str, Pattern]) -> Pattern:
    return kinds[choose("kind", SYNONYMS.get(folded(kind).removeprefix("cor"), kind), kinds)]


def _column(option: str, name: object) -> tuple[str, ...]:
    if name is not None and not isinstance(name, str):
        raise AicReportError(f"{option}= takes the name of one column. Put the values in the data.")
    return () if name is None else (name,)


def _columns(option: str, names: object) -> tuple[str, ...]:
    names = [names] if isinstance(names, str) else names
    if not isinstance(names, list | tuple) or not all(isinstance(name, str) for name in names):
        raise AicReportError(f"{option}= takes the names of columns. Put the values in the data.")
    return tuple(dict.fromkeys(names))


def _group(group: object) -> tuple[str, ...] | None:
    return None if group is None else _columns("group", group)
