"""Runs the manual's `sh` and `python` blocks, page by page, and follows its links.

Blocks that need the benchmark, a cluster or minutes are marked `console` or `py` instead.
"""

import re
import shlex
from pathlib import Path
from unittest import mock

import pytest

from selector.core.registry import _known

ROOT = Path(__file__).parents[1]
FOLDERS = ("selector", "search", "imaging", "training", "benchmarks")
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]


def blocks(page, languages="sh|python"):
    return re.findall(rf"^```({languages})\n(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL)


def title(page):
    return page.relative_to(ROOT).as_posix()


@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page)], ids=title)
@pytest.mark.filterwarnings("ignore:.*seen in training")
def test_examples_run(page, cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for _, text in blocks(page, "rddl"):
        Path(text.split()[1]).write_text(text)  # named in its first comment
    for language, text in blocks(page):
        if language == "python":
            with mock.patch.dict(_known):
                exec(text, {"__name__": "__main__"})
            continue
        for program, *words in (shlex.split(line, comments=True) for line in text.splitlines()):
            status, _, errors = cli(*words)
            assert (program, status) == ("selector", 0), errors


@pytest.mark.parametrize("page", PAGES, ids=title)
def test_links_lead_somewhere(page):
    for name, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / name if name else page
        assert target.exists(), name
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            assert anchor in [
                re.sub(r"[^\w-]", "", heading.lower().replace(" ", "-")) for heading in headings
            ], f"{name}#{anchor}"


def test_code_points_to_pages_that_exist():
    sources = (path for folder in FOLDERS for path in (ROOT / folder).rglob("*.py"))
    named = {name for path in sources for name in re.findall(r"docs/[\w/-]+\.\w+", path.read_text())}
    assert named and [name for name in named if not (ROOT / name).exists()] == []
