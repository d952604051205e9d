"""Trial-based heuristic tree search over flattened and factored actions."""
