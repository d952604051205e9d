"""A table with one row a problem, as what a selector sees."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from selector.common.errors import InputError
from selector.common.files import StrPath
from selector.scenario.descriptions import FEATURE_STEP, Descriptions, FeatureStep
from selector.scenario.scenario import Scenario
from selector.tables.names import (
    REPETITION_COLUMNS,
    ProblemRows,
    match_names,
    problem_rows,
    report_matches,
    some,
)
from selector.tables.numbers import MISSING, holds_numbers, number_or_missing, read_numbers
from selector.tables.sheets import Sheet, read_sheet

MAX_CATEGORIES = 20


def read_features(path: StrPath) -> tuple[tuple[str, ...], Descriptions, list[str]]:
    """The problems, their features as one free step, and notes. Numbered repetitions are averaged."""
    sheet, rows, columns = _open(path)
    notes: list[str] = []
    if unnamed := [column for column in columns if not sheet.names[column]]:
        raise sheet.error(0, f"the column with {sheet.cell(0, unnamed[0])!r} has no name. Name or delete it.")
    names, values = feature_columns(sheet, columns, notes)
    if not names:
        raise InputError(f"{sheet.path} has no column of features beside the problems' names. Add some.")
    steps = (FeatureStep(FEATURE_STEP, tuple(names)),)
    return tuple(rows.names), Descriptions.at_hand(names, _one_row_each(sheet, rows, values), steps), notes


def with_features(scenario: Scenario, path: StrPath, notes: list[str]) -> Scenario:
    """The table's features take the place of any others. For a problem that it lacks, the step fails."""
    names, table, own = read_features(path)
    found = match_names(scenario.problems.names, names)
    notes += own + report_matches(path, scenario.problems.names, names, found)
    features = table.features[found]
    features[found < 0] = np.nan
    old, new = scenario.descriptions, Descriptions.at_hand(table.feature_names, features, table.steps)
    kept = [place for place, step in enumerate(old.steps) if step.name == old.picture_step]
    steps = (*new.steps, *(old.steps[place] for place in kept))
    descriptions = replace(
        new,
        steps=steps,
        step_seconds=np.hstack([new.step_seconds, old.step_seconds[:, kept]]),
        step_status=np.hstack([new.step_status, old.step_status[:, kept]]),
        default_steps=tuple(step.name for step in steps),
        pictures=old.pictures,
        picture_step=old.picture_step,
    )
    return scenario.described(descriptions)


def read_features_for(
    path: StrPath, feature_names: Sequence[str], steps: Sequence[FeatureStep]
) -> tuple[tuple[str, ...], Descriptions]:
    """Problems as a model needs them. Columns are found by name, in any order, and others are not read."""
    sheet, rows, _ = _open(path)
    places = {name.casefold(): column for column, name in enumerate(sheet.names)}
    places |= {name: column for column, name in enumerate(sheet.names)}

    def place(name: str) -> int | None:
        return places.get(name, places.get(name.casefold()))

    numeric = {
        index: column for index, name in enumerate(feature_names) if (column := place(name)) is not None
    }
    values, absent = np.empty((len(sheet), len(feature_names))), []
    for index, name in enumerate(feature_names):
        if index not in numeric:
            category, _, word = name.partition("=")
            if (column := place(category)) is None:
                absent.append(category)
            else:
                values[:, index] = _indicators(sheet, column, [word])[:, 0]
    if absent:
        raise InputError(
            f"{sheet.path} lacks features that the model was trained on: {some(list(dict.fromkeys(absent)), 5)}. "
            "Add their columns, with empty cells where a value is unknown."
        )
    values[:, list(numeric)] = read_numbers(sheet, list(numeric.values()))[0]
    values[np.isinf(values)] = np.nan
    return tuple(rows.names), Descriptions.at_hand(feature_names, _one_row_each(sheet, rows, values), steps)


def _open(path: StrPath) -> tuple[Sheet, ProblemRows, list[int]]:
    in_scenario = Path(path, "feature_values.arff")
    sheet = read_sheet(in_scenario if in_scenario.is_file() else path)
    rows = problem_rows(sheet)
    # The start and the goal of a grid problem name it, and describe it too.
    keys = {*(rows.columns if len(rows.columns) <= 2 else rows.columns[:1]), sheet.find(["repetition"])}
    if len(rows.names) < len(sheet):
        keys.add(sheet.find(REPETITION_COLUMNS))
    return sheet, rows, [c for c in range(len(sheet.names)) if c not in keys and not sheet.is_row_number(c)]


def _one_row_each(sheet: Sheet, rows: ProblemRows, values: np.ndarray) -> np.ndarray:
    if len(rows.names) == len(sheet):
        return values
    if sheet.find(REPETITION_COLUMNS) is None:
        first = np.unique(rows.of_row, return_index=True)[1][rows.of_row]
        if (differs := ~np.isclose(values, values[first], 0, 0, equal_nan=True).all(axis=1)).any():
            row = int(differs.argmax())
            raise sheet.error(
                row,
                f"{rows.names[rows.of_row[row]]!r} has other values in {sheet.line_word} {sheet.lines[first[row]]}. "
                "Keep one row, or add a column 'repetition' to have them averaged.",
            )
    return mean_by_problem(values, rows.of_row, len(rows.names))


def feature_columns(sheet: Sheet, columns: Sequence[int], notes: list[str]) -> tuple[list[str], np.ndarray]:
    """Names and [rows, names]. A column of a few words becomes one feature a word, named `column=word`."""
    numeric = [column for column in columns if not _is_text(sheet, column)]
    names, parts = [sheet.names[column] for column in numeric], [read_numbers(sheet, numeric)[0]]
    parts[0][np.isinf(parts[0])] = np.nan
    for column in sorted(set(columns) - set(numeric)):
        name = sheet.names[column]
        words = sorted(word for word in sheet.distinct(column)[0] if word.casefold() not in MISSING)
        if not 1 < len(words) <= MAX_CATEGORIES:
            notes.append(f"{sheet.path}: the column {name!r} holds text, not numbers, and is left out.")
            continue
        notes.append(f"{sheet.path}: the column {name!r} holds words, and each becomes a feature.")
        names += [f"{name}={word}" for word in words]
        parts.append(_indicators(sheet, column, words))
    return names, np.hstack(parts) if len(parts) > 1 else parts[0]


def mean_by_problem(values: np.ndarray, problem: np.ndarray, problems: int) -> np.ndarray:
    """[problems, columns]: the mean of each problem's known values. Rows whose problem is -1 are left out."""
    means = np.full((problems, values.shape[1]), np.nan)
    for column, mean in zip(values.T, means.T, strict=True):
        known = (problem >= 0) & ~np.isnan(column)
        counts = np.bincount(problem[known], minlength=problems)
        np.divide(np.bincount(problem[known], column[known], problems), counts, out=mean, where=counts > 0)
    return means


def _is_text(sheet: Sheet, column: int) -> bool:
    if holds_numbers(sheet, column):
        return False
    return any(number_or_missing(text.casefold()) is None for text in sheet.distinct(column)[0])


def _indicators(sheet: Sheet, column: int, words: Sequence[str]) -> np.ndarray:
    texts, codes = sheet.distinct(column)
    rows = [[np.nan if text.casefold() in MISSING else text == word for word in words] for text in texts]
    return np.array(rows, float)[codes]
