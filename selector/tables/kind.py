"""Results that were recorded elsewhere. To run a solver here is to look its result up."""

from selector.core.kind import Kind
from selector.tables.new_problems import choose_described
from selector.tables.problem_files import for_files
from selector.tables.problems import Tables
from selector.tables.results import RecordedValue
from selector.tables.solvers import Lookup

KIND = Kind(
    "table",
    Tables(),
    Lookup(),
    RecordedValue(),
    default_recipe="schedule",
    verbs={"predict": choose_described, "for_files": for_files},
)
