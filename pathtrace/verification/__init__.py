"""Proofs, in exact arithmetic, that a claimed partition is the true one."""

from pathtrace.verification.claim import Claim

__all__ = ["Claim"]
