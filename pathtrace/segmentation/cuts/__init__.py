"""Cutting a signal into segments of least squared error.

A segmentation is held as its `cuts`: the positions 0 = t₀ < t₁ < … = n at which its segments start and stop. Its cost
is the squared error of the segments' means, plus a *price* for each segment. Floats bound the least cost up to each
position from below, which rules out nearly every segment. Exact arithmetic chooses among those that are left.
"""
