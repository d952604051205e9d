"""The lecture's choice of examples: drop outliers, cluster the benefits in three, and keep the outer two."""

import re
from dataclasses import dataclass

import numpy as np

from selector.common.errors import InputError

LECTURE_OUTLIERS = "0.067%"  # the share that the lecture's two-sigma rule removed


@dataclass(frozen=True)
class Clusters:
    """From the lowest mean benefit to the highest. `member` gives each problem's cluster, or -1 for an outlier."""

    member: np.ndarray
    sizes: list[int]
    means: list[float]

    def require_both_signs(self, rule: str) -> None:
        """The lowest cluster must be one in which the second solver hurts, not the crowd around zero."""
        low, middle, high = self.means
        for sign, stands_out in (("negative", low < -abs(middle)), ("positive", high > abs(middle))):
            if not stands_out:
                fewer = "" if rule.strip().lower() == "none" else ", remove fewer outliers (--outliers none),"
                raise InputError(
                    f"With --outliers {rule}, no cluster has a {sign} benefit beyond the crowd around zero "
                    f"(means {low:.1f}, {middle:.1f}, {high:.1f}), so there is no second class to learn. "
                    f"Label more problems{fewer} or use --recipe costs."
                )


def describe(clusters: Clusters) -> dict[str, object]:
    outliers = int((clusters.member < 0).sum())
    return {"outliers": outliers, "cluster_sizes": clusters.sizes, "cluster_means": clusters.means}


def find_outliers(benefits: np.ndarray, rule: str) -> np.ndarray:
    """`none`, `2sigma` for all beyond two standard deviations, or `0.1%` for that share of the most extreme."""
    text = "".join(rule.lower().split())
    distance = np.abs(benefits - benefits.mean())
    if text == "none":
        return np.zeros(len(benefits), bool)
    match = re.fullmatch(r"(\d+(?:\.\d+)?)(sigma|%)", text)
    if not match:
        raise InputError(
            f"--outliers is none, a distance such as 2sigma, or a share such as 0.1%, not {rule!r}."
        )
    if match[2] == "sigma":
        return distance > float(match[1]) * benefits.std()
    return np.argsort(np.argsort(-distance, kind="stable")) < round(float(match[1]) / 100 * len(benefits))


def cluster_benefits(benefits: np.ndarray, rule: str, seed: int) -> Clusters:
    from sklearn.cluster import KMeans

    kept = ~find_outliers(benefits, rule)
    if len(np.unique(benefits[kept])) < 3:
        raise InputError("Three clusters need three different benefits among the hard problems. Label more.")
    found = KMeans(3, n_init=10, random_state=seed).fit(benefits[kept, None])
    member = np.full(len(benefits), -1)
    member[kept] = np.argsort(np.argsort(found.cluster_centers_[:, 0]))[found.labels_]
    parts = [benefits[member == index] for index in range(3)]
    return Clusters(member, [len(part) for part in parts], [float(part.mean()) for part in parts])
