"""Labels and models in other tools' formats."""
