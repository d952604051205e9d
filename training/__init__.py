"""Networks, recipes and the model file."""
