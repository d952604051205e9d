from pathlib import Path

import pytest


@pytest.fixture
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def script(in_an_empty_folder):
    """Writes a shell script here, and gives its command."""

    def write(name, body):
        Path(name).write_text(f"#!/bin/sh\n{body}\n")
        Path(name).chmod(0o755)
        return f"./{name} {{problem}}"

    return write
