"""The one table of runs, with its descriptions, its measure and its schedules."""
