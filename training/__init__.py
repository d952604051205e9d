"""Everything that learns from a scenario, and the model file."""
