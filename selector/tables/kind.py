"""Results that were recorded elsewhere. To run a solver here is to look its result up."""

from selector.core.kind import Kind
from selector.tables.problems import Tables
from selector.tables.solvers import Lookup, RecordedValue

KIND = Kind("table", Tables(), Lookup(), RecordedValue(), default_recipe="schedule")
