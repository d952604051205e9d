"""Named sets of grid agents."""

from selector.search.realtime.agent import parse_agent

CALM = "lrta+prune"
ANXIOUS = "lrta+prune+anxiety:3000:10:0.19"
ONE_HANDED = "lrta+prune+anxiety:3000:1:1+follow:left"
_PATIENCE = 15_000  # steps before an agent withdraws its bet on one way round
_MEETING_WEIGHT = 10  # 3 to 1,000 do about equally well on the validation maps


def _hugging(drive: str, hug: str = "0.7", lean: float = 0.0) -> tuple[str, ...]:
    """An agent and its mirror image."""
    blocks = f"{drive}+hug:{hug}+lean:{lean}+ties:NW:NE:SE:SW"
    if drive.startswith("revisits") and hug.endswith("left"):
        # Pruning breaks the trail along the wall, which an agent that follows its revisits with one hand depends on.
        agent = parse_agent(f"lrta+prune:30000+{blocks}+settle:{_PATIENCE}:300")
    elif lean or hug.endswith("left"):
        agent = parse_agent(f"lrta+prune:300+{blocks}+settle:{_PATIENCE}")
    else:
        agent = parse_agent(f"lrta+prune:300+{blocks}")
    return tuple(dict.fromkeys([str(agent), str(agent.mirrored())]))


_STEADY, _NERVOUS, _BY_LEARNING = "revisits:0.27:0.17:5", "revisits:1:0.6:5", "anxiety:330:0.9:0.07"
(TUNED,) = _hugging(_STEADY)

GRID_PORTFOLIOS = {
    "anxiety": (CALM, ONE_HANDED),
    "lecture": (CALM, ANXIOUS),
    # Chosen from the candidates with `selector portfolio`; docs/maps/gates.md has the method.
    "portfolio": (
        TUNED,
        CALM,
        *_hugging(_NERVOUS, "0.7:left", 0.1),
        *_hugging(_STEADY, lean=0.65),
        *_hugging(_BY_LEARNING, "0.45", 0.4),
        *_hugging(_BY_LEARNING, "0.45:left", 0.2),
        *_hugging(_STEADY, "0.7:left", -0.5),
    ),
    "candidates": (
        TUNED,
        CALM,
        ANXIOUS,
        *(agent for lean in (0.25, 0.45, 0.65) for agent in _hugging(_STEADY, lean=lean)),
        *(agent for lean in (-0.5, -0.25, 0, 0.3, 0.6) for agent in _hugging(_STEADY, "0.7:left", lean)),
        *_hugging(_NERVOUS, lean=0.45),
        *(agent for lean in (-0.3, 0.1, 0.4) for agent in _hugging(_NERVOUS, "0.7:left", lean)),
        *_hugging(_BY_LEARNING, "0.45", 0.4),
        *_hugging(_BY_LEARNING, "0.45:left", 0.2),
    ),
}


def portfolio_within(budget: int) -> tuple[str, ...]:
    """The walking gate's agents, each met by a search that spends the rest of a move's expansions; and rivals."""
    walkers = (TUNED, *_hugging(_NERVOUS, "0.7:left", 0.1), *_hugging(_STEADY, lean=0.65))
    if budget == 1:
        return *walkers, "tba:1", "tba:1+commit+weight:1000"
    return (
        *(f"{agent}+meet:{budget}:{_MEETING_WEIGHT}" for agent in walkers),
        TUNED,
        f"tba:{budget}",
        *(f"tba:{budget}:100000+commit+weight:{weight}" for weight in (3, 1000)),
        *(f"lss:{budget}+avoid+weight:{weights}" for weights in ("2", "8:8")),
    )
