"""Tables for cross-validation: three that ship with scikit-learn, and some simulated designs."""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy import signal, sparse
from sklearn import datasets
from sklearn.preprocessing import OneHotEncoder, PolynomialFeatures, scale

Table = tuple[Any, np.ndarray]


def gaussian() -> Table:
    """200 x 50, with ten Gaussian coefficients and unit noise."""
    draw = np.random.default_rng(0).standard_normal
    X = draw((200, 50))
    return X, X[:, :10] @ draw(10) + draw(200)


def with_products(X: np.ndarray, y: np.ndarray, degree: int) -> Table:
    return PolynomialFeatures(degree, include_bias=False).fit_transform(scale(X)), y


def diabetes() -> Table:
    """The column of sex is left out, since its powers repeat it."""
    X, y = datasets.load_diabetes(return_X_y=True)
    return with_products(np.delete(X, 1, axis=1), y, 4)


def simulated(design: Callable[[np.random.Generator], Any], step: int = 1) -> Table:
    """Twenty columns, so many apart, have Gaussian coefficients. The noise has a variance of 1."""
    rng = np.random.default_rng(0)
    X = design(rng)
    return X, X[:, : 20 * step : step] @ rng.standard_normal(20) + rng.standard_normal(X.shape[0])


def _neighbours(rng: np.random.Generator) -> np.ndarray:
    return signal.lfilter([0.436], [1, -0.9], rng.standard_normal((300, 3000)))


def _genotypes(rng: np.random.Generator) -> np.ndarray:
    return rng.binomial(2, rng.uniform(0.1, 0.5, 3000), (300, 3000))


def _factors(rng: np.random.Generator) -> Any:
    return sparse.csr_array(OneHotEncoder(drop="first").fit_transform(rng.integers(20, size=(20_000, 15))))


def _words(rng: np.random.Generator) -> Any:
    return sparse.csr_array(rng.poisson(2 / np.arange(1, 3001) ** 0.7, (1000, 3000)))


STRUCTURED: dict[str, Callable[[], Table]] = {
    "digits": lambda: datasets.load_digits(return_X_y=True),
    "breast cancer with products": lambda: with_products(*datasets.load_breast_cancer(return_X_y=True), 2),
    "diabetes with products": diabetes,
    "correlated neighbours": lambda: simulated(_neighbours, 150),
    "genotypes": lambda: simulated(_genotypes),
    "sparse factors": lambda: simulated(_factors, 14),
    "sparse word counts": lambda: simulated(_words),
}
