"""Real processes on loopback: a Dask scheduler with two workers."""

import json
import os
import subprocess
import sys
import warnings
from pathlib import Path

import pyarrow.parquet as pq
import pytest
from distributed import Client

import selector
from selector.common.errors import InputError

DASK = Path(sys.executable).with_name("dask")


@pytest.fixture
def cluster(tmp_path):
    """The address, the workers and the scheduler. They run in an empty folder and are given no path of the data."""
    (empty := tmp_path / "elsewhere").mkdir()
    shared = ["--host", "127.0.0.1", "--scheduler-file", empty / "scheduler.json", "--no-dashboard"]
    shared += ["--dashboard-address", "127.0.0.1:0"]
    options = {
        "cwd": empty,
        "stderr": subprocess.DEVNULL,
        "env": os.environ | {"PYTHONPATH": str(Path(selector.__file__).parents[1])},
    }
    scheduler = subprocess.Popen([DASK, "scheduler", "--port", "0", *shared], **options)
    workers = [
        subprocess.Popen([DASK, "worker", "--nthreads", "1", "--no-nanny", *shared], **options)
        for _ in range(2)
    ]
    try:
        with Client(scheduler_file=empty / "scheduler.json", timeout=60, set_as_default=False) as client:
            client.wait_for_workers(2, timeout=60)
        yield json.loads((empty / "scheduler.json").read_text())["address"], workers, scheduler
    finally:
        for process in (*workers, scheduler):
            process.kill()
            process.wait()


def test_a_cluster_gives_the_local_results_even_if_a_worker_dies(cluster, maps, labels, tmp_path):
    address, workers, _ = cluster
    options = {"method": "search", "trials": 8, "sample": 200}
    on_cluster = selector.tune(maps, out=tmp_path / "far", cluster=address, **options)
    assert on_cluster == selector.tune(maps, out=tmp_path / "near", **options)

    def kill_one(activity, done, total):
        if 0 < done < total / 2:
            workers[0].kill()

    selector.label(maps, portfolio="portfolio", out=tmp_path / "labels", cluster=address, progress=kill_one)
    assert workers[0].wait(10) < 0
    assert pq.read_table(tmp_path / "labels/runs").equals(pq.read_table(labels / "runs"))


def test_a_cluster_gives_the_local_rddl_labels(cluster, instances, action_labels, tmp_path):
    selector.label(
        instances, portfolio="actions", trials=20, rounds=3, out=tmp_path / "labels", cluster=cluster[0]
    )
    assert pq.read_table(tmp_path / "labels/runs").equals(pq.read_table(action_labels / "runs"))


def test_workers_run_programs_in_the_callers_folder(cluster, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("solve").write_text('#!/bin/sh\nexit $(cat "$1")\n')
    Path("solve").chmod(0o755)
    Path("p.txt").write_text("20")
    selector.label("p.txt", solvers="mine=./solve {problem}", cutoff=30, out="labels", cluster=cluster[0])
    assert [(x["status"], x["exit_code"]) for x in pq.read_table("labels/runs").to_pylist()] == [("ok", 20)]


def test_a_malformed_address_is_a_clear_error(maps, tmp_path):
    with pytest.raises(InputError, match="No Dask scheduler"):
        selector.label(maps, portfolio="anxiety", out=tmp_path, cluster="nonsense://127.0.0.1:1")


def test_own_solvers_travel_and_a_failing_cluster_is_reported(cluster, cup, maps, tmp_path):
    address, workers, scheduler = cluster

    def give_up(grid, start, goal):
        return []

    assert (
        selector.label(cup, generate=5, agents=give_up, out=tmp_path / "a", cluster=address).unsolved_runs
        == 5
    )
    for worker in workers:
        worker.kill()
    said = []
    with warnings.catch_warnings(action="always"), pytest.raises(InputError, match="stopped answering"):
        warnings.showwarning = lambda text, *_: (
            "has no workers" in str(text) and (said.append(text), scheduler.kill())
        )
        selector.label(maps, portfolio="anxiety", out=tmp_path / "b", cluster=address)
    assert len(said) == 1


def test_a_cluster_keeps_to_a_budget(cluster, tmp_path):
    (problem := tmp_path / "problem.txt").write_text("a")
    solvers = {"quick": "cat {problem}", "slow": "tail -f {problem}"}
    options = {"solvers": solvers, "features": "awk 'END { print NR }' {problem}"}
    made = selector.label(
        problem, cutoff=60, time_budget=2, out=tmp_path / "labels", cluster=cluster[0], **options
    )
    assert (made.open_runs, made.computed_runs >= 2, made.budget_spent <= 2) == (1, True, True)
