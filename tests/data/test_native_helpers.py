import numpy as np
import pytest
from pyhybrid._native import both_ways, to_floats


def test_cells_become_exactly_what_float_gives():
    random = np.random.default_rng(0)
    values = random.normal(size=5000) * 10.0 ** random.integers(-6, 9, 5000)
    cells = [f"{value:.{i % 19}f}" for i, value in enumerate(values)]
    cells += ["-0", "-.5", "5.", "+1", "1e-3", " 2 ", "inf", "nan", "9" * 15, "9" * 30]
    assert to_floats(cells).tobytes() == np.array(list(map(float, cells))).tobytes()


@pytest.mark.parametrize("cell", ["", "-", ".", "1.2.3", "0.5(3)", "1-2", "é"])
def test_a_cell_that_is_no_number_is_named(cell):
    with pytest.raises(ValueError, match="could not convert"):
        to_floats(["1", cell])


def test_edges_get_the_directions_that_they_lack():
    random = np.random.default_rng(0)
    for count in range(40):
        index = random.integers(6, size=(count, 2)).T
        given = [(r, s, i) for i, (s, r) in enumerate(index.T.tolist()) if s != r]
        present = {(r, s) for r, s, _ in given}
        expected = sorted(given + [(s, r, i) for r, s, i in given if (s, r) not in present])
        edges, origins, parallel = both_ways(index, 6)
        assert list(zip(edges[:, 1], edges[:, 0], origins, strict=True)) == expected
        assert parallel == (len(present) < len(given))
    assert both_ways(np.array([[0], [6]]), 6) is both_ways(np.array([[-1], [0]]), 6) is None
