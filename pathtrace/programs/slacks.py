"""How the slacks of a pattern are numbered. Kernels call these functions too.

A *pattern* is a row of n signs, with 0 at the free entries, whose weight vanishes everywhere. It is optimal where
its 2n *slacks* are not negative. For an entry j of the support, slack 2j is signⱼ zⱼ. For another penalised
entry, slacks 2j and 2j + 1 are wⱼ − uⱼ and wⱼ + uⱼ. Where z ≥ 0 is asked for, no entry is free, and slack 2j + 1
is never used. The unused slacks are positive constants.
"""

from typing import TypeVar

from pathtrace.arithmetic.arrays import IntArray
from pathtrace.arithmetic.compiling import step

Index = TypeVar("Index", int, IntArray)

# The first slack of each entry.
FIRST = slice(None, None, 2)


@step
def slacks_of(entry: Index) -> tuple[Index, Index]:
    return 2 * entry, 2 * entry + 1


@step
def entry_of(slack: Index) -> Index:
    return slack >> 1


@step
def side_of(slack: Index) -> Index:
    """The sign with which an entry joins the support when this slack vanishes."""
    return 1 - 2 * (slack & 1)


@step
def sign_beyond(sign: Index, slack: Index) -> Index:
    """What becomes of an entry's sign beyond one of its slacks."""
    return side_of(slack) * (sign == 0)


def flipped(pattern: IntArray, slack: int) -> IntArray:
    """The pattern beyond a slack, where that slack vanishes alone."""
    beyond = pattern.copy()
    beyond[entry_of(slack)] = sign_beyond(int(pattern[entry_of(slack)]), slack)
    return beyond
