"""A user's own programs, run on files."""

from selector.core.kind import Kind
from selector.programs.problems import Files
from selector.programs.solvers import Programs, TimeWithinCutoff

KIND = Kind("command", Files(), Programs(), TimeWithinCutoff(), default_recipe="schedule")
