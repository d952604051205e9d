import numpy as np
import pytest
from numpy.testing import assert_array_equal
from PIL import Image

from selector.common.errors import InputError
from selector.imaging.picture_files import load_pictures
from selector.scenario.descriptions import FAILED, OK, Descriptions, FeatureStep
from selector.tables.feature_table import read_features_for, with_features
from selector.tables.groups import with_groups
from selector.tables.names import match_names
from selector.tables.pictures import match_pictures, read_pictures, with_pictures
from selector.tables.results import without_runs

NAN = np.nan
RESULTS = without_runs(("set/p1.cnf", "set/p10.cnf", "set/p2.cnf"), Descriptions.blank(3))


@pytest.fixture
def write(tmp_path):
    def write(text, name="table.csv"):
        (tmp_path / name).write_text(text)
        return tmp_path / name

    return write


@pytest.mark.parametrize(
    ("problems", "names", "found"),
    [
        (["p1", "p10"], ["/data/P10.cnf.gz", "C:\\x\\p1.cnf"], [1, 0]),
        (["a/p.cnf", "b/p.cnf"], ["x/b/p", "x/a/p"], [1, 0]),
        (["a/p", "b/p"], ["p"], [-1, -1]),
        (["train/p1.cnf", "train/p2.cnf"], ["test/p1.cnf", "/x/train/p2"], [-1, 1]),
        (["train/x/p1"], ["test/x/p1"], [-1]),
        (["p", "P"], ["P", "p"], [1, 0]),
        (["r-0.5", "r-0.7"], ["r-0.7.cnf", "r-0.9.cnf"], [-1, 0]),
    ],
)
def test_names_match_where_only_one_can_be_meant(problems, names, found):
    assert match_names(problems, names).tolist() == found


def test_features_join_results_by_name(write):
    results = with_features(
        RESULTS, write("Features\n;instance;size;ratio\n0;p2;3;0,5\n1;p1;NA;2\n2;p7;1;1\n"), notes := []
    )
    seen = results.descriptions
    assert seen.feature_names == ("size", "ratio")
    assert_array_equal(seen.features, [[NAN, 2], [NAN, NAN], [3, 0.5]])
    assert seen.step_status.tolist() == [[OK], [FAILED], [OK]]
    assert "lacks 1 of the 3 problems: 'set/p10.cnf'" in notes[0]
    assert "'p7'" in notes[1]


def test_prediction_finds_columns_by_name(write):
    trained = with_features(
        RESULTS, write("problem,size,kind,dense\np1,1,x,true\np2,2,y,false\n"), []
    ).descriptions
    assert trained.feature_names == ("size", "dense", "kind=x", "kind=y")
    new = write("remark,KIND,dense,size,name\n1 or 2,Y,1,7,r\nhm,z,0,inf,s\n")
    with pytest.warns(UserWarning, match="'z' under 'KIND' counts as unknown"):
        names, seen = read_features_for(new, trained.feature_names, trained.steps)
    assert names == ("r", "s")
    assert_array_equal(seen.features, [[7, 1, 0, 1], [NAN, 0, NAN, NAN]])
    with pytest.raises(InputError, match="lacks features that the model was trained on: 'dense', 'kind'"):
        read_features_for(write("problem,size\nr,7\n"), trained.feature_names, trained.steps)


def test_prediction_from_a_scenario(write, tmp_path):
    attributes = "".join(f"@attribute {name} real\n" for name in ("instance_id", "repetition", "x", "y"))
    write(f"@relation f\n{attributes}@data\np,1,1,?\np,2,2,?\n", "feature_values.arff")
    _, seen = read_features_for(
        tmp_path, ["y", "x"], [FeatureStep("cheap", ("x",)), FeatureStep("dear", ("y",))]
    )
    assert_array_equal(seen.features, [[NAN, 1.5]])
    assert seen.step_status.tolist() == [[OK, FAILED]]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("problem,x\nq,1\n", "matches none of the problems"),
        ("problem,x\np1,1\np1,2\n", "line 3: 'p1' has other values in line 2"),
        ("problem,x\np1,1\np2,big\n", "line 3: 'big' under 'x' is not a number"),
    ],
)
def test_faulty_features(write, text, message):
    with pytest.raises(InputError, match=message):
        with_features(RESULTS, write(text), [])


@pytest.mark.parametrize(
    "text",
    [
        "problem,group\np1,1\np2,2\np10,1\n",
        "hash,family,filename\np1,1,x.cnf\np2,2,y.cnf\np10,1,z.cnf\n",
        "p1 1\np2 2\np10 1\n",
        "My groups\nFamily;size;File\n1;5;p1\n2;5;p2\n1;5;p10\n",
    ],
)
def test_groups(write, text):
    assert with_groups(RESULTS, write(text), []).groups.tolist() == ["1", "1", "2"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("p1,g\np2,g\n", "no group for 'set/p10.cnf'"),
        ("p1,g\np2,g\np1,h\n", "line 3: 'p1' is in 'h' and in 'g'"),
    ],
)
def test_faulty_groups(write, text, message):
    with pytest.raises(InputError, match=message):
        with_groups(RESULTS, write(text), [])


