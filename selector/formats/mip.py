"""MPS and LP files, read by HiGHS: the model's make-up, its relaxation, and its graph of variables and rows."""

import re
import tempfile
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import highspy
import numpy as np
from scipy import sparse

from selector.formats.format import MOST_BYTES, Features, Format, ratio, share, spread, whole_text
from selector.formats.graph import Graph, linked, side_by_side

SAMPLED_ENTRIES = 300_000
"""The graph and the picture see evenly spaced rows with about so many coefficients."""
_RELAXED_ENTRIES, _PIVOTS = 200_000, 1000
_RELAXATION = (
    "solved",
    "infeasible",
    "pivots",
    "objective",
    "fractional",
    "fractionality",
    "rounding_breaks",
    "tight_rows",
)


@dataclass(frozen=True)
class LinearModel:
    """Minimise `costs` within `bounds` [variables, 2] and `sides` [rows, 2]. No row has only a lower side."""

    matrix: Any
    costs: np.ndarray
    bounds: np.ndarray
    sides: np.ndarray
    integer: np.ndarray
    quadratic_terms: int

    @cached_property
    def binary(self) -> np.ndarray:
        return self.integer & (self.bounds[:, 0] >= 0) & (self.bounds[:, 1] <= 1)

    @cached_property
    def largest(self) -> np.ndarray:
        """The size of each row's largest coefficient."""
        return (
            np.maximum(abs(self.matrix).max(axis=1).toarray().ravel(), 1e-12)
            if len(self.sides)
            else np.zeros(0)
        )


def _quiet_highs() -> Any:
    highs = highspy.Highs()
    highs.setOptionValue("output_flag", False)
    return highs


def read(path: Path) -> LinearModel:
    text, highs = whole_text(path, MOST_BYTES), _quiet_highs()
    suffix, last = (".mps", "ENDATA") if re.search(r"(?m)^ROWS\s*$", text) else (".lp", "END")
    if not re.search(rf"(?im)^\s*{last}\b", text[-100_000:]):
        raise ValueError(f"it has no line {last}, as if it were cut short")
    with tempfile.TemporaryDirectory() as folder:  # HiGHS goes by the suffix, and unpacks few formats
        (plain := Path(folder, "model" + suffix)).write_bytes(text.replace("\r\n", "\n").encode())
        del text
        status = highs.readModel(str(plain))
    if status == highspy.HighsStatus.kError or not highs.getNumCol():
        raise ValueError(f"HiGHS finds no model in {suffix[1:].upper()} format in it")
    highs.ensureColwise()
    model = highs.getLp()
    entries, shape = model.a_matrix_, (model.num_row_, model.num_col_)
    matrix = sparse.csc_array(
        (np.array(entries.value_), np.array(entries.index_, int), entries.start_), shape
    )
    sides = np.column_stack([model.row_lower_, model.row_upper_])
    turned = np.isinf(sides[:, 1])
    sides[turned] = -sides[turned, ::-1]
    kinds = np.array([int(kind) for kind in model.integrality_] or [0] * shape[1])
    return LinearModel(
        sparse.csr_array(matrix * np.where(turned, -1.0, 1.0)[:, None]),
        np.array(model.col_cost_) * int(model.sense_),
        np.column_stack([model.col_lower_, model.col_upper_]),
        sides,
        np.isin(kinds, [int(highspy.HighsVarType.kInteger), int(highspy.HighsVarType.kSemiInteger)]),
        highs.getHessianNumNz(),
    )


