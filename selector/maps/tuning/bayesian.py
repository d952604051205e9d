"""A search over all the lookahead-1 blocks, led by Optuna's tree-structured Parzen estimator."""

from typing import Any

import optuna

from selector.common.progress import Progress
from selector.maps.tuning.scores import AgentScores, Score
from selector.search.realtime.agent import OPERATORS, SIDES, parse_agent

_TRIALS_AT_ONCE = 4  # fixed, so that the search doesn't depend on the number of workers
_PROMOTION_MARGIN = 1.2
_TIE_ORDERS = ("nw", "nw:ne:se:sw", "n:e:s:w")
_PLAIN = {
    "prune": "always",
    "avoid": False,
    "weighted": False,
    "lateral": False,
    "leans": False,
    "ties": "nw",
}
_HUGGING = _PLAIN | {
    "prune": "when anxious",
    "level": 300,
    "hugs": True,
    "side": "both",
    "ties": "nw:ne:se:sw",
}
_FIRST_GUESSES = (
    _PLAIN
    | {"drive": "anxiety", "anxiety_rate": 50, "anxiety_decay": 1, "anxiety_span": 0.13, "hugs": False},
    _PLAIN
    | {"drive": "anxiety", "anxiety_rate": 3000, "anxiety_decay": 10, "anxiety_span": 0.19, "hugs": False},
    _PLAIN
    | {"drive": "revisits", "revisits_rate": 3, "revisits_decay": 1, "revisits_span": 3, "hugs": False},
    _HUGGING
    | {"drive": "anxiety", "anxiety_rate": 330, "anxiety_decay": 0.9, "anxiety_span": 0.07, "pull": 0.45},
    _HUGGING
    | {"drive": "revisits", "revisits_rate": 0.27, "revisits_decay": 0.17, "revisits_span": 5, "pull": 0.7},
)


def search_blocks(
    screen: AgentScores, full: AgentScores, *, objective: str, trials: int, seed: int, progress: Progress
) -> list[Score]:
    """Every agent meets the small `screen`; those near its best go on to `full`, whose scores are returned."""
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    study = optuna.create_study(sampler=optuna.samplers.TPESampler(seed=seed, n_startup_trials=24))
    for guess in _FIRST_GUESSES:
        study.enqueue_trial(guess)
    finalists: dict[str, Score] = {}
    best_screened = float("inf")
    for done in range(0, trials, _TRIALS_AT_ONCE):
        progress("Trying agents", done, trials)
        count = min(_TRIALS_AT_ONCE, trials - done)
        if done >= max(trials / 2, len(_FIRST_GUESSES)):
            # Most blocks do harm, so the second half keeps the best agent's and tunes only their numbers.
            for _ in range(count):
                study.enqueue_trial({k: v for k, v in study.best_params.items() if isinstance(v, bool | str)})
        asked = [study.ask() for _ in range(count)]
        agents = [_suggest_agent(trial) for trial in asked]
        screened = {score.agent: getattr(score.summary, objective) for score in screen.scores(agents)}
        best_screened = min(best_screened, *screened.values())
        promoted = [agent for agent in agents if screened[agent] <= best_screened * _PROMOTION_MARGIN]
        finalists |= {score.agent: score for score in full.scores(promoted)}
        for trial, agent in zip(asked, agents, strict=True):
            if agent in promoted:
                study.tell(trial, getattr(finalists[agent].summary, objective))
            else:
                trial.report(screened[agent], step=0)
                study.tell(trial, state=optuna.trial.TrialState.PRUNED)
    progress("Trying agents", trials, trials)
    return list(finalists.values())


def _suggest_agent(trial: optuna.Trial) -> str:
    def switch(name: str) -> Any:
        return trial.suggest_categorical(name, [False, True])

    def number(name: str, low: float, high: float, *, log: bool = True) -> float:
        return float(f"{trial.suggest_float(name, low, high, log=log):.2g}")

    blocks = ["lrta"] + ["avoid"] * switch("avoid")
    if switch("weighted"):
        blocks.append(
            f"weight:{1 + number('extra_weight', 1e-3, 10):.4f}:{1 + number('extra_cost', 1e-2, 30):.4f}"
        )
    if switch("lateral"):
        blocks.append(
            f"lateral:{number('share', 0, 1, log=False)}:{trial.suggest_categorical('op', OPERATORS)}"
        )
    drive = trial.suggest_categorical("drive", ["none", "anxiety", "revisits"])
    if drive != "none":
        rates, spans = ((5, 10_000), (0.01, 2)) if drive == "anxiety" else ((0.1, 100), (1.5, 50))
        rate, span = number(f"{drive}_rate", *rates), number(f"{drive}_span", *spans)
        blocks.append(f"{drive}:{rate}:{number(f'{drive}_decay', 0.05, 50)}:{span}")
        if switch("hugs"):
            blocks.append(f"hug:{number('pull', 0.01, 1)}:{trial.suggest_categorical('side', SIDES)}")
    pruning = trial.suggest_categorical("prune", ["never", "always", "when anxious"])
    if pruning != "never":
        blocks.append(
            "prune" if pruning == "always" or drive == "none" else f"prune:{number('level', 10, 3000)}"
        )
    if switch("leans"):
        blocks.append(f"lean:{number('lean', -0.3, 0.3, log=False)}")
    blocks.append(f"ties:{trial.suggest_categorical('ties', _TIE_ORDERS)}")
    return str(parse_agent("+".join(blocks)))
