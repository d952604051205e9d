"""`selector agents`."""

from typing import Annotated

import typer

from selector.cli import options
from selector.cli.output import print_json, print_table


def agents(
    names: Annotated[
        list[str] | None, typer.Argument(help="Short names, such as tuned.", show_default="all")
    ] = None,
    as_json: options.Json = False,
) -> None:
    """Spell out the short names of agents on maps."""
    from selector.search.realtime.agent import parse_agent
    from selector.search.realtime.short_names import NAMED, NAMED_BY_BUDGET, spelled_out

    spellings = {name: str(parse_agent(spelled_out(name))) for name in names or ()}
    spellings = spellings or NAMED | {f"{name}:N": full for name, full in NAMED_BY_BUDGET.items()}
    if as_json:
        print_json(spellings)
    else:
        print_table("Either form names an agent anywhere", ("name", "full spelling"), spellings.items())
