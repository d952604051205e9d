"""However a map is stored, it gives the same grid, or a message."""

import os
import pickle
import struct
import zlib

import numpy as np
import pyarrow.parquet as pq
import pytest
from matplotlib.image import imsave
from PIL import Image

import selector
from selector.common.errors import InputError
from selector.search.grid.collection import read_maps, read_scenarios
from selector.search.grid.grid import Grid
from selector.search.grid.map_file import format_map, load_map

pytestmark = pytest.mark.filterwarnings("error::UserWarning")

FREE = np.random.default_rng(0).random((9, 14)) > 0.25


def picture(path, values, **options):
    Image.fromarray(values).save(path, **options)
    return load_map(path).free


@pytest.mark.parametrize("dtype", ["?", "u1", "<i2", ">u2", ">i8", "f2", "<f4", ">f8"])
@pytest.mark.parametrize("top", [1, 255])
def test_every_dtype_and_layout_gives_bytes_of_0_and_1(tmp_path, dtype, top):
    values = FREE * np.uint8(top)
    values = values.view(bool) if dtype == "?" else values.astype(dtype)
    strided = np.repeat(values[::-1], 2, axis=1)[::-1, ::2]
    for array in (values, np.asfortranarray(values), strided):
        np.save(tmp_path / "m.npy", array)
        np.savez_compressed(tmp_path / "m.npz", array)
        for source in (array, tmp_path / "m.npy", tmp_path / "m.npz"):
            free = load_map(source).free
            assert free.flags.c_contiguous
            assert free.tobytes() == FREE.tobytes()


def test_an_array_from_pillow_gets_the_same_scores(cup):
    image = Image.fromarray(cup)
    expected = selector.predict(cup, (6, 5), (12, 5))
    assert selector.predict(np.asarray(image), (6, 5), (12, 5)) == expected
    assert selector.predict(image, (6, 5), (12, 5)) == expected


def test_masked_cells_are_walls_and_odd_values_are_named():
    assert np.array_equal(load_map(np.ma.array(np.ones(FREE.shape), mask=~FREE)).free, FREE)
    for values, named in (
        ([0, 1, 255], "0, 1, 255"),
        ([-1, 0, 100], "-1, 0, 100"),
        ([0, 1, np.nan], "0, 1, nan"),
    ):
        with pytest.raises(InputError, match=f"hold {named}"):
            load_map(np.array([values]))


def test_the_map_among_several_arrays(tmp_path):
    np.savez(tmp_path / "named.npz", cost=np.ones((2, 2)), free=FREE)
    np.savez(tmp_path / "only.npz", level=FREE, origin=[0, 0])
    np.savez(tmp_path / "unclear.npz", one=FREE, two=~FREE)
    with pytest.warns(UserWarning, match="unclear.npz"):
        assert [grid.free.tobytes() for grid in read_maps([tmp_path])] == [FREE.tobytes()] * 2
    with pytest.raises(InputError, match="holds the arrays one, two"):
        read_maps([tmp_path / "unclear.npz"])
    (tmp_path / "cut.npz").write_bytes((tmp_path / "only.npz").read_bytes()[:100])
    with pytest.raises(InputError, match="not a whole NumPy array"):
        load_map(tmp_path / "cut.npz")


@pytest.mark.parametrize(
    ("name", "dtype", "wall", "free"),
    [
        *(("m.png", "u2", 0, top) for top in (1, 255, 1023, 4095, 65535)),
        ("m.png", "u2", 30, 220),
        ("m.png", "u1", 0, 1),
        ("m.pgm", "u1", 0, 1),
        ("m.pgm", "u2", 0, 255),
        ("m.tif", ">u2", 0, 65535),
        ("m.tif", "i4", -1, 1),
        ("m.tif", "f4", 0.1, 0.9),
        ("m.tif", "f4", 0, 255),
        ("m.tif", "f4", np.nan, 1),
        ("m.webp", "u1", 0, 255),
        ("m.png", "u1", 0, 205),
    ],
)
def test_depths_and_ranges(tmp_path, name, dtype, wall, free):
    assert np.array_equal(picture(tmp_path / name, np.where(FREE, free, wall).astype(dtype)), FREE)


