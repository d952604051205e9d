"""Problems and their solvers."""
