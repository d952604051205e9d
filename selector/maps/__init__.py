"""Pathfinding on maps by real-time agents: the kind `grid`, and its own verbs."""
