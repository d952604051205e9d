"""Maps from text, Tiled's files, images and NumPy arrays."""

import os
import warnings

import numpy as np

from selector.common.errors import InputError
from selector.common.files import StrPath, decode
from selector.common.sources import Source, named_source
from selector.search.grid.array_file import ARRAY_SUFFIXES, holds_a_map, parse_array
from selector.search.grid.cells import ArrayCells, Cells, Settled
from selector.search.grid.grid import Grid
from selector.search.grid.image_file import IMAGE_SUFFIXES, Colours, is_plot
from selector.search.grid.reading import AS_SAVED, CostsLike, Reading, WallLike
from selector.search.grid.text_file import Letters
from selector.search.grid.text_file import format_map as format_map

TILED_SUFFIXES = (".tmx", ".tmj")
MAP_SUFFIXES = (".map", *TILED_SUFFIXES, *ARRAY_SUFFIXES, *IMAGE_SUFFIXES)
NAMED_SUFFIXES = (".json", ".txt")  # too common to be taken from folders

MapLike = StrPath | np.ndarray | Grid


def load_map(
    source: MapLike, *, wall: WallLike | None = None, costs: CostsLike | None = None, moves: int | None = None
) -> Grid:
    """A map from a `.map` or Tiled file, an image (light is free), a NumPy file or an array (true is free).

    `wall` names the letters, values, colours, tiles, layers or tile properties that are walls. `costs` is an array,
    the file of an influence map, a tile property, or a cost for each such name. `moves` is 4 or 8.
    """
    return as_grid(source, Reading(wall, costs, moves))


def as_grid(source: MapLike, reading: Reading) -> Grid:
    if isinstance(source, Grid):
        return source if reading.changes_nothing else reading.grid(Settled(source), source.name)
    if isinstance(source, str | os.PathLike):
        return read_map(named_source(source), reading)
    return Grid(source) if reading.changes_nothing else reading.grid(ArrayCells(source, Grid.name), Grid.name)


def read_map(source: Source, reading: Reading = AS_SAVED) -> Grid:
    return reading.grid(_cells(source, reading), source.stem)


def _cells(source: Source, reading: Reading) -> Cells:
    if source.suffix == ".zip":
        raise InputError(f"{source} is an archive. Name a map in it, as in {source}/NAME.map.")
    if source.suffix in (*TILED_SUFFIXES, ".json", ".tsx", ".tsj"):
        from selector.search.grid.tiled_cells import TiledCells

        return TiledCells(source)
    content = source.read()
    if source.suffix in ARRAY_SUFFIXES:
        return ArrayCells(parse_array(content, source), source)
    if source.suffix in IMAGE_SUFFIXES:
        if is_plot(content):
            warnings.warn(f"{source} looks like a plot, but is read as a map, a pixel a cell.", stacklevel=3)
        return Colours(content, source)
    return Letters(
        decode(content, source), source, more="".join(reading.prices), any_letter=bool(reading.walls)
    )


def why_no_map(source: Source) -> str | None:
    """Folders of maps collect other files with a map's ending. A damaged map is not one of them."""
    if source.suffix in IMAGE_SUFFIXES and is_plot(source.read()):
        return "it looks like a plot"
    if source.suffix == ".npz" and not holds_a_map(source.read()):
        return "it holds other arrays"
    return None


def parse_map(text: str, origin: object) -> np.ndarray:
    """Where the land is free."""
    return Letters(text, origin).grid(None, None).free.copy()
