"""Exact formulas in the domain's coordinates, and their rounded LaTeX.

A polynomial is a dict from a tuple of exponents, one for each coordinate, to a non-zero integer.
"""

import math
import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from decimal import Context
from fractions import Fraction
from itertools import chain
from typing import SupportsInt

import numpy as np

from pathtrace.arithmetic.rationals import Data, fractions

Polynomial = dict[tuple[int, ...], int]
Rows = list[tuple[int, ...]]

_SHOWN = 20
# LaTeX and MathJax escape these in different ways, so a name shows with spaces in their place.
_UNSAFE = re.compile(r"[\\{}$&#^_%~<>\x00-\x1f]")
_SCRIPTS = {"_": str.maketrans("0123456789", "₀₁₂₃₄₅₆₇₈₉"), "^": str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")}
_SYMBOLS = {
    r"\alpha": "α",
    r"\theta": "θ",
    r" \cdot ": "·",
    r"\,": " ",
    r"\dots": "…",
    r"\text{other }": "other ",
    "_j": "ⱼ",
}


@dataclass(frozen=True)
class Formula:
    """θⱼ = numerators[j] / denominator. Each is a polynomial: a dict from tuples of exponents to integers."""

    numerators: tuple[Polynomial, ...]
    denominator: Polynomial
    _names: Sequence[str] = field(repr=False, compare=False)
    entry_names: Sequence[str] | None = field(default=None, repr=False, compare=False)

    def __call__(self, t: Data) -> list[Fraction]:
        """θ at the coordinates t, exactly."""
        point = fractions(np.array(t, dtype=object).reshape(-1))

        def value(terms: Polynomial) -> Fraction:
            return Fraction(sum(c * math.prod(point**exponents) for exponents, c in terms.items()))

        return [value(numerator) / value(self.denominator) for numerator in self.numerators]

    def latex(self, digits: int = 3) -> str:
        """The formula, with coefficients rounded to so many significant digits."""
        scale = self._scale
        entries = r",\; ".join(latex(numerator, self._names, digits, scale) for numerator in self.numerators)
        below = latex(self.denominator, self._names, digits, scale)
        return r"\theta^* = " + ("" if below == "1" else rf"\frac{{1}}{{{below}}}") + rf"\left({entries}\right)"

    @property
    def _scale(self) -> int:
        """The denominator's leading coefficient, which is shown as 1."""
        return self.denominator[max(self.denominator, key=sum)]

    def __repr__(self) -> str:
        lines = self._lines(lambda name: f"θ[{name}]", _as_text)
        return "\n".join(f"{name} = {value}" for name, value in lines)

    def _repr_latex_(self) -> str:
        lines = self._lines(lambda name: rf"\theta_{{\text{{{_UNSAFE.sub(' ', name)}}}}}", str)
        body = r" \\ ".join(f"{name} &= {value}" for name, value in lines)
        return rf"$$\begin{{aligned}} {body} \end{{aligned}}$$"

    def _lines(self, named: Callable[[str], str], written: Callable[[str], str]) -> list[tuple[str, str]]:
        """Both sides of an equation for each of the first non-zero entries, and then for their denominator q."""

        def entry(j: int) -> str:
            return written(rf"\theta_{{{j}}}") if self.entry_names is None else named(self.entry_names[j - 1])

        scale = self._scale
        below = latex(self.denominator, self._names, 3, scale)
        entries = [(j, numerator) for j, numerator in enumerate(self.numerators, start=1) if numerator]
        lines = []
        for j, numerator in entries[:_SHOWN]:
            above = latex(numerator, self._names, 3, scale)
            lines.append((entry(j), written(above if below == "1" else f"({above}) / q")))
        if len(entries) > _SHOWN:
            lines.append((entry(entries[_SHOWN][0]), written(r"\dots")))
        elif len(entries) < len(self.numerators):
            lines.append((written(r"\text{other }\theta_j" if entries else r"\theta"), "0"))
        if entries and below != "1":
            lines.append(("q", written(below)))
        return lines


def _as_text(source: str) -> str:
    """This module's LaTeX, in Unicode."""
    for command, symbol in _SYMBOLS.items():
        source = source.replace(command, symbol)
    return re.sub(r"([_^])\{(-?\d+)\}", lambda script: script[2].translate(_SCRIPTS[script[1]]), source)


def polynomial(monomials: Iterable[tuple[int, ...]], coefficients: Iterable[SupportsInt]) -> Polynomial:
    """Coefficients that are left off at the end are 0."""
    return {monomial: int(c) for monomial, c in zip(monomials, coefficients, strict=False) if c}


def affine_monomials(dimension: int) -> list[tuple[int, ...]]:
    """1, t₁, t₂, …"""
    return [tuple(row) for row in np.eye(dimension + 1, dimension, -1, dtype=int).tolist()]


def in_plane(constant: Iterable[SupportsInt], slope: Iterable[SupportsInt]) -> Polynomial:
    """P(α₂) + α₁R(α₂), from the coefficients of P and R."""
    return {
        (first, power): int(c) for first, terms in enumerate((constant, slope)) for power, c in enumerate(terms) if c
    }


def formula_of(monomials: Rows, rows: Rows, names: Sequence[str]) -> Formula:
    """From the monomials, and their coefficients in each numerator and then in the denominator."""
    # Fused entries have one numerator between them.
    distinct = set(rows)
    divisor = math.gcd(*chain.from_iterable(distinct))
    terms = {row: polynomial(monomials, [c // divisor for c in row]) for row in distinct}
    *numerators, denominator = (terms[row].copy() for row in rows)
    return Formula(tuple(numerators), denominator, names)


def latex(terms: Polynomial, names: Sequence[str], digits: int, scale: int) -> str:
    """terms / scale, with the highest powers first."""
    text = ""
    for monomial in sorted(terms, key=lambda exponents: (sum(exponents), exponents), reverse=True):
        value = Fraction(terms[monomial], scale)
        factors = [
            name + (f"^{{{power}}}" if power > 1 else "") for name, power in zip(names, monomial, strict=True) if power
        ]
        size = number(abs(value), digits)
        if size != "1" or not factors:
            factors.insert(0, size)
        if text:
            text += " - " if value < 0 else " + "
        elif value < 0:
            text = "-"
        text += r"\,".join(factors)
    return text or "0"


def number(value: Fraction, digits: int) -> str:
    """A number of any size, to so many significant digits."""
    context = Context(prec=digits, Emin=-(10**9), Emax=10**9)
    rounded = context.divide(value.numerator, value.denominator).normalize(context)
    power = rounded.adjusted()
    if -4 < power < 5:
        return f"{rounded:f}"
    return rf"{rounded.scaleb(-power, context):f} \cdot 10^{{{power}}}"
