"""The benchmarks run for minutes or need peers, but a renamed module must not break them unseen."""

import importlib
from pathlib import Path

import pytest

SCRIPTS = sorted(path.stem for path in Path(__file__).parents[1].glob("benchmarks/*.py"))


@pytest.mark.parametrize("script", SCRIPTS)
def test_a_benchmark_imports(script):
    assert importlib.import_module(f"benchmarks.{script}").__doc__
