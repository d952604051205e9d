"""A large batch, shared among threads."""

import threading
import time

import numpy as np
import pytest

import selector
from selector.search.grid.problems import GridProblems
from selector.training import inference


def scorer_on(threads, monkeypatch):
    monkeypatch.setattr(inference, "THREADS", threads)
    return selector.Model(selector.load_model("portfolio").path).predictor


def among(problems):
    return selector.load_model("portfolio").describer.of([problems])


def random_problems(count):
    random = np.random.default_rng(count)
    starts, goals = random.integers(40, size=(2, count, 2))
    return GridProblems(selector.Grid(random.random((40, 40)) > 0.3, "noise"), starts, goals, np.ones(count))


class Watched:
    """Notes who draws, and fails if two do at once."""

    def __init__(self, renderer):
        self.renderer, self.image_shape = renderer, renderer.image_shape
        self.busy, self.threads, self.joined = False, set(), threading.Event()

    def render(self, group, rows):
        assert not self.busy
        self.busy = True
        self.threads.add(threading.get_ident())
        if len(self.threads) > 1:
            self.joined.set()
        time.sleep(0.01)
        self.busy = False
        return self.renderer.render(group, rows)


@pytest.mark.parametrize("count", [0, 1, 64, 65, 333])
def test_threads_change_no_score_and_draw_in_turn(count, monkeypatch):
    problems, alone, shared = random_problems(count), scorer_on(1, monkeypatch), scorer_on(3, monkeypatch)
    alone.renderer, shared.renderer = Watched(alone.renderer), Watched(shared.renderer)
    if count > 64:  # hold the first thread until another has drawn, however they are scheduled
        forward = shared._forward
        shared._forward = lambda *inputs: shared.renderer.joined.wait(30) and forward(*inputs)
    assert np.array_equal(shared.scores(among(problems)), alone.scores(among(problems)))
    assert alone.renderer.threads <= {threading.get_ident()}
    assert (len(shared.renderer.threads) > 1) == (count > 64)


def test_an_error_in_one_thread_reaches_the_caller(monkeypatch):
    scorer = scorer_on(2, monkeypatch)
    watched = scorer.renderer = Watched(scorer.renderer)

    def render(group, rows):
        if 100 in rows:
            raise selector.InputError("can't draw")
        return watched.renderer.render(group, rows)

    watched.render = render
    with pytest.raises(selector.InputError, match="can't draw"):
        scorer.scores(among(random_problems(333)))
