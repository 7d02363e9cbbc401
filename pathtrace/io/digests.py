"""Digests of exact data, by which a resumed run knows its own files."""

import hashlib
from collections.abc import Mapping

import numpy as np

_FIRST_ARGUMENTS = {"A", "A_val", "b_val", "intercept", "sample_weight", "standardize", "l1_weights", "D"}


def digest(arguments: Mapping[str, object], others: Mapping[str, object]) -> str:
    """That of a problem's arguments and some other values.

    An argument that is newer than the first format counts only where it is used, so that older files still resume.
    """
    used = {
        name: value.toarray() if hasattr(value, "toarray") else value
        for name, value in arguments.items()
        if name in _FIRST_ARGUMENTS or not (value is None or value is False)
    }
    text = repr([(name, np.asarray(value).tolist()) for name, value in {**used, **others}.items()])
    return hashlib.sha256(text.encode()).hexdigest()[:16]
