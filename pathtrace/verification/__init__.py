"""Proofs, in exact arithmetic, that a claimed partition is the true one.

Nothing here uses an engine or a problem class: the proof starts again from the raw data. `checking` has its outline.

1. `programs` states the problem in integers, with the domain mapped onto the unit cube.
2. `laws` solves the optimality conditions of each claimed pattern, and so finds where that pattern holds.
3. One of `intervals`, `curves`, `polytopes` and `plane` proves that the regions cover the cube, and finds which meet.
4. `formulas`, `boundaries` and `checking` compare what was found with what was claimed.

For a general program, `general` takes the place of the first three steps, or `rational` if its Hessian varies.
"""

from pathtrace.verification.checking import check
from pathtrace.verification.claim import (
    Affine,
    Certificate,
    CertifiedCell,
    Claim,
    ClaimedBoundary,
    RationalCertificate,
    RationalCertifiedCell,
)

__all__ = [
    "Affine",
    "Certificate",
    "CertifiedCell",
    "Claim",
    "ClaimedBoundary",
    "RationalCertificate",
    "RationalCertifiedCell",
    "check",
]
