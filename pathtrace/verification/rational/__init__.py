"""The proof for programs with weights in the Hessian, in one or two dimensions. It checks a certificate.

That lists cells, each with a minimiser and its dual as quotients of polynomials. `cells` finds the conditions under
which those are optimal, and `sweep` proves that the cells leave nothing out, and finds which of them meet.
"""
