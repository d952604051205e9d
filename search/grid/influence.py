"""Costs from a picture or an array of their own, such as a tactical influence map."""

import numpy as np

from selector.common.errors import InputError
from selector.common.files import StrPath
from selector.common.sources import named_source
from selector.search.grid.array_file import ARRAY_SUFFIXES, parse_array
from selector.search.grid.image_file import IMAGE_SUFFIXES, on_white, open_picture

INFLUENCE_SUFFIXES = (*ARRAY_SUFFIXES, *IMAGE_SUFFIXES)

_BLACK = 10.0


def read_influence(path: StrPath, dearest: float | None) -> np.ndarray:
    """From 1 for white or no influence to `dearest` for black or the most. Without it an array holds the costs."""
    source = named_source(path)
    if source.suffix in IMAGE_SUFFIXES:
        shades = np.asarray(on_white(open_picture(source.read(), source)[0]).convert("L"))
        return 1 + ((dearest or _BLACK) - 1) * ((255 - shades) / 255)
    values = parse_array(source.read(), source, keys=("costs", "cost", "influence")).astype(float)
    if dearest is None:
        return values
    finite = np.isfinite(values)
    low, high = values[finite].min(initial=0), values[finite].max(initial=0)
    values[finite] = 1 + (dearest - 1) * ((values[finite] - low) / (high - low or 1))
    return values


def fitted_to(shape: tuple[int, ...], costs: np.ndarray, origin: str) -> np.ndarray:
    """Influence is often kept at another resolution. Each cell takes the value at its centre."""
    if costs.ndim != 2 or not costs.size or costs.shape[0] * shape[1] != costs.shape[1] * shape[0]:
        cure = "Transpose them" if costs.shape == shape[::-1] else "Give them its size, or its proportions"
        size = " x ".join(map(str, costs.shape[::-1]))
        raise InputError(f"{origin}: their size is {size}, but the map's is {shape[1]} x {shape[0]}. {cure}.")
    picks = (
        (2 * np.arange(side) + 1) * own // (2 * side) for side, own in zip(shape, costs.shape, strict=True)
    )
    return costs[np.ix_(*picks)]
