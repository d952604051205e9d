"""Learn which solver to run on each problem."""
