"""A table with one row a problem, as what a selector sees."""

import unicodedata
import warnings
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from selector.common.errors import InputError
from selector.common.files import StrPath
from selector.common.sheets import Sheet, label_key, read_sheet, spelled_alike
from selector.scenario.descriptions import FEATURE_STEP, Descriptions, FeatureStep
from selector.scenario.scenario import Scenario
from selector.tables import names as naming
from selector.tables.names import REPETITION_COLUMNS, match_names, report_matches, some
from selector.tables.numbers import MISSING, holds_numbers, number_or_missing, read_numbers

MAX_CATEGORIES = 20


def with_features(
    scenario: Scenario, path: StrPath, notes: list[str], decimal: str | None = None
) -> Scenario:
    """The table's features take the place of any others, as one free step. It fails for a problem that they lack."""
    sheet, names, of_row, columns = _open(path, scenario.problems.names)
    if unnamed := [column for column in columns if not sheet.names[column]]:
        raise sheet.error(0, f"the column with {sheet.cell(0, unnamed[0])!r} has no name. Name or delete it.")
    found = match_names(scenario.problems.names, names)
    titles, values = feature_columns(sheet, columns, notes, decimal)
    if not titles:
        raise InputError(f"{sheet.path} has no column of features beside the problems' names. Add some.")
    notes += report_matches(path, scenario.problems.names, names, found)
    features = _one_row_each(sheet, names, of_row, values)[found]
    features[found < 0] = np.nan
    old, new = (
        scenario.descriptions,
        Descriptions.at_hand(titles, features, [FeatureStep(FEATURE_STEP, tuple(titles))]),
    )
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
    sheet, problems, of_row, _ = _open(path)
    places = {name.casefold(): column for column, name in enumerate(sheet.names)}
    places |= {name: column for column, name in enumerate(sheet.names)}

    def place(name: str) -> int | None:
        return places.get(name, places.get(name.casefold()))

    numeric = {
        index: column for index, name in enumerate(feature_names) if (column := place(name)) is not None
    }
    values, absent = np.empty((len(sheet), len(feature_names))), []
    categories: dict[int, dict[int, str]] = {}
    for index, name in enumerate(feature_names):
        if index not in numeric:
            category, _, word = name.partition("=")
            if (column := place(category)) is None:
                absent.append(category)
            else:
                categories.setdefault(column, {})[index] = word
    if absent:
        raise InputError(
            f"{sheet.path} lacks features that the model was trained on: {some(list(dict.fromkeys(absent)), 5)}. "
            "Add their columns, with empty cells where a value is unknown."
        )
    for column, words in categories.items():
        known = set(map(label_key, [*words.values(), *MISSING]))
        if unseen := [text for text in sheet.distinct(column)[0] if label_key(text) not in known]:
            warnings.warn(
                f"{sheet.path}: {some(unseen)} under {sheet.names[column]!r} counts as unknown, "
                f"since the model knows only {some(list(words.values()), MAX_CATEGORIES)}.",
                stacklevel=2,
            )
        values[:, list(words)] = _indicators(sheet, column, list(words.values()))
    values[:, list(numeric)] = read_numbers(sheet, list(numeric.values()))[0]
    values[np.isinf(values)] = np.nan
    return tuple(problems), Descriptions.at_hand(
        feature_names, _one_row_each(sheet, problems, of_row, values), steps
    )


def _open(path: StrPath, wanted: Sequence[str] = ()) -> tuple[Sheet, list[str], np.ndarray, list[int]]:
    """The sheet, its problems, each row's problem, and the columns that describe them."""
    in_scenario = Path(path, "feature_values.arff")
    sheet = read_sheet(in_scenario if in_scenario.is_file() else path, naming.PROBLEM_COLUMNS)
    group = naming.group_column(sheet)
    columns = naming.matching_columns(sheet, wanted, [group])
    names, _, of_row = naming.problem_names(sheet, columns)
    # The start and the goal of a grid problem name it, and describe it too.
    keys = {
        columns[0],
        sheet.find(["repetition"]),
        None if group is None or holds_numbers(sheet, group) else group,
    }
    if len(names) < len(sheet):
        names, _, of_row = naming.problem_names(sheet, columns, group)
        keys |= {group, sheet.find(REPETITION_COLUMNS) if len(names) < len(sheet) else None}
    return (
        sheet,
        names,
        of_row,
        [x for x in range(len(sheet.names)) if x not in keys and not naming.is_index(sheet, x)],
    )


def _one_row_each(sheet: Sheet, names: Sequence[str], of_row: np.ndarray, values: np.ndarray) -> np.ndarray:
    if len(names) == len(sheet):
        return values
    if sheet.find(REPETITION_COLUMNS) is None:
        first = np.unique(of_row, return_index=True)[1][of_row]
        if (differs := ~np.isclose(values, values[first], 0, 0, equal_nan=True).all(axis=1)).any():
            row = int(differs.argmax())
            raise sheet.error(
                row,
                f"{names[of_row[row]]!r} has other values in {sheet.line_word} {sheet.lines[first[row]]}. "
                "Keep one row, or add a column 'repetition' to have them averaged.",
            )
    return mean_by_problem(values, of_row, len(names))


def feature_columns(
    sheet: Sheet, columns: Sequence[int], notes: list[str], decimal: str | None = None
) -> tuple[list[str], np.ndarray]:
    """Names and [rows, names]. A column of a few words becomes one feature a word, named `column=word`."""
    numeric = [column for column in columns if not _is_text(sheet, column)]
    names, parts = (
        [sheet.names[column] for column in numeric],
        [read_numbers(sheet, numeric, decimal=decimal)[0]],
    )
    parts[0][np.isinf(parts[0])] = np.nan
    for column in sorted(set(columns) - set(numeric)):
        name = sheet.names[column]
        texts = [unicodedata.normalize("NFKC", text) for text in sheet.distinct(column)[0]]
        words = sorted(set(spelled_alike(x for x in texts if x.casefold() not in MISSING)))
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
    """[rows, words], and NaN in a row that has none of them."""
    texts, codes = sheet.distinct(column)
    exact = np.array([[text == word for word in words] for text in texts])
    loose = np.array([[label_key(text) == label_key(word) for word in words] for text in texts])
    rows = np.where(exact.any(axis=1, keepdims=True), exact, loose)
    return np.where(rows.any(axis=1, keepdims=True), rows, np.nan)[codes]
