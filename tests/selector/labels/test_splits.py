import pytest

import selector
from selector.common.errors import InputError
from selector.core.registry import kind_named
from selector.labels.splits import read_split


def test_splits_keep_test_maps_and_near_copies_out_of_the_fit(maps, labels, tmp_path):
    names = sorted(path.stem for path in maps.glob("*.map"))
    parts = ["test", "test", "validation"] + ["train"] * 6
    split = tmp_path / "split.csv"
    split.write_text(
        "map,set,part\n"
        + "".join(f"{name},{name[:4]},{part}\n" for name, part in zip(names, parts, strict=True))
    )

    def trained(**options):
        selector.train(
            labels, out=tmp_path / "m", recipe="trees", epochs=1, split=split, overwrite=True, **options
        )
        metadata = selector.load_model(tmp_path / "m").metadata
        return sorted(metadata["training_maps"].values()), sorted(metadata["validation_maps"].values())

    assert trained() == (names[3:], names[2:3])
    assert trained(leave_out="room") == (names[3:6], names[2:3])
    split.write_text("map,group,part\n" + "".join(f"{name},{name[:4]},train\n" for name in names))
    fit, validation = trained()
    assert (len(fit), len({name[:4] for name in validation})) == (6, 1)


@pytest.mark.parametrize(
    "text",
    [
        "map,part\na,train\nb,validation\n",
        "\ufeffOur split, v2\r\n\r\n Part ; Map \r\nTrain;A.map\r\n;\r\nval;maps/b.map",
        'map\tpart\tnote\n"a"\ttrain\tx, y\nb\tvalidation\n',
        'map,note,part\na,"two\nlines",train\nb,,validation\n',
        "map part\na   train\nb validation\n",
    ],
)
def test_split_dialects(tmp_path, text):
    (tmp_path / "s.csv").write_bytes(text.encode())
    split = read_split(tmp_path / "s.csv")
    assert (split.get("a").part, split.get("b").part, split.get("c")) == ("train", "validation", None)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a,train\n", "no header"),
        ("map,part\n", "lists no map"),
        ("map,part\na\n", "line 2: fill in"),
        ("map,part\na,train\nA,test\n", "line 3: A is listed twice"),
        ("map,group,part\na,g,train\nb,g,test\n", "line 3: the group g lies in two parts"),
    ],
)
def test_bad_splits(tmp_path, text, message):
    (tmp_path / "s.csv").write_text(text)
    with pytest.raises(InputError, match=message):
        read_split(tmp_path / "s.csv")


@pytest.mark.parametrize(
    ("kind", "row", "matched", "missed"),
    [
        ("grid", "level4.png", "level4", "level40"),
        ("grid", r"C:\maps\Level4.MAP.scen", "level4", "maps"),
        ("grid", "level4.5", "level4.5", "level4"),
        ("grid", "b", "b@96x96", "b@home"),
        ("grid", "b@96x96", "b@96x96", "c@96x96"),
        ("grid", "b@96x96", "b", "bb"),
        ("rddl", "SysAdmin", "SysAdmin-2011/1", "Elevators-2011/1"),
        ("rddl", "sysadmin_mdp", "SysAdmin-2011/1", "sysadmin2/1"),
        ("rddl", "Elevators-2011", "Elevators-2014/2", "Wildfire-2014/2"),
        ("rddl", "SysAdmin/3", "SysAdmin-2011/3", "SysAdmin-2011/4"),
        ("rddl", "out/fires/fires-0-1.rddl", "fires/fires-0-1", "other/fires-0-1"),
    ],
)
def test_a_row_matches_the_names_that_it_stands_for(tmp_path, kind, row, matched, missed):
    (tmp_path / "s.csv").write_text(f"map,part\n{row},test\n")
    split = read_split(tmp_path / "s.csv", kind_named(kind).problems)
    assert (split.get(matched).part, split.get(missed)) == ("test", None)


def test_rows_that_disagree_about_an_instance_are_refused(tmp_path):
    (tmp_path / "s.csv").write_text("domain,part\nSysAdmin,train\nSysAdmin/3,test\n")
    with pytest.raises(InputError, match=r"lines 3 and 2: .* in different parts"):
        read_split(tmp_path / "s.csv", kind_named("rddl").problems).get("SysAdmin-2011/3")


def test_a_mistyped_row_is_reported_and_train_says_what_it_held_out(cli, labels, tmp_path):
    (tmp_path / "s.csv").write_text("map,part\nmaze64-0-2.map,test\nmaez64-0-5,test\ncave64-0-1,val\n")
    _, output, errors = cli(
        "train", labels, "--split", "s.csv", "--recipe", "trees", "--epochs", 1, "--out", "m"
    )
    assert "matches 1 row: line 3, maez64-0-5 (test), perhaps maze64-0-5." in errors
    assert "Held out: 1 map for validation (cave64-0-1); 1 map for test (maze64-0-2)." in output


def test_a_copy_of_a_test_map_is_not_trained_on(cup, tmp_path):
    grids = [
        selector.Grid(free, name) for name, free in zip("abcd", (cup, cup, cup.T, cup[:, ::-1]), strict=True)
    ]
    selector.label(grids, generate=20, portfolio="anxiety", out=tmp_path / "l")
    (tmp_path / "s.csv").write_text("map,part\na,test\nb,train\nc,train\nd,validation\n")
    result = selector.train(tmp_path / "l", recipe="trees", split=tmp_path / "s.csv", out=tmp_path / "m")
    assert result.held_out == {"validation": ["d"], "test": ["a", "b"]}


def test_a_clone_regenerates_the_benchmarks_split(movingai):
    from benchmarks.write_split import rows

    given = (movingai / "split.csv").read_text().split()[1:]
    assert sorted(map(",".join, rows(movingai))) == sorted(given)
