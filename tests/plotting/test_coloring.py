"""Neighbours never share a colour."""

import numpy as np
from scipy.spatial import Delaunay

from pathtrace.plotting.coloring import distinct_colors


def test_planar_map_takes_six_colours():
    starts, others = Delaunay(np.random.default_rng(0).random((2000, 2))).vertex_neighbor_vertices
    neighbors = np.split(others, starts[1:-1])
    colors = np.array(distinct_colors(neighbors))
    assert all(color not in colors[around] for color, around in zip(colors, neighbors, strict=True))
    assert set(colors) == set(range(6))


def test_clique_takes_as_many_as_it_needs():
    assert sorted(distinct_colors([[j for j in range(12) if j != i] for i in range(12)])) == list(range(12))
