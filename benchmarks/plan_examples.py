"""Which of other people's examples the planner plays: rddlrepository's outside the competitions, and rddlsim's.

An example counts if one round, at ten trials a step, ends without an error. Of a problem in rddlrepository, that
is its first instance; in rddlsim's folder, every instance is an example. Finished ones are kept in the output file.
"""

import argparse
import json
import re
from collections.abc import Iterator
from importlib.util import find_spec
from pathlib import Path

from selector.common.errors import InputError
from selector.common.sources import Source
from selector.search.rddl.grounding import ground
from selector.search.rddl.parsing import parse, read_text
from selector.search.rddl.problem import without_comments
from selector.search.rddl.program import Program
from selector.search.thts.planner import Budget, Planner
from selector.search.thts.rounds import planner_seed, play_planned
from selector.search.thts.settings import Settings
from selector.search.thts.simulator import Simulator

Example = tuple[str, Path, Path, str | None]  # a label, the two files, and the instance's name


def repository() -> Iterator[Example]:
    package = find_spec("rddlrepository")
    assert package and package.origin
    archive = Path(package.origin).parent / "archive"
    for domain in sorted(archive.rglob("domain.rddl")):
        if "competitions" not in domain.parts:
            yield (
                str(domain.parent.relative_to(archive)),
                domain,
                min(domain.parent.glob("instance*.rddl")),
                None,
            )


def rddlsim(root: Path) -> Iterator[Example]:
    files = sorted(file for file in root.glob("files/rddl*/**/*.rddl*") if file.is_file())
    texts = {file: without_comments(read_text(Source(file))) for file in files}
    for file, text in texts.items():
        for name, wanted in re.findall(r"\binstance\s+([\w-]+)\s*\{\s*domain\s*=\s*([\w-]+)", text):
            beside = [file, *(other for other in files if other.parent == file.parent)]
            domain = next((x for x in beside if re.search(rf"\bdomain\s+{wanted}\s*\{{", texts[x])), file)
            yield f"{file.name} {name}", domain, file, name


def verdict(domain: Path, instance: Path, name: str | None) -> str:
    try:
        sources = [parse(read_text(Source(file)), file.name) for file in (domain, instance)]
        program = Program(ground(sources[0], sources[1].with_instance(name) if name else sources[1]))
        planner = Planner(program, Settings(actions="factored", memory=128), planner_seed(0))
        _, decisions = play_planned(Simulator(program), planner, Budget(trials=10), 0, 0)
    except InputError as refusal:
        return str(refusal)
    return "played" if decisions else "the initial state is terminal or has no legal action"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("out", type=Path, help="JSON file of results")
    parser.add_argument("--rddlsim", type=Path, help="a checkout of rddlsim")
    options = parser.parse_args()
    results = json.loads(options.out.read_text()) if options.out.exists() else {}
    suites = {
        "rddlrepository": repository(),
        **({"rddlsim": rddlsim(options.rddlsim)} if options.rddlsim else {}),
    }
    for suite, examples in suites.items():
        verdicts = results.setdefault(suite, {})
        for label, *example in examples:
            if label not in verdicts:
                verdicts[label] = verdict(*example)
                options.out.write_text(json.dumps(results, indent=1))
            print(f"{label}: {verdicts[label]}", flush=True)
        print(f"{suite}: {[*verdicts.values()].count('played')} of {len(verdicts)} played\n")


if __name__ == "__main__":
    main()
