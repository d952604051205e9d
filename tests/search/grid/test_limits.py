"""What declares a size past a limit is refused for that, though its content is absent or tiny."""

import base64
import io
import json
import struct
import tracemalloc
import zipfile
import zlib

import numpy as np
import pytest
from PIL import Image

from selector import InputError, load_map
from selector.common.sources import MAX_FILE_BYTES
from selector.search.grid.collection import read_scenarios

SIDE, FILE = "outside the limit", "the limit is 128 MiB"


def refused(path, message, read=load_map, **options):
    with pytest.raises(InputError):  # so that imports don't count
        read(path, **options)
    tracemalloc.start()
    try:
        with pytest.raises(InputError, match=message):
            read(path, **options)
        assert tracemalloc.get_traced_memory()[1] < 16 << 20
    finally:
        tracemalloc.stop()


def npy(shape, dtype="|b1"):
    stream = io.BytesIO()
    np.lib.format.write_array_header_1_0(stream, {"shape": shape, "fortran_order": False, "descr": dtype})
    return stream.getvalue()


def zipped(name, content, declared=None):
    stream = io.BytesIO()
    with zipfile.ZipFile(stream, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr(name, content)
        archive.getinfo(name).file_size = declared or len(content)
    return stream.getvalue()


def png(width, height):
    header = b"IHDR" + struct.pack(">IIBBBBB", width, height, 8, 0, 0, 0, 0)
    return b"\x89PNG\r\n\x1a\n\0\0\0\r" + header + struct.pack(">I", zlib.crc32(header)) + b"\0\0\0\0IDAT"


def tmx(inner, width=2, height=2, more=""):
    size = f'width="{width}" height="{height}" tilewidth="8" tileheight="8"'
    return f'<map orientation="orthogonal" {size} {more}>{inner}</map>'.encode()


def tmj(layers, side):
    header = {"orientation": "orthogonal", "width": side, "height": side, "tilewidth": 8, "tileheight": 8}
    return json.dumps(header | {"layers": layers}).encode()


PACKED = base64.b64encode(zlib.compress(bytes(40 << 20), 1)).decode()
DATA = f'<data encoding="base64" compression="zlib">{PACKED}</data>'
JSON_LAYER = {"type": "tilelayer", "width": 2, "height": 2, "encoding": "base64", "compression": "zlib"}


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.map", b"height 8193\nwidth 1\nmap\n" + b".\n" * 10**6, SIDE),
        ("a.map", b"height 2\nwidth 1\nmap\n" + b".\n" * 10**6, SIDE),
        ("a.npy", npy((8193, 2)), SIDE),
        ("a.npz", zipped("free.npy", npy((2, 8193))), SIDE),
        ("a.npz", zipped("free.npy", npy((8192, 8192), "<f8"), 8 * 8192**2 + 128), FILE),
        ("a.npz", zipped("free.npy", b"\x93NUMPY\2\0\0\0\0\2" + b" " * (1 << 25)), "not a whole NumPy"),
        ("a.png", png(8193, 1), SIDE),
        ("a.png", png(10**5, 10**5), SIDE),
        ("a.pgm", b"P5 12000 12000 255 ", SIDE),
        ("a.gif", b"GIF89a" + struct.pack("<HH3xc4HB", 9000, 9000, b",", 0, 0, 1, 1, 0) + b"\2", SIDE),
        ("a.tmx", tmx("", 8193), SIDE),
        ("a.tmx", tmx(f'<layer width="8192" height="1280">{DATA}</layer>'), "2 x 2 cells"),
        ("a.tmx", tmx(f'<layer width="2" height="2">{DATA}</layer>'), "2 x 2 cells"),
        ("a.tmx", tmx(f"<group>{'<layer/>' * 5}</group>", 8192, 8192), "5 tile layers.*the limit"),
        ("a.tmx", tmx('<layer><data><chunk width="99999"/></data></layer>', more='infinite="1"'), "infinite"),
        ("a.tmx", b'<!DOCTYPE map [<!ENTITY a "b">]>' + tmx("&a;"), "entities"),
        ("a.tmj", tmj([], 8193), SIDE),
        ("a.tmj", tmj([JSON_LAYER | {"data": PACKED}], 2), "2 x 2 cells"),
        ("a.tmj", tmj([JSON_LAYER] * 5, 8192), "5 tile layers.*the limit"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_declared_sizes(tmp_path, name, content, message):
    (tmp_path / name).write_bytes(content)
    refused(tmp_path / name, message)
    (tmp_path / "maps.zip").write_bytes(zipped(name, content))
    refused(tmp_path / "maps.zip" / name, message)
    if name.endswith(("npy", "npz", "png")):
        refused(np.ones((2, 2)), message, costs=tmp_path / name)


@pytest.mark.parametrize("text", ["#\n" * 10**6, "#" * 8193, "# #" + "\n" * 10**5 + "#"], ids=len)
def test_bare_rows(tmp_path, text):
    (tmp_path / "a.txt").write_text(text)
    refused(tmp_path / "a.txt", SIDE, wall="#")


def test_an_icon_is_not_decoded_to_learn_its_size(tmp_path):
    Image.new("L", (16, 16), 255).save(tmp_path / "a.png", "ICO")
    refused(tmp_path / "a.png", "Save it again as PNG")


def sparse(path):
    with path.open("wb") as stream:
        stream.truncate(MAX_FILE_BYTES + 1)
    return path


@pytest.mark.parametrize("ending", ["map", "npy", "npz", "png", "tmx", "tmj", "scen"])
def test_large_files_and_members(tmp_path, ending):
    (tmp_path / "maps.zip").write_bytes(zipped(f"b.{ending}", b"x", MAX_FILE_BYTES + 1))
    if ending == "scen":
        refused([sparse(tmp_path / "a.scen")], FILE, read_scenarios)
        refused([tmp_path / "maps.zip"], FILE, read_scenarios)
    else:
        refused(sparse(tmp_path / f"a.{ending}"), FILE)
        refused(tmp_path / f"maps.zip/b.{ending}", FILE)


@pytest.mark.parametrize(
    "inner",
    [
        '<tileset firstgid="1" source="large"/>',
        '<objectgroup><object template="large"/></objectgroup>',
        '<objectgroup><object template="b.tx"/></objectgroup>',
    ],
)
def test_large_tilesets_and_templates(tmp_path, inner):
    sparse(tmp_path / "large")
    (tmp_path / "b.tx").write_text(
        '<template><tileset firstgid="1" source="large"/><object gid="1"/></template>'
    )
    (tmp_path / "a.tmx").write_bytes(tmx(inner))
    refused(tmp_path / "a.tmx", FILE)


def test_a_scenario_scales_no_map_past_the_limit(tmp_path):
    (tmp_path / "a.map").write_text("height 1\nwidth 2\nmap\n..\n")
    (tmp_path / "a.scen").write_text("version 1\n0 a.map 8193 8192 0 0 1 0 1\n")
    refused([tmp_path / "a.scen"], f"line 2.*{SIDE}", read_scenarios)
