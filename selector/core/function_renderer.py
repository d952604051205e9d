"""A renderer from a user's own function of one problem, or from their own renderer object."""

from typing import Any

import numpy as np

from selector.common.errors import InputError, check_range
from selector.core.contracts import Problems
from selector.scenario.runs import Settings

_SIDES = (16, 128)  # within these, a picture keeps the size of the first one
_MAX_SIDE, _MAX_CHANNELS = 1024, 16


class FunctionRenderer:
    def __init__(self, drawing: Any, problems: Problems, settings: Settings, example: Any) -> None:
        self._drawing, self._problems = drawing, problems
        self._settings = {"name": settings["name"], "own": settings["own"]}
        self.extra_count: int = getattr(drawing, "extra_count", 0)
        check_range("The image size", size := settings.get("size"), _SIDES[0], _MAX_SIDE)
        if shape := getattr(drawing, "image_shape", None) or settings.get("shape"):
            channels, height, width = shape
        else:
            *sides, channels = self._pictures(example, np.arange(1))[0].shape
            height, width = (size or int(np.clip(side + side % 2, *_SIDES)) for side in sides)
        self.image_shape = channels, height, width

    def settings(self) -> dict[str, Any]:
        return self._settings | {"shape": list(self.image_shape)}

    def render(self, group: Any, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        if hasattr(self._drawing, "render"):
            return self._drawing.render(group, rows)
        images = np.stack([self._fitted(picture) for picture in self._pictures(group, rows)])
        return images, np.zeros((len(rows), 0), np.float32)

    def _pictures(self, group: Any, rows: np.ndarray) -> list[np.ndarray]:
        problems = (self._problems.each(group.take(slice(row, row + 1))) for row in rows.tolist())
        return [_as_bytes(self._drawing(problem), name) for one in problems for name, problem in one.items()]

    def _fitted(self, picture: np.ndarray) -> np.ndarray:
        channels, height, width = self.image_shape
        if picture.shape[2] != channels:
            raise InputError(f"A picture has {picture.shape[2]} channels, and the first had {channels}.")
        if picture.shape[:2] == (height, width):
            return picture
        from PIL import Image

        planes = (Image.fromarray(np.ascontiguousarray(plane)) for plane in np.moveaxis(picture, 2, 0))
        return np.stack([np.asarray(x.resize((width, height), Image.Resampling.BOX)) for x in planes], axis=2)


def _as_bytes(drawn: Any, name: str) -> np.ndarray:
    picture = np.asarray(drawn)
    picture = picture[..., None] if picture.ndim == 2 else picture
    kind, top = picture.dtype.kind, 255 if picture.dtype.kind in "iu" else 1
    if kind not in "biuf" or picture.ndim != 3 or not picture.size or picture.shape[2] > _MAX_CHANNELS:
        raise InputError(
            f"The picture of {name} is {picture.dtype} of shape {picture.shape}. "
            f"Return numbers as [height, width] or [height, width, up to {_MAX_CHANNELS} channels]."
        )
    if kind == "b":
        return np.where(picture, np.uint8(255), np.uint8(0))
    if not 0 <= picture.min() <= picture.max() <= top:
        raise InputError(
            f"The picture of {name} runs from {picture.min():g} to {picture.max():g}. "
            "Return booleans, whole numbers from 0 to 255, or floats from 0 to 1."
        )
    return np.rint(picture * (255 / top)).astype(np.uint8)
