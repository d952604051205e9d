"""Planning on RDDL instances, with flattened or factored actions.

The parser and the planner are imported on use, since they would add a second to every other command.
"""

from selector.core.kind import Kind, Terms
from selector.planning.measure import CompetitionScore
from selector.planning.problems import Instances
from selector.planning.solvers import Planners

_SEEN = "came from domains seen in training. The result says nothing about new domains."
KIND = Kind(
    "rddl",
    Instances(),
    Planners(),
    CompetitionScore(),
    terms=Terms(solver="choice", family="domain", when_seen=_SEEN),
    default_model="actions",
)
