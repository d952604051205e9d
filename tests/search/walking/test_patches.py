import numpy as np
import pytest
from scipy import ndimage

from selector.search.grid.grid import Grid
from selector.search.realtime.agent import Agent
from selector.search.walking.patches import LAND, WALL, WATER, patches_of, rebuilt, with_cell
from selector.search.walking.walkers import Walkers


def regions_of(patches, shape):
    y, x = np.indices(shape)
    labels = patches.labels.reshape(-1, patches.stride)[1:-1, 1:-1].astype(int)
    return patches.records["region"][labels * patches.sectors + y // 16 * patches.across + x // 16]


@pytest.mark.parametrize(
    ("shape", "walls"), [((1, 40), 0.1), ((33, 47), 0.0), ((35, 32), 0.4), ((50, 17), 0.6)]
)
def test_regions_and_moves_follow_every_change_of_wall(shape, walls):
    random = np.random.default_rng(1)
    wet = np.zeros(shape, bool)
    wet[10:22, 5:20] = True
    is_open = random.random(shape) >= walls
    grid = Grid(is_open & ~wet, water=is_open & wet)
    ground = Walkers(grid, [Agent()]).ground._replace(moves=grid.moves.copy())
    patches = patches_of(grid, ground)
    for _ in range(1200):
        y, x = random.integers(shape).tolist()
        if is_open[y, x] == (wanted := random.random() < 0.58):
            continue
        is_open[y, x] = wanted
        patches = with_cell(patches, ground, x, y, (WATER if wet[y, x] else LAND) if wanted else WALL)
        true = (ndimage.label(is_open & ~wet)[0] - ndimage.label(is_open & wet)[0])[is_open].tolist()
        found = regions_of(patches, shape)[is_open].tolist()
        assert len(set(true)) == len(set(found)) == len(set(zip(true, found, strict=True)))
    assert np.array_equal(ground.moves, Grid(is_open & ~wet, water=is_open & wet).moves)
    assert np.array_equal(patches.labels.copy(), rebuilt(patches, ground).labels)


def test_a_sector_may_hold_a_patch_for_each_cell():
    land = np.indices((16, 16)).sum(axis=0) % 2 == 0
    grid = Grid(land, water=~land)
    assert len(np.unique(regions_of(patches_of(grid, Walkers(grid, [Agent()]).ground), land.shape))) == 256
