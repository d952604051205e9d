"""Our learners by name. Each is imported when it is asked for, since some need torch and most need little."""

from pkgutil import resolve_name

from selector.common.errors import InputError
from selector.training.learner import Learner

RECIPES = {
    "costs": "costs:CostRegression",
    "graph": "graph:GraphRegression",
    "paper": "paper:BenefitClassification",
    "trees": "boosting:Boosting",
    "threshold": "threshold:Threshold",
    "known-maps": "known_maps:KnownMaps",
    "walking": "walking:Walking",
    "schedule": "schedule:Scheduling",
    "regression": "baselines:Regression",
    "pairwise": "baselines:Pairwise",
    "neighbours": "baselines:Neighbours",
    "single-best": "constant:SingleBest",
    "fixed-schedule": "constant:FixedSchedule",
}
BASELINES = ("regression", "pairwise", "neighbours")


def learner_named(name: str) -> Learner:
    if name not in RECIPES:
        raise InputError(f"Unknown recipe {name!r}. Choose one of {', '.join(RECIPES)}.")
    return resolve_name(f"{__name__}.{RECIPES[name]}")()
