"""Numbers that sum up a picture of any size: how much ink it has, where the ink lies, and its texture."""

import numpy as np

from selector.common.progress import Progress, silent

STATISTICS_A_CHANNEL = 202
_PIXELS_AT_ONCE = 1 << 17  # which stay in the cache
_CELLS = 8
_BANDS = 16
_SHADES = (0, 1, 3, 7, 15, 31, 63, 127, 200)
_DARKEST = (0, 0.001, 0.004, 0.016, 0.06, 0.25, 0.5, 1)
_SHARES = (0.02, 0.1, 0.25, 0.5, 0.75, 0.9, 0.98)
_LAGS = (
    (0, 1),
    (1, 0),
    (1, 1),
    (1, -1),
    (0, 2),
    (2, 0),
    (2, 2),
    (2, 1),
    (1, 2),
    (3, 1),
    (4, 0),
    (0, 4),
    (4, 4),
    (8, 0),
    (8, 2),
)


def statistics(pictures: np.ndarray, progress: Progress = silent) -> np.ndarray:
    """[n, statistics] for bytes [n, height, width, channels]. Each channel has its own."""
    count, height, width, channels = pictures.shape
    found = np.empty((count, channels, STATISTICS_A_CHANNEL), np.float32)
    step = max(_PIXELS_AT_ONCE // (height * width), 1)
    for first in range(0, count, step):
        for channel in range(channels):
            found[first : first + step, channel] = _of_channel(pictures[first : first + step, ..., channel])
        progress("Measuring pictures", min(first + step, count), count)
    return found.reshape(count, channels * STATISTICS_A_CHANNEL)


def pooling(pixels: int, cells: int) -> np.ndarray:
    """[cells, pixels]: the share of each of `cells` equal stretches of a line that each pixel covers."""
    edges = np.linspace(0, pixels, cells + 1)
    covered = np.clip(edges[:, None] - np.arange(pixels), 0, 1)
    return np.diff(covered, axis=0) * (cells / pixels)


def _of_channel(shades: np.ndarray) -> np.ndarray:
    count, height, width = shades.shape
    area, ink = height * width, 255 - shades.astype(np.float64)
    darkest = 255.0 - np.sort(shades.reshape(count, area), kind="stable")
    total = ink.sum(axis=(1, 2)) + 1
    columns = [np.log(total), darkest.std(axis=1), total / (np.count_nonzero(darkest, axis=1) + 1)]
    columns += [(darkest > shade).mean(axis=1) for shade in _SHADES]
    columns += [darkest[:, int(share * (area - 1))] for share in _DARKEST]
    for one, other in (
        (ink[:, 1:], ink[:, :-1]),
        (ink[:, :, 1:], ink[:, :, :-1]),
        (ink[:, 1:, 1:], ink[:, :-1, :-1]),
        (ink[:, 1:, :-1], ink[:, :-1, 1:]),
    ):
        columns.append(np.abs(one - other).sum(axis=(1, 2)) / total)
    shares = ink / total[:, None, None]
    for profile in (shares.sum(axis=1), shares.sum(axis=2)):
        columns += [(profile.cumsum(axis=1) < share).mean(axis=1) for share in _SHARES]
        columns += [profile.max(axis=1), profile.argmax(axis=1), (profile > 0).mean(axis=1)]
        columns += [-(profile * np.log(profile + 1e-9)).sum(axis=1)]
        columns += list(pooling(profile.shape[1], _BANDS) @ profile.T)
    cells = pooling(height, _CELLS) @ shares @ pooling(width, _CELLS).T
    texture = _texture(np.minimum(ink / (darkest[:, area // 1024, None, None] + 1), 1))
    return np.column_stack([*columns, cells.reshape(count, _CELLS**2), texture])


def _texture(ink: np.ndarray) -> np.ndarray:
    """In each quarter of the picture, how far ink goes with ink a few pixels away in each direction."""
    down, across = pooling(ink.shape[1], 2), pooling(ink.shape[2], 2).T
    alone = down @ ink**2 @ across + 1e-4
    together = [down @ (ink * np.roll(ink, lag, (1, 2))) @ across / alone for lag in _LAGS]
    return np.stack(together, axis=1).reshape(len(ink), 4 * len(_LAGS))
