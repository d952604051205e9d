"""A user's own programs, run on files."""

from selector.core.kind import Kind
from selector.programs.measures import TimeWithinCutoff
from selector.programs.problems import Files
from selector.programs.solvers import Programs

KIND = Kind("command", Files(), Programs(), TimeWithinCutoff(), default_recipe="schedule")