def deep_png(levels):
    def chunk(content):
        return struct.pack(">I", len(content) - 4) + content + struct.pack(">I", zlib.crc32(content))

    height, width, channels = levels.shape
    header = struct.pack(">IIBBBBB", width, height, 16, {1: 0, 2: 4, 3: 2, 4: 6}[channels], 0, 0, 0)
    rows = zlib.compress(b"".join(b"\0" + row.astype(">u2").tobytes() for row in levels))
    return b"\x89PNG\r\n\x1a\n" + chunk(b"IHDR" + header) + chunk(b"IDAT" + rows) + chunk(b"IEND")


def deep_tiff(levels, dtype="<u2", packed=False, photometric=2):
    height, width, channels = levels.shape
    order, pixels = dtype[0], levels.astype(dtype).tobytes()
    pixels = zlib.compress(pixels) if packed else pixels
    tags = {256: width, 257: height, 258: 8 * int(dtype[2]), 259: 8 if packed else 1, 262: photometric}
    tags |= {273: 8 + 2 + 12 * 8 + 4, 277: channels, 279: len(pixels)}
    entries = b"".join(struct.pack(f"{order}HHIHH", tag, 3, 1, value, 0) for tag, value in tags.items())
    return (
        (b"II" if order == "<" else b"MM")
        + struct.pack(f"{order}HIH", 42, 8, 8)
        + entries
        + bytes(4)
        + pixels
    )


DEEP = {
    "grey.png": lambda x: deep_png(x[..., None]),
    "grey-alpha.png": lambda x: deep_png(np.dstack([x, np.full_like(x, 65535)])),
    "colour.png": lambda x: deep_png(np.dstack([x, x, x])),
    "colour-alpha.png": lambda x: deep_png(np.dstack([x, x, x, np.full_like(x, 65535)])),
    "little.tif": lambda x: deep_tiff(np.dstack([x, x, x])),
    "big.tif": lambda x: deep_tiff(np.dstack([x, x, x]), ">u2"),
    "packed.tif": lambda x: deep_tiff(np.dstack([x, x, x]), ">u2", packed=True),
    "wide.tif": lambda x: deep_tiff(x[..., None], "<u4", photometric=1),
    "colour.ppm": lambda x: b"P6 14 9 65535 " + np.dstack([x, x, x]).astype(">u2").tobytes(),
}


@pytest.mark.parametrize("name", DEEP)
def test_low_levels_in_deep_pictures(tmp_path, name):
    path = tmp_path / name
    for wall, free in (0, 1), (0, 100), (20, 90), (255, 1023), (255, 65280):
        path.write_bytes(DEEP[name](np.where(FREE, free, wall)))
        assert np.array_equal(load_map(path).free, FREE), free
    path.write_bytes(DEEP[name](np.where(FREE, 100, 80)))
    with pytest.warns(UserWarning, match="lighter half"):
        assert np.array_equal(load_map(path).free, FREE)


def test_what_a_deep_picture_says_of_its_levels(tmp_path):
    for content in (
        deep_tiff(FREE[..., None] * (2**32 - 1), "<u4", photometric=1),
        deep_tiff(~FREE[..., None] * 100, photometric=0),
    ):
        (tmp_path / "m.tif").write_bytes(content)
        assert np.array_equal(load_map(tmp_path / "m.tif").free, FREE)
    assert np.array_equal(picture(tmp_path / "m.png", FREE.astype("u2"), transparency=1), FREE)
    assert picture(tmp_path / "m.png", FREE.astype("u2"), transparency=0).all()


@pytest.mark.parametrize(("name", "dtype"), [("m.png", "u2"), ("m.tif", "i4"), ("m.tif", "f4")])
def test_deep_levels_are_named_as_they_are_stored(tmp_path, name, dtype):
    Image.fromarray(np.array([[0, 20, 50]], dtype)).save(tmp_path / name)
    grid = load_map(tmp_path / name, wall=50, costs={20: 3})
    assert (grid.free.tolist(), grid.costs.tolist()) == ([[True, True, False]], [[1, 3, 1]])
    assert load_map(tmp_path / name, wall="black").free.tolist() == [[False, True, True]]
    with pytest.raises(InputError, match="the values 0, 20, 50"):
        load_map(tmp_path / name, wall=102)  # what 20 is scaled to


@pytest.mark.parametrize("ending", ["png", "tif", "webp", "jpg"])
def test_exif_orientation(tmp_path, ending):
    """By the EXIF standard's table of where the stored first row and column belong."""
    turned = (
        FREE,
        FREE[:, ::-1],
        FREE[::-1, ::-1],
        FREE[::-1],
        FREE.T,
        FREE.T[::-1],
        FREE.T[::-1, ::-1],
        FREE.T[:, ::-1],
    )
    for orientation, stored in enumerate(turned, 1):
        exif = Image.Exif()
        exif[0x0112] = orientation
        found = picture(tmp_path / f"m.{ending}", stored * np.uint8(255), exif=exif)
        assert np.array_equal(found, FREE), orientation


