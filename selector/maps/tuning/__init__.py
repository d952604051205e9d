"""Finding good agents: the lecture's grid, or a search over all the blocks."""

import json
import warnings
from dataclasses import asdict
from pathlib import Path

from selector.common.errors import InputError, check_range
from selector.common.files import StrPath, write_atomically
from selector.common.progress import Progress, silent
from selector.core.workers import open_workers
from selector.labels.loading import DataLike, flagged, sampled
from selector.labels.running import hard_flags
from selector.maps.study_folder import load_maps, study_folder
from selector.maps.tuning.lecture_grid import LECTURE_GRID, LECTURE_SAMPLE, sweep
from selector.maps.tuning.scores import AgentScores, Score, ranked
from selector.search.realtime.agent import IdleBlockWarning
from selector.search.realtime.state import MAX_STEP_CAP

__all__ = ["Score", "tune"]

_SEARCH_SAMPLE = 12_000
_SCREEN_SHARE = 8
_SCREEN_MAX_STEPS = 500_000  # keeps hopeless agents from taking the search's time


def tune(
    data: DataLike,
    *,
    out: StrPath,
    method: str = "grid",
    objective: str = "geomean",
    trials: int = 200,
    generate: int | None = None,
    split: StrPath | None = None,
    part: str | None = None,
    sample: int | None = None,
    max_steps: int | None = None,
    seed: int = 0,
    workers: int | None = None,
    cluster: str | None = None,
    progress: Progress = silent,
) -> tuple[Score, ...]:
    """The agents tried, best first. With a split, `part` defaults to train. The same call resumes in `out`."""
    if method not in ("grid", "search"):
        raise InputError(f"--method is grid or search, not {method!r}.")
    if objective not in ("geomean", "mean"):
        raise InputError(f"--objective is geomean or mean, not {objective!r}.")
    check_range("--trials", trials, 1, 100_000)
    check_range("--max-steps", max_steps, 1, MAX_STEP_CAP)
    if sample is None:
        sample = LECTURE_SAMPLE if method == "grid" else _SEARCH_SAMPLE
    if split is not None and part is None:
        part = "train"
    with open_workers(workers, cluster) as pool:
        loaded = load_maps(
            "tune", data, pool, split=split, part=part, sample=sample, generate=generate, seed=seed
        )
        settings = {"method": method, "objective": objective, "max_steps": max_steps, "seed": seed}
        with study_folder(Path(out), "tune", settings, loaded.groups) as folder:
            if method == "grid":
                hard = flagged(loaded.groups, hard_flags(loaded.kind, loaded.groups, pool))
                scores = sweep(hard, LECTURE_GRID, objective, max_steps, folder, pool, progress)
            else:
                from selector.maps.tuning.bayesian import search_blocks

                few = sampled(loaded.groups, -(-loaded.problem_count // _SCREEN_SHARE), seed)
                screen = AgentScores(
                    few, min(max_steps or _SCREEN_MAX_STEPS, _SCREEN_MAX_STEPS), folder, pool
                )
                full = AgentScores(loaded.groups, max_steps, folder, pool)
                # The search draws such agents itself, so they are no mistake of the user's.
                with warnings.catch_warnings(action="ignore", category=IdleBlockWarning):
                    scores = search_blocks(
                        screen, full, objective=objective, trials=trials, seed=seed, progress=progress
                    )
            scores = ranked(scores, objective)
            write_atomically(
                folder / "ranking.json", json.dumps([asdict(score) for score in scores], indent=1)
            )
    return tuple(scores)
