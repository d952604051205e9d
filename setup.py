"""Installs the top folders inside `selector`. All else about the package is in pyproject.toml."""

from setuptools import find_packages, setup

# A checkout has a link to each in selector/, for editors and type checkers. The build needs no links.
FOLDERS = ("search", "imaging", "training", "checkpoints")
inside = [f"selector.{name}" for name in find_packages(include=[f"{folder}*" for folder in FOLDERS])]

setup(
    packages=sorted({*find_packages(include=["selector*"]), *inside}),
    package_dir={"selector": "selector"} | {f"selector.{name}": name for name in FOLDERS},
)
