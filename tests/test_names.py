"""A name means one thing, so that a search for it finds that thing."""

import re
from collections import Counter
from pathlib import Path

ROOT = Path(__file__).parents[1]
SOURCES = [
    path for top in ("selector", "search", "imaging", "training") for path in ROOT.glob(f"{top}/**/*.py")
]


def test_no_two_classes_share_a_name():
    files = {path.resolve() for path in SOURCES}
    names = Counter(
        name for path in files for name in re.findall(r"^class ([A-Z]\w*)", path.read_text(), re.M)
    )
    assert len(names) > 100 and [name for name, count in names.items() if count > 1] == []
