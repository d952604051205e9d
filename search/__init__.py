"""Our own problems and solvers."""
