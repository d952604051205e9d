"""Pathfinding on maps, by real-time agents."""

from selector.core.kind import Kind, Terms
from selector.maps.measure import Suboptimality
from selector.maps.prediction import predict_route
from selector.maps.problems import Maps
from selector.maps.solution import walk_one
from selector.maps.solvers import Agents

_SEEN = "had been seen in training. The result says nothing about new maps."
KIND = Kind(
    "grid",
    Maps(),
    Agents(),
    Suboptimality(),
    terms=Terms(solver="agent", quantity="travel", when_seen=_SEEN),
    default_model="portfolio",
    default_solver="tba:2000+commit",  # on terrain, agents that expand one cell a move wander far
    verbs={"predict": predict_route, "solve": walk_one},
)