@pytest.mark.parametrize(
    ("problems", "files", "found"),
    [
        (["p1", "p10"], ["p10.png", "p100.png"], [-1, 0]),
        (["p1", "p1-2"], ["p1-2_view.png", "p1_view.png"], [1, 0]),
        (["p1", "p2", "p3"], ["p1.5.png", "p2.png", "p3_1.png"], [-1, 1, -1]),
        (["p1", "p2"], ["p1_128.png", "p2_128.png"], [0, 1]),
        (["train/p1.cnf", "train/p2.cnf"], ["test/p1.png", "x/train_p2.png"], [-1, 1]),
        (["p1", "p2"], ["p1-2.png", "p1.png", "p2.png"], [1, 2]),
        (["d-p1.pddl", "d-p10.pddl"], ["d-p1.pddl-bolded-cs.png", "d-p10.pddl-bolded-cs.png"], [0, 1]),
        (["a/p.cnf", "b/p.cnf"], ["a/p.png", "b_p.cnf.PNG", "p.png"], [0, 1]),
    ],
)
def test_a_picture_belongs_to_the_name_that_it_starts_with(problems, files, found):
    assert match_pictures(problems, files, "folder")[0].tolist() == found


def test_two_pictures_of_each_problem_are_refused():
    with pytest.raises(InputError, match="one picture a problem"):
        match_pictures(["p"], ["grounded/p.png", "lifted/p.png"], "folder")


def test_pictures_join_results_and_keep_their_step(tmp_path, write):
    Image.new("L", (6, 4), 10).save(tmp_path / "p1-view.png")
    Image.new("RGB", (12, 12), (1, 2, 3)).save(tmp_path / "p10-view.bmp")
    write("not a picture", "._p2-view.png")
    results = with_features(with_pictures(RESULTS, tmp_path, []), write("problem,x\np1,1\np2,1\np10,1\n"), [])
    seen = results.descriptions
    assert seen.pictures.shape == (3, 4, 6, 3)
    assert seen.pictures[:, 0, 0].tolist() == [[10, 10, 10], [1, 2, 3], [0, 0, 0]]
    assert seen.step_status[:, [step.name for step in seen.steps].index(seen.picture_step)].tolist() == [
        OK,
        OK,
        FAILED,
    ]
    names, pictures = read_pictures(tmp_path, (4, 6, 3), ending=results.metadata["picture_ending"])
    assert names == ("p1", "p10")
    assert_array_equal(pictures, seen.pictures[:2])
    with pytest.raises(InputError, match=r"p2\.png cannot be read as a picture"):
        with_pictures(RESULTS, write("text", "p2.png").parent, [])


@pytest.mark.parametrize("suffix", ["png", "tif"])
def test_depth_turns_and_transparency_leave_the_picture_as_it_is_shown(tmp_path, suffix):
    shown = np.array([[0, 50, 100], [150, 200, 255]], np.uint8)
    exif = Image.Exif()
    exif[274] = 6
    Image.fromarray(shown.astype(np.uint16) * 257).save(tmp_path / f"deep.{suffix}")
    Image.fromarray(np.rot90(shown)).save(tmp_path / f"turned.{suffix}", exif=exif)
    Image.fromarray(np.dstack([shown * 0, 255 - shown])).save(tmp_path / f"clear.{suffix}")
    for path in tmp_path.iterdir():
        assert_array_equal(load_pictures([path]), shown[None, :, :, None], path.name)


@pytest.mark.parametrize(("kind", "suffix"), [(np.uint16, "png"), (np.int32, "tif"), (np.float32, "tif")])
def test_deep_pictures_share_one_scale_that_fits_their_levels(tmp_path, kind, suffix):
    paths = [tmp_path / f"{name}.{suffix}" for name in ("p1", "p2")]
    for path, levels in zip(paths, ([0, 100], [0, 1023]), strict=True):
        Image.fromarray(np.array([levels], kind)).save(path)
    assert load_pictures(paths[:1]).ravel().tolist() == [0, 100]
    trained = with_pictures(RESULTS, tmp_path, [])
    assert trained.descriptions.pictures[:, 0, 1, 0].tolist() == [25, 0, 255]
    paths[1].unlink()
    assert read_pictures(tmp_path, (1, 2, 1), white=trained.metadata["picture_white"])[1].max() == 25


def test_one_feature_beside_unnamed_problems(write):
    seen = with_features(RESULTS, write(",size\np1,10\np2,200\n"), []).descriptions
    assert_array_equal(seen.values(["size"]), [[10], [NAN], [200]])


def test_letter_case_and_accents_split_no_name_in_two(write):
    assert with_groups(RESULTS, write("p,group\np1,g\np10,G\np2,h\n"), []).groups.tolist() == ["g", "g", "h"]
    assert match_names(["caf\u00e9"], ["cafe\u0301.cnf"]).tolist() == [0]
    assert match_pictures(["caf\u00e9"], ["cafe\u0301.png"], "folder")[0].tolist() == [0]
