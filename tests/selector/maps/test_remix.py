import numpy as np
import pytest
from scipy import ndimage

import selector
from selector.search.grid.collection import read_scenarios
from selector.search.grid.grid import Grid
from selector.search.grid.map_file import format_map
from selector.search.grid.remix import remix_map
from selector.search.grid.shortest import optimal_costs


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def test_remixes_are_seeded_distinct_and_have_true_lengths(cli, maps, tmp_path):
    words = ("data", "remix", maps, "--maps", 6, "--size", 40, "--problems", 20, "--out")
    assert cli(*words, "a")[0] == cli(*words, "b", "--workers", 1)[0] == 0
    assert cli(*words, "a")[0] == 1
    assert contents(tmp_path / "a") == contents(tmp_path / "b")
    groups, skipped = read_scenarios([tmp_path / "a"])
    assert (len({group.fingerprint for group in groups}), skipped) == (6, [])
    for group in groups:
        assert (group.grid.width, len(group)) == (40, 20)
        assert group.optimal == pytest.approx(optimal_costs(group.grid, group.starts, group.goals))


def test_only_train_maps_are_remixed(maps, tmp_path):
    first, *others = sorted(maps.glob("*.map"))
    split = tmp_path / "split.csv"
    split.write_text(f"map,part\n{first.stem},train\n{others[0].stem},test\n")
    selector.remix(maps, split=split, out=tmp_path / "a", maps=5, problems=3)
    selector.remix(first, out=tmp_path / "b", maps=5, problems=3)
    assert contents(tmp_path / "a") == contents(tmp_path / "b")


@pytest.mark.parametrize("shape", [(1, 2), (2, 90), (90, 3), (30, 30)])
def test_a_remix_is_one_area_whatever_the_shape(shape):
    random = np.random.default_rng(0)
    for _ in range(20):
        grid = remix_map(Grid(np.ones(shape, bool)), 32, random, "remix")
        assert ndimage.label(grid.free)[1] == 1
        assert grid.moves.any()


def test_a_map_without_ground_is_refused(tmp_path):
    (tmp_path / "dots.map").write_text(format_map(Grid(np.eye(9, dtype=bool))))
    with pytest.raises(selector.InputError, match="no map to remix"):
        selector.remix(tmp_path, out=tmp_path / "out")
