"""Finding and reading files, and what a mistake in one says."""

import runpy
from pathlib import Path

import pytest
import rddlrepository

from selector.common.errors import InputError
from selector.search.rddl.catalog import competition_instances, instances_named, locate
from selector.search.rddl.problem import load

TEXT = Path(__file__).with_name("language.rddl").read_text()


def test_the_catalog_has_280_instances_of_20_domains():
    instances = competition_instances()
    assert (len({locate(*each)[1] for each in instances}), len(dict(instances))) == (280, 20)


@pytest.mark.parametrize("typed", ["sysadmin", "SYSADMIN-2011", "sys_admin", "SysAdmin_MDP_ippc2011"])
def test_names_are_found_however_they_are_typed(typed):
    assert locate(typed, "01") == locate("SysAdmin-2011", 1)


def test_every_problem_of_the_repository_is_found_by_its_own_name():
    archive = Path(rddlrepository.__file__).parent / "archive"
    folders = [file.parent for file in archive.rglob("domain.rddl") if file.with_name("__init__.py").exists()]
    assert len(folders) >= 90
    for folder in folders:
        info = runpy.run_path(folder / "__init__.py")["info"]
        name = "_".join(filter(None, [info["name"], info["context"]]))
        file = min(folder.glob("instance*.rddl"))
        name += "_standalone" * (name == "Elevators")  # alone, that is the competitions'
        assert locate(name, file.stem.removeprefix("instance")) == (folder / "domain.rddl", file)
    assert load("knapsack", 0).horizon > 0
    assert instances_named("Eight") == [("Eight_arcade", 0), ("Eight_arcade", 1)]


def test_wildlife_preserve_has_a_domain_for_each_instance():
    assert load("WildlifePreserve", 12).name == "wildlife-preserve_inst_mdp__12"


@pytest.mark.parametrize(
    ("domain", "instance", "message"),
    [
        ("AcademicAdvising", 1, "write AcademicAdvising-2014 or AcademicAdvising-2018"),
        ("SysAdmn", 1, "Did you mean SysAdmin-2011"),
        ("Knapsack", 1, "Knapsack_or has only the instance 0"),
        ("SysAdmin", 11, "has instances 1 to 10"),
        ("missing.rddl", "instance.rddl", "missing.rddl: no such file"),
        (*reversed(locate("SysAdmin", 1)), "Give the domain file first"),
        (locate("SysAdmin", 1)[0], locate("Traffic", 1)[1], "is an instance of traffic_mdp"),
    ],
)
def test_wrong_names_are_explained(domain, instance, message):
    with pytest.raises(InputError, match=message):
        load(domain, instance)


@pytest.mark.parametrize(
    "saved",
    [
        TEXT.encode("utf-8-sig"),
        TEXT.replace("\n", "\r\n").encode(),
        ("// caf\u00e9\n" + TEXT).encode("cp1252"),
        (TEXT + "// \u00fcber, without a final newline").encode(),
    ],
)
def test_files_as_editors_save_them(saved, tmp_path):
    path = tmp_path / "mod\u00e8le 1.rddl"
    path.write_bytes(saved)
    model = load(path, path)
    assert (model.initial[:3], len(model.atoms), model.horizon, model.discount) == ((1, 1, 4), 6, 12, 0.9)


@pytest.mark.parametrize(
    ("right", "wrong", "message"),
    [
        ("storm = Bernoulli(", "storm = = Bernoulli(", "syntax error at '='"),
        ("storm = Bernoulli(", "storm = # Bernoulli(", "syntax error at '#'"),
        ("storm = Bernoulli(SPEED", "storm = Bernoulli(speed", "unknown name speed. Did you mean SPEED?"),
        ("Bernoulli(0.1)", "Dirichlet(mode, 1)", "Dirichlet is not supported"),
        ("age : {state", "level : {state", "It is a reserved word"),
        ("tanh[load]", "sigmoid[load]", "sigmoid is not supported"),
        ("guard : {action-fluent, bool", "guard : {action-fluent, real", "actions are out of scope"),
        ("storm : {interm-fluent", "storm : {observ-fluent", "observable models are out of scope"),
        ("guard : {action-fluent, bool", "guard : {action-fluent, int", "without a constant lower bound"),
        ("gear : {state-fluent, mode", "gear : {state-fluent, mood", "unknown type mood"),
        ("[stock(?b) / SIZE(?b)]", "[stock(?b) / SIZE(?c)]", "?c is not bound"),
        ("storm = Bernoulli(SPEED(gear)", "storm = Bernoulli(SPEED(fullest)", "must be of type mode"),
        ("storm = Bernoulli(SPEED(gear)", "storm = Bernoulli(SPEED", "SPEED takes 1 arguments, not 0"),
        ("storm = Bernoulli(", "storm = jammed' ^ Bernoulli(", "storm depends on itself"),
        ("age' = mod", "age' = 0.5 + mod", "the cpf of age' is not of type int"),
        ("SIZE(b2) = 2", "SIZE(b9) = 2", "b9 in SIZE is not of type bin"),
        ("SIZE(b2) = 2", "SIZE(b2) = 2.5", "SIZE is of type int and cannot be 2.5"),
        ("stock(b3) = 4", "stocks(b3) = 4", "stocks is not a state-fluent. Did you mean stock?"),
        ("horizon = 12", "horizon = pos-inf", "needs a horizon from 1 to 10,000"),
        ("discount = 0.9", "discount = 2", "the discount must be from 0 to 1"),
        ("non-fluents = three_bins", "non-fluents = two_bins", "no non-fluents block named two_bins"),
    ],
)
def test_a_mistake_is_named_with_its_file_and_line(right, wrong, message, tmp_path):
    path = tmp_path / "model.rddl"
    path.write_text(TEXT.replace(right, wrong, 1))
    with pytest.raises(InputError) as caught:
        load(path, path)
    line = TEXT[: TEXT.index(right)].count("\n") + 1
    assert str(caught.value).startswith(f"{path}, line {line}: ")
    assert message in str(caught.value)


@pytest.mark.parametrize(
    ("saved", "message"),
    [
        (b"", "no domain block"),
        (TEXT.encode("utf-16"), "Save the file as UTF-8"),
        (TEXT.rstrip()[:-1].encode(), "ends inside a block"),
        (b"domain d { pvariables { }; }", "has no cpfs section"),
        (TEXT.replace("b1, b2", ", ".join(f"b{n}" for n in range(30_000))).encode(), "the limit is 20,000"),
        (TEXT.replace("avg_{", "avg_{" + "?x : bin, " * 20).encode(), "combinations of objects"),
        (TEXT.replace("- guard", "- " * 5000 + "guard").encode(), "nested too deeply"),
    ],
    ids=range(7),
)
def test_unusable_files_are_refused(saved, message, tmp_path):
    path = tmp_path / "model.rddl"
    path.write_bytes(saved)
    with pytest.raises(InputError, match=message):
        load(path, path)