@pytest.mark.parametrize(
    ("name", "grey", "scale"), [("m.pgm", 205, 1), ("m.png", 128, 1), ("m.png", 205, 257), ("m.jpg", 205, 1)]
)
def test_unexplored_space_is_wall(tmp_path, name, grey, scale):
    shades = np.where(FREE, 254, grey)
    shades[:4][~FREE[:4]] = 0
    values = (shades * scale).astype("u1" if scale == 1 else "u2").repeat(8, 0).repeat(8, 1)
    with pytest.warns(UserWarning, match=f"grey {grey}"):
        assert np.array_equal(picture(tmp_path / name, values)[::8, ::8], FREE)


def test_other_light_shades_stay_free(tmp_path):
    ramp = np.tile(np.arange(256, dtype=np.uint8), (3, 1))
    assert np.array_equal(picture(tmp_path / "ramp.png", ramp), ramp >= 128)
    sand = np.array([[(0, 0, 0), (255, 255, 255), (255, 205, 74)]], np.uint8)
    assert Image.fromarray(sand).convert("L").getpixel((2, 0)) == 205
    assert picture(tmp_path / "sand.png", sand).tolist() == [[False, True, True]]


def test_pictures_without_light_or_without_dark(tmp_path):
    with pytest.warns(UserWarning, match="from 50 up"):
        assert np.array_equal(picture(tmp_path / "m.png", FREE * np.uint8(100)), FREE)
    with pytest.warns(UserWarning, match="no walls"):
        assert picture(tmp_path / "m.png", np.where(FREE, 255, 170).astype("u1")).all()
    with pytest.raises(InputError, match="one dark shade"):
        picture(tmp_path / "m.png", np.zeros((3, 3), "u1"))


def test_plots_and_labels_in_a_folder_are_not_maps(tmp_path, cup):
    (tmp_path / "cup.map").write_text(format_map(Grid(cup)))
    imsave(tmp_path / "drawn.png", FREE, cmap="gray")
    selector.label(tmp_path, generate=3, agents=["lrta"], out=tmp_path / "labels")
    assert [grid.name for grid in read_maps([tmp_path])] == ["cup", "drawn"]
    selector.solve(cup, (0, 0), (1, 0), agent="lrta", plot=tmp_path / "cup.png")
    selector.solve(cup, (0, 0), (1, 0), agent="lrta", plot=tmp_path / "walk.gif")
    with pytest.warns(UserWarning, match=r"cup.png \(it looks like a plot\).*walk.gif"):
        assert [grid.name for grid in read_maps([tmp_path])] == ["cup", "drawn"]
    with pytest.warns(UserWarning, match="is read as a map"):
        assert load_map(tmp_path / "cup.png").width > 100


def test_every_unknown_letter_is_named(tmp_path):
    (tmp_path / "m.map").write_text("height 2\nwidth 3\nmap\n.#.\nx\u017f#\n")
    with pytest.raises(InputError, match="line 4: unknown terrain '#' at x = 1, and elsewhere 'x', '\u017f'"):
        load_map(tmp_path / "m.map")


def test_a_latin_1_file_name(tmp_path, cup):
    path = tmp_path / os.fsdecode(b"d\xe9j\xe0") / os.fsdecode(b"caf\xe9.map")
    try:
        path.parent.mkdir()
    except OSError:
        pytest.skip("this file system takes only UTF-8 names")
    path.write_text(format_map(Grid(cup)))
    path.with_suffix(".scen").write_text("0 café.map 0 0 1 0 1\n0 café.map 0 0 0 0 0\n", "utf-8")
    assert read_scenarios([tmp_path])[1][0].file.endswith("déjà/café.scen")
    selector.label(path.parent, agents=["lrta"], out=tmp_path / "labels")
    assert pq.read_table(tmp_path / "labels/runs")["map"].to_pylist() == ["café"]
    selector.solve(path, (0, 0), (1, 0), agent="lrta", plot=tmp_path / "walk.svg")
    assert "café" in (tmp_path / "walk.svg").read_text("utf-8")
    assert pickle.loads(pickle.dumps(Grid(cup, path.stem))).name == "café"
