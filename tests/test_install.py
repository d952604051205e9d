import tomllib
from pathlib import Path

ROOT = Path(__file__).parents[1]


def test_the_light_install_is_the_full_one_without_torch():
    full = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]
    light = [
        line for line in (ROOT / "requirements-light.txt").read_text().splitlines() if line[:1].isalpha()
    ]
    assert light == [name for name in full if not name.startswith(("torch", "lightning"))]


def test_every_dependency_has_a_lower_bound_for_the_wheel_check_to_install():
    full = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]
    assert [name for name in full if ">=" not in name] == []