def features(program: LinearModel) -> Features:
    matrix, (rows, variables), right = program.matrix, program.matrix.shape, program.sides[:, 1]
    present, sizes = abs(matrix).sign(), abs(matrix.data)
    lengths, equal = np.diff(matrix.indptr), program.sides[:, 0] == right
    all_binary, continuous = present @ program.binary == lengths, present @ ~program.integer
    plain = all_binary & np.isclose(abs(matrix @ np.ones(variables)), lengths * program.largest)
    costs = abs(program.costs[program.costs != 0])
    return {
        "variables": variables,
        "rows": rows,
        "entries": matrix.nnz,
        "rows_per_variable": rows / variables,
        "density": ratio(matrix.nnz, rows * variables),
        "quadratic_terms": program.quadratic_terms,
        "integers": program.integer.sum(),
        "binary_share": share(program.binary),
        "general_share": share(program.integer & ~program.binary),
        "unbounded_share": share(np.isinf(program.bounds).any(axis=1)),
        "equalities": share(equal),
        "partitioning_rows": share(plain & equal),
        "packing_rows": share(plain & ~equal & (right > 0)),
        "covering_rows": share(plain & ~equal & (right < 0)),
        "knapsack_rows": share(all_binary & ~plain),
        "mixed_rows": share((continuous > 0) & (continuous < lengths)),
        "variable_bound_rows": share((lengths == 2) & (continuous == 1)),
        "whole_coefficients": share(sizes == sizes.round()),
        "negative_coefficients": share((matrix.data < 0)[~np.repeat(equal, lengths)]),
        "objective_density": len(costs) / variables,
        "objective_on_integers": ratio(abs(program.costs)[program.integer].sum(), costs.sum()),
        "distinct_costs": len(np.unique(program.costs)) / variables,
        **spread("row_length", lengths),
        **spread("column_length", np.bincount(matrix.indices, minlength=variables)),
        **spread("log_coefficient", np.log10(sizes)),
        **spread("log_cost", np.log10(costs)),
        **spread("right_side", (abs(right) / program.largest)[np.isfinite(right)]),
    }


def probe(program: LinearModel) -> Features:
    """The first pivots on the linear relaxation. The model is sorted first, since they depend on its order."""
    names, (rows, variables) = [f"relaxation_{name}" for name in _RELAXATION], program.matrix.shape
    if program.matrix.nnz > _RELAXED_ENTRIES:
        return dict.fromkeys(names, np.nan)
    ranks, highs = graph(program).ranks, _quiet_highs()
    across, down = np.argsort(ranks[:variables]), np.argsort(ranks[variables:])
    matrix, sides, integer = (
        program.matrix[down][:, across].sorted_indices(),
        program.sides[down],
        program.integer[across],
    )
    highs.addVars(variables, *program.bounds[across].T)
    highs.changeColsCost(variables, np.arange(variables), program.costs[across])
    highs.addRows(rows, *sides.T, matrix.nnz, matrix.indptr[:-1], matrix.indices, matrix.data)
    for option, value in (("solver", "simplex"), ("presolve", "off"), ("simplex_iteration_limit", _PIVOTS)):
        highs.setOptionValue(option, value)
    highs.run()
    status, info, values = highs.getModelStatus(), highs.getInfo(), np.array(highs.getSolution().col_value)
    off, rounded = abs(values - values.round())[integer], matrix @ np.where(integer, values.round(), values)
    found = (
        status == highspy.HighsModelStatus.kOptimal,
        status == highspy.HighsModelStatus.kInfeasible,
        info.simplex_iteration_count,
        ratio(info.objective_function_value, abs(program.costs).sum()),
        share(off > 1e-6),
        ratio(off.sum(), len(off)),
        share((rounded < sides[:, 0] - 1e-6) | (rounded > sides[:, 1] + 1e-6)),
        share(np.isclose(matrix @ values, sides[:, 1])),
    )
    return dict(zip(names, map(float, found), strict=True))


def graph(program: LinearModel) -> Graph:
    """Each row is scaled to a largest coefficient of 1, and the objective likewise."""
    kept, variables = slice(None, None, program.matrix.nnz // SAMPLED_ENTRIES + 1), len(program.costs)
    entries, sides, largest = program.matrix[kept].tocoo(), program.sides[kept], program.largest[kept]
    (rows, columns), costs = entries.coords, program.costs / (abs(program.costs).max() or 1)
    nodes = side_by_side(
        [program.integer, program.binary, costs, np.isinf(program.bounds).sum(axis=1)],
        [sides[:, 0] == sides[:, 1], np.arcsinh(np.nan_to_num(sides[:, 1] / largest, posinf=0)) / 2],
    )
    sizes, parts = (
        abs(entries.data) / largest[rows],
        (entries.data > 0, entries.data < 0, program.integer[columns]),
    )
    return Graph(
        nodes, [linked(len(nodes), variables + rows[x], columns[x], sizes[x]) for x in parts], variables
    )


_SIGNATURE = rb"^ROWS\s+[NLGE]\s|(?i:^\s*(subject to|s\.t\.)\s*$)"
FORMAT = Format("mip", (".mps", ".lp"), read, features, probe, graph, signature=_SIGNATURE)
