"""What the command line calls things."""

import re

import pytest
import typer

from selector.cli import app
from selector.training.recipes import RECIPES

COMMANDS = typer.main.get_command(app).commands


@pytest.mark.parametrize("kind", ["table", "programs"])
def test_output_about_other_solvers_never_says_agent_or_map(cli, tmp_path, kind):
    if kind == "table":
        (tmp_path / "runs.csv").write_text(
            "problem,a,b,c\n" + "".join(f"p{n},{n}.5,4,5\n" for n in range(1, 9))
        )
        first = ("import", "runs.csv", "--cutoff", 7)
    else:
        (tmp_path / "in").mkdir()
        for number in range(4):
            (tmp_path / f"in/{number}.cnf").write_text(f"p cnf {number} 0")
        first = ("label", "in", "--cutoff", 5, *(f"--solver={x}=cat {{problem}}" for x in "abc"))
    train, model = ("train", "labels", "--out", "m.safetensors", "--overwrite"), ("--model", "m.safetensors")
    compare = ("compare", "labels", "--folds", 2, "--recipe", "single-best", "--baseline", "none")
    right = [
        (*first, "--out", "labels"),
        (*train, "--recipe", "single-best", "--solver", "a", "--solver", "b"),
        (*compare, "--solver", "a", "--solver", "b", "--report", "comparison.md"),
        ("evaluate", "labels", *model, "--report", "evaluation.md"),
        ("predict", "labels", *model),
        ("portfolio", "labels"),
        ("export", "csv", "labels", "--out", "export.csv"),
    ]
    wrong = [
        (*train, "--solver", "z"),
        (*train, "--recipe", "paper"),
        (*compare, "--solver", "z"),
        ("portfolio", "labels", "--include", "z"),
        ("label", "labels", "--portfolio", "z", "--out", "labels"),
        ("solve", "labels", "--solver", "a", *model),
        ("predict", *model),
    ]
    if kind == "programs":
        wrong += [("label", "in", "--out", "other"), ("solve", "in/0.cnf"), ("predict", "in/0.cnf")]
    said = []
    for words in right + wrong:
        status, *texts = cli(*words)
        assert bool(status) == (words in wrong), texts
        said += texts
    said += [(tmp_path / name).read_text() for name in ("comparison.md", "evaluation.md", "export.csv")]
    assert not re.findall(r"(?i).*\b(?:agent|map)s?\b.*", "\n".join(said).replace(str(tmp_path), ""))


@pytest.mark.parametrize("name", [name for name, command in COMMANDS.items() if len(command.params) > 10])
def test_a_long_help_groups_its_options(name):
    assert sum(x.param_type_name == "option" and not x.rich_help_panel for x in COMMANDS[name].params) <= 10


def test_the_help_names_every_recipe():
    (recipe,) = (option for option in COMMANDS["train"].params if option.name == "recipe")
    assert set(RECIPES) <= set(re.findall(r"[\w-]+", recipe.help))


def test_no_command_has_one_flag_for_two_options():
    groups = list(COMMANDS.values())
    while groups:
        command = groups.pop()
        groups += getattr(command, "commands", {}).values()
        flags = [flag for parameter in command.params for flag in parameter.opts]
        assert len(flags) == len(set(flags)), command.name
