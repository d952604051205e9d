import pytest

import selector
from selector.common.errors import InputError
from selector.core.registry import kind_named
from selector.core.units import Unit
from selector.labels.label_set import placed
from selector.labels.splits import read_split
from selector.tables.kind import KIND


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
        ("a,train\nb,test\n", "no header"),
        ("map,part\n", "holds no table"),
        ("map,part\na,\n", "line 2: fill in"),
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


def test_a_mistyped_row_is_refused_and_train_says_what_it_held_out(cli, labels, tmp_path):
    command = ("train", labels, "--split", "s.csv", "--recipe", "trees", "--epochs", 1, "--out", "m")
    (tmp_path / "s.csv").write_text("map,part\nmaze64-0-2.map,test\nmaez64-0-5,test\ncave64-0-1,val\n")
    assert "line 3: maez64-0-5 (test) matches nothing, and maze64-0-5," in cli(*command)[2]
    assert not (tmp_path / "m").exists()
    (tmp_path / "s.csv").write_text("map,part\nmaze64-0-2.map,test\ncave64-0-1,val\n")
    assert "Held out: 1 map for validation (cave64-0-1); 1 map for test (maze64-0-2)." in cli(*command)[1]


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    ("kind", "rows", "names", "refused"),
    [
        ("grid", "a,train b,test", "a", False),  # the test maps were never labelled
        ("grid", "a,train den520d,test", "a cave64-0-1 remix512-3-7", False),
        ("grid", "a,train b,train", "a c", False),
        ("grid", "a,train q,test", "a b", True),
        ("grid", "a,train q,validation", "a b", True),
        ("grid", "a,train cave64-0-11,test", "a cave64-0-1", True),
        ("rddl", "Elevators-2011,train Elevators-2014,test", "Elevators-2011/1", False),
        ("rddl", "Elevators-2011,train Elevator-2014,test", "Elevators-2011/1 Elevators-2014/1", True),
        ("rddl", "SysAdmin,train SysAdmn/3,test", "SysAdmin-2011/3", True),
        ("rddl", "a,train fiers,test", "a/1 fires/fires-0-1", True),
        ("table", "train/p1.cnf,train test/p1.cnf,test", "train/p1.cnf", False),
        ("table", "train/p1.cnf,train tset/p1.cnf,test", "train/p1.cnf test/p1.cnf", True),
    ],
)
def test_a_held_out_row_may_match_nothing_only_if_that_trains_on_nothing(
    tmp_path, kind, rows, names, refused
):
    (path := tmp_path / "s.csv").write_text("\n".join(["name,part", *rows.split()]))
    units, kind = (
        [Unit(name, "", name, 1) for name in names.split()],
        KIND if kind == "table" else kind_named(kind),
    )
    if refused:
        with pytest.raises(InputError, match=r"line 3: .* matches nothing"):
            placed(units, kind, path)
    else:
        assert {x.part for x in placed(units, kind, path)} == {"train"}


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
