"""Numbers as a table prints them."""

from __future__ import annotations

import math
from collections.abc import Iterable

import numpy as np
from numpy.typing import ArrayLike

from .escape import tidy

MOST_DECIMALS = 6


def write_cells(values: Iterable[object], kind: str, digits: int, exact: bool = False) -> list[str]:
    """Write a column with one number of decimals throughout, so that its points align."""
    if kind == "mark":
        return ["+" if value else "" for value in values]
    if kind == "text":
        return [tidy(value) for value in values]
    numbers = np.asarray(values, dtype=float)
    if kind == "count" and np.all(numbers[~np.isnan(numbers)] % 1 == 0):
        digits = 0
    if kind == "weight":
        least = f"<{10.0**-digits:.{digits}f}"
        cells = [f"{value:.{digits}f}" for value in numbers.tolist()]
        return [least if float(cell) == 0 else "" if cell == "nan" else cell for cell in cells]
    if kind == "ratio":
        return [write_ratio(value, digits) for value in numbers.tolist()]
    keep_small = kind == "estimate" and not exact
    return [write_number(value, digits, keep_small) for value in numbers.tolist()]


def write_number(value: float, digits: int, keep_small: bool = False) -> str:
    if not math.isfinite(value):
        return "" if math.isnan(value) else "∞" if value > 0 else "−∞"
    vanishes = keep_small and 1e-12 < abs(value) < 0.5 * 10**-digits
    if abs(value) >= 1e12 or vanishes and abs(value) < 1e-4:
        return _scientific(value)
    if vanishes:
        return f"{value:.1g}".replace("-", "−")
    return f"{value:z.{digits}f}".replace("-", "−")


def write_ratio(value: float, digits: int) -> str:
    """A positive number of any size, even one that has overflowed."""
    if not 1e-300 < value < 1e300:
        return "" if math.isnan(value) else ">10³⁰⁰" if value > 1 else "<10⁻³⁰⁰"
    return write_number(value, digits) if 10**-digits <= value < 1e6 else _scientific(value)


def _scientific(value: float) -> str:
    mantissa, _, power = f"{value:.1e}".partition("e")
    return f"{mantissa}\u00a0×\u00a010{str(int(power)).translate(SUPERSCRIPT)}".replace("-", "−")


SUPERSCRIPT = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")


def decimals(size: ArrayLike, figures: int) -> int:
    """Enough decimals to show that many figures of the smallest size, within reason."""
    sizes = np.abs(np.asarray(size, dtype=float)).ravel()
    sizes = sizes[np.isfinite(sizes) & (sizes > 0)]
    if not len(sizes):
        return 2
    return int(np.clip(figures - 1 - np.floor(np.log10(sizes.min())), 0, MOST_DECIMALS))
