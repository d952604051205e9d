"""pyRDDLGym's simulator with all constraints enforced, as the judge of what is legal."""

import warnings
from collections.abc import Mapping
from functools import cache
from typing import Any

import numpy as np
from ply import yacc
from pyRDDLGym import RDDLEnv
from pyRDDLGym.core.compiler.model import RDDLLiftedModel
from pyRDDLGym.core.parser.parser import RDDLParser
from pyRDDLGym.core.parser.reader import RDDLReader

from selector.common.files import StrPath
from selector.search.rddl.catalog import locate


@cache
def _parser() -> Any:
    parser = RDDLParser()
    parser.build(write_tables=False, debug=False, errorlog=yacc.NullLogger())
    return parser


def parse(text: str) -> Any:
    return _parser().parse(text)


def strict_environment(domain: StrPath, instance: StrPath | int) -> Any:
    """It ignores state-action-constraints, so they are made preconditions."""
    rddl = parse(RDDLReader(*map(str, locate(domain, instance))).rddltxt)
    rddl.domain.preconds, rddl.domain.constraints = rddl.domain.preconds + rddl.domain.constraints, []
    with warnings.catch_warnings(action="ignore"):
        return RDDLEnv(RDDLLiftedModel(rddl), None, enforce_action_constraints=True)


def allows(simulator: Any, action: Mapping[str, Any]) -> bool:
    tensors = simulator.prepare_actions_for_sim(action)
    changed = sum(np.sum(tensors[name] != default) for name, default in simulator.noop_actions.items())
    return changed <= simulator.rddl.max_allowed_actions and simulator.check_action_preconditions(
        tensors, True
    )
