"""The proof for general programs, which checks the certificate that comes with a claim and solves nothing.

The certificate lists convex cells, each with a minimiser and its dual. `optimality` checks those, `regions` checks that
the cells are rightly grouped into regions, and `covering` that they leave nothing out.
"""
