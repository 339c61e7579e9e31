"""Memory must grow in step with a graph, and the stack not at all. bench/large_graphs.py has the times."""

import os

import pytest

from large_graphs import GRAPHS, measure

SMALL = 10_000 if os.environ.get("ULNA_SLOW_TESTS") else 2_000


@pytest.mark.parametrize("name", GRAPHS)
def test_ten_times_the_nodes(ulna, tmp_path, name):
    small, large = (measure(ulna.words, GRAPHS[name](count), tmp_path) for count in (SMALL, 10 * SMALL))
    assert large.peak_bytes < 11 * small.peak_bytes
