"""A narrower compact AlexNet from a trained one, which learns sooner than one from random weights."""

import numpy as np

from selector.training.model_file import Tensors

_LAYERS = (*(f"features.{3 * number}" for number in range(5)), "from_image", "head.1", "head.3")


def narrowed(tensors: Tensors, width: int) -> Tensors:
    """Each layer keeps the channels that carry most into the next. Mirror twins carry alike, so they stay together."""
    found, counts = dict(tensors), (width * 3 // 4, width, width, width, width, 4 * width, 2 * width)
    for number, count in enumerate(counts):
        layer, following = _LAYERS[number], f"{_LAYERS[number + 1]}.weight"
        own, onward = found[f"{layer}.weight"], found[following]
        if convolves := own.ndim == 4:
            beside = f"features.{3 * number + 1}"  # its normalisation
            strength = np.abs(found[f"{beside}.weight"])
        else:
            beside, strength = "from_extras" if layer == "from_image" else layer, np.linalg.norm(own, axis=1)
        if flattens := convolves and onward.ndim == 2:
            onward = onward.reshape(len(onward), -1, len(own)).swapaxes(1, 2)
        carried = strength * np.linalg.norm(onward.swapaxes(0, 1).reshape(len(own), -1), axis=1)
        kept = np.sort(np.argsort(-carried, kind="stable")[:count])
        for name, array in found.items():
            if name.rpartition(".")[0] in (layer, beside) and array.ndim:
                found[name] = array[kept]
        onward = onward[:, kept]
        found[following] = onward.swapaxes(1, 2).reshape(len(onward), -1) if flattens else onward
    return {name: array.copy() for name, array in found.items()}
