"""Write the split of the MovingAI benchmark that every figure uses.

    python -m benchmarks.write_split DATA --out split.csv

The shipped models list their training and validation maps, and all others are for testing.
"""

import argparse
import csv
import zipfile
from pathlib import Path

import selector
from selector.maps.downloading import BENCHMARK_SETS

# Near-copies of another map, with the name of their group.
NEAR_COPIES = {
    "AR0526SR": "AR0331SR",
    "combat2": "combat",
    "den200n": "den200d",
    "hrt201n": "hrt201d",
    "lak100d": "lak100c",
    "lak100n": "lak100c",
    "lak504d": "lak304d",
    "lak507d": "lak307d",
    "ost000t": "ost000a",
    "rmtst01": "rmtst",
    "rmtst03": "rmtst",
}


def rows(data: Path) -> list[tuple[str, str, str, str]]:
    listed = selector.load_model("anxiety").metadata
    parts = {
        NEAR_COPIES.get(name, name): part
        for part, key in (("train", "training_maps"), ("validation", "validation_maps"))
        for name in listed[key].values()
    }
    found = []
    for game in BENCHMARK_SETS:
        with zipfile.ZipFile(data / f"{game}-map.zip") as archive:
            names = sorted(Path(name).stem for name in archive.namelist() if name.endswith(".map"))
        found += [(x, game, group := NEAR_COPIES.get(x, x), parts.get(group, "test")) for x in names]
    return found


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--out", type=Path, required=True)
    arguments = parser.parse_args()
    table = [("map", "set", "group", "part"), *rows(arguments.data)]
    with arguments.out.open("x", newline="") as file:
        csv.writer(file, lineterminator="\n").writerows(table)


if __name__ == "__main__":
    main()
