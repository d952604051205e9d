"""What choices are worth: one scorer, its statistics and its reports."""
