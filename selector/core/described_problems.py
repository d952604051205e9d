"""What is shared by problems that carry their features and pictures with them."""

from typing import Any

import numpy as np

from selector.common.errors import InputError
from selector.common.sources import without_suffixes
from selector.core.contracts import Problems
from selector.scenario.descriptions import Descriptions
from selector.scenario.runs import Columns, Settings


class DescribedProblems(Problems):
    """Their groups have `names` and `descriptions`."""

    def descriptions(self, group: Any) -> Descriptions:
        return group.descriptions

    def each(self, group: Any) -> dict[str, Any]:
        return {name: group.take(slice(row, row + 1)) for row, name in enumerate(group.names)}

    def aliases(self, name: str) -> list[str]:
        """Names are often paths: a split may leave out the suffix or the folders, or name the first folder."""
        folders, _, file = name.removeprefix("./").rpartition("/")
        return [
            name,
            without_suffixes(name),
            file,
            without_suffixes(file),
            folders,
            folders.partition("/")[0],
        ]

    def features(self, group: Any) -> Columns:
        """Those of the default steps, which a learner that plans no steps pays for."""
        seen = group.descriptions
        known = set(seen.default_features)
        return {name: seen.features[:, n] for n, name in enumerate(seen.feature_names) if name in known}

    def default_renderer(self, network: str) -> str:
        return "picture"

    def renderer(self, settings: Settings) -> Any:
        return _picture if settings["name"] == "picture" else super().renderer(settings)


def _picture(problem: Any) -> np.ndarray:
    if (pictures := problem.descriptions.pictures) is None:
        raise InputError(
            "A network needs pictures, and these problems have none. Give them some with `import --images` "
            "or `label --picture`, or leave out --recipe and --network."
        )
    return pictures[0]
