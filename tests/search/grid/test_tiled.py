import base64
import gzip
import json
import zipfile
import zlib

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from matplotlib.path import Path as Outline

from selector import InputError, load_map
from selector.search.grid.collection import read_maps

GRASS, ROCK, MUD, BRIDGE = 1, 2, 3, 4
GROUND = np.array([[1, 1, 2, 1], [3, 3, 2, 1], [1, 3, 1, 1]], "<u4")
FLIPPED = GROUND | np.array([0, 0x80000000, 0x70000000, 0xF0000000], "<u4")
TILESET = """<tileset {} name="land" tilewidth="16" tileheight="16" tilecount="4" columns="4">
 <image source="absent.png"/>
 <tile id="0"><properties>
  <property name="solid" type="bool" value="false"/><property name="tint" type="color" value=""/>
 </properties></tile>
 <tile id="1" type="Rock"><properties><property name="solid" type="bool" value="true"/></properties></tile>
 <tile id="2"><properties>
  <property name="cost" type="float" value="2.5"/><property name="terrain" value="mud"/>
  <property name="Tank Cost" value="7"/>
 </properties></tile>
 <tile id="3"><properties><property name="cost" type="int" value="1"/></properties></tile>
</tileset>"""
EMBEDDED = TILESET.format('firstgid="1"')
PACKERS = {
    "": bytes,
    "zlib": zlib.compress,
    "gzip": gzip.compress,
    "zstd": lambda content: pa.compress(content, "zstd", asbytes=True),
}


def packed(tiles, compression):
    return base64.b64encode(PACKERS[compression](tiles.tobytes())).decode()


def layer(tiles=GROUND, name="Ground", form="csv"):
    if form == "csv":
        data = '<data encoding="csv">\n' + ",\n".join(",".join(map(str, row)) for row in tiles)
    elif form == "xml":
        data = "<data>" + "".join(f'<tile gid="{tile}"/>' for tile in tiles.ravel())
    else:
        data = f'<data encoding="base64" compression="{form}">\n  {packed(tiles, form)}\n'
    return f'<layer name="{name}" width="4" height="3" visible="0">{data}</data></layer>'


def tmx(*layers, tileset=EMBEDDED, size='width="4" height="3"', header='orientation="orthogonal"'):
    return f"""<?xml version="1.0" encoding="UTF-8"?>
<map version="1.10" {header} {size} tilewidth="16" tileheight="16">{tileset}
<imagelayer name="Sky"/>{"".join(layers)}</map>"""


@pytest.fixture
def read(tmp_path):
    def written_and_read(text, name="level.tmx", **options):
        (tmp_path / name).write_text(text)
        return load_map(tmp_path / name, **options)

    return written_and_read


def drawn(grid):
    return " ".join("".join("#."[cell] for cell in row) for row in grid.free.tolist())


def tmj(*layers, tilesets=()):
    header = {"orientation": "orthogonal", "width": 4, "height": 3, "tilewidth": 16, "tileheight": 16}
    return json.dumps(header | {"layers": layers, "tilesets": tilesets})


def assert_level(grid):
    assert np.array_equal(grid.free, GROUND != ROCK)
    assert np.array_equal(grid.costs, np.where(GROUND == MUD, 2.5, 1))


@pytest.mark.parametrize("form", ["csv", "xml", *PACKERS])
def test_every_encoding_of_flipped_tiles(read, form):
    assert_level(read("\ufeff" + tmx(layer(FLIPPED, form=form))))


@pytest.mark.parametrize("form", ["csv", *PACKERS])
def test_json_with_a_group_and_an_external_tileset(read, tmp_path, form):
    tiles = [
        {"id": 1, "properties": [{"name": "collides", "type": "bool", "value": True}]},
        {"id": 2, "properties": [{"name": "moveCost", "type": "float", "value": 2.5}]},
    ]
    (tmp_path / "land.tsj").write_text(json.dumps({"tilewidth": 8, "tileheight": 8, "tiles": tiles}))
    data = {"data": FLIPPED.ravel().tolist(), "encoding": "csv"}
    if form != "csv":
        data = {"data": packed(FLIPPED, form), "encoding": "base64"} | ({"compression": form} if form else {})
    size = {"width": 4, "height": 3}
    level = size | {"orientation": "orthogonal", "tilewidth": 8, "tileheight": 8}
    level["layers"] = [{"type": "group", "layers": [{"type": "tilelayer"} | size | data]}]
    level["tilesets"] = [{"firstgid": 1, "source": "land.tsj"}]
    assert_level(read(json.dumps(level), "level.tmj"))
    read(json.dumps(level), "level.json")
    assert_level(*read_maps([tmp_path / "level.json"]))


def test_an_archive_with_a_tileset_and_its_artwork(tmp_path):
    shifted = np.where(GROUND > 0, GROUND + 10, 0)
    with zipfile.ZipFile(tmp_path / "game.zip", "w") as archive:
        archive.writestr(
            "maps/a.tmx", tmx(layer(shifted), tileset='<tileset firstgid="11" source="../land.tsx"/>')
        )
        archive.writestr("land.tsx", TILESET.format(""))
        archive.writestr("land.png", b"")
    with pytest.warns(UserWarning, match="land.png .*artwork"):
        assert_level(*read_maps([tmp_path / "game.zip"]))


@pytest.mark.parametrize(
    ("wall", "tiles"),
    [
        ("rock", [ROCK]),
        ("terrain=Mud", [MUD]),
        ("solid=false", [GRASS]),
        (3, [MUD]),
        ("1, 3", [GRASS, MUD]),
        ("2-40", [ROCK, MUD]),
        (["land:2", "solid"], [ROCK, MUD]),
        ("land:3", []),
        (0, []),
        ("ground", [GRASS, ROCK, MUD]),
    ],
)
def test_naming_walls(read, wall, tiles):
    assert np.array_equal(~read(tmx(layer()), wall=wall).free, np.isin(GROUND, tiles))


def test_a_collision_layer_adds_walls_and_the_topmost_cost_wins(read):
    bridge, fence = np.zeros((2, 3, 4), int)
    bridge[1, 0], fence[0, 0] = BRIDGE, GRASS
    grid = read(
        tmx(layer(), layer(bridge, "Bridges"), f'<group name="Collision">{layer(fence, "a")}</group>')
    )
    assert np.array_equal(~grid.free, (GROUND == ROCK) | (fence > 0))
    assert grid.costs[1].tolist() == [1, 2.5, 1, 1]


def test_choosing_costs(read):
    assert read(tmx(layer()), costs="tank_cost").costs[1, 0] == 7
    assert read(tmx(layer()), costs="terrain=mud=4").costs[1, 0] == 4
    assert read(tmx(layer()), costs=["cost", np.full((3, 4), 2)]).costs[:2, 0].tolist() == [2, 5]
    assert read(tmx(layer()), costs="none").costs is None


def test_tiles_with_collision_shapes_are_walls(read):
    tileset = """<tileset firstgid="1" tilewidth="16" tileheight="16">
    <tile id="1"><objectgroup><object id="1" x="0" y="0" width="9" height="9"/></objectgroup></tile></tileset>"""
    assert np.array_equal(read(tmx(layer(), tileset=tileset)).free, GROUND != ROCK)


@pytest.mark.parametrize(
    ("shape", "rows"),
    [
        ('x="15" y="-1" width="35" height="18">', ".##. .... ...."),
        ('x="0" y="17" width="64" height="2">', ".... #### ...."),
        ('x="32" y="0" width="48" height="16" rotation="90">', ".#.. .#.. .#.."),
        ('x="16" y="48" width="32" height="32" gid="1">', ".... .##. .##."),
        ('x="0" y="0" width="64" height="48"><ellipse/>', ".##. #### .##."),
        ('x="50" y="40"><point/>', ".... .... ...#"),
        ('x="0" y="0"><polygon points="0,0 50,0 0,50"/>', "###. ##.. #..."),
        ('x="40" height="32">', "..#. ..#. ...."),
        ('y="20" width="48">', ".... ###. ...."),
        ('x="18" y="1"><polygon points="0,0 3,0 0,3"/>', ".#.. .... ...."),
        ('x="16"><polygon points="0,0 3,0 3,44 48,44 48,47 0,47"/>', ".#.. .#.. .###"),
        ('><polygon points="0,0 32,0 32,2 64,2 64,4 32,4 32,32 0,32"/>', "#### ##.. ...."),
        ('x="-1e9" y="-1e9" width="2e9" height="2e9">', "#### #### ####"),
        ('x="-9000" y="20"><polyline points="0,0 18000,0"/>', ".... #### ...."),
        ('x="-4" y="-4" width="72" height="56"><capsule/>', "#### #### ####"),
        ('x="2" width="60" height="48"><capsule/>', ".##. #### .##."),
        ('x="2" y="2"><polyline points="0,0 40,0 40,99"/>', "###. ..#. ..#."),
    ],
)
def test_objects_cover_cells(read, shape, rows):
    grid = read(tmx(f'<objectgroup name="Walls"><object id="1" {shape}</object></objectgroup>'))
    assert drawn(grid) == rows


def test_an_objects_cost_counts_only_on_request(read):
    zone = """<objectgroup><object id="1" x="0" y="0" width="32" height="16">
    <properties><property name="cost" value="50"/></properties></object></objectgroup>"""
    assert_level(read(tmx(layer(), zone)))
    assert read(tmx(layer(), zone), costs="cost").costs[0].tolist() == [50, 50, 1, 1]


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        (tmx(layer(), tileset=""), {}, "--wall. The map has the layers 'Ground'; the tiles 1, 2, 3"),
        (tmx(layer()), {"wall": "lava"}, "nothing called 'lava'.*properties 'solid'.*classes 'Rock'"),
        (tmx(layer()), {"costs": "speed"}, "no tile property"),
        (tmx(layer()), {"costs": "terrain"}, "'mud' somewhere, which is no cost"),
        (tmx(layer()).replace("2.5", "0.5"), {}, "level.tmx: the cell 0,1 costs 0.5"),
        (tmx(layer(), header='orientation="hexagonal"'), {}, "hexagonal, and only orthogonal"),
        (tmx(layer(), header='orientation="orthogonal" infinite="1"'), {}, "Untick Infinite"),
        (tmx(layer(), size='width="9000" height="3"'), {}, "outside the limit"),
        (tmx(layer(GROUND[:2])), {}, "4 x 3 cells"),
        (tmx(layer().replace('width="4', 'width="0')), {}, "can't be read"),
        (tmx(layer(np.ones(10**6, "<u4"), form="zlib")), {}, "4 x 3 cells"),
        (tmx(layer(), tileset='<tileset firstgid="1" source="a.tsx"/>'), {}, "a.tsx, which is missing"),
        (tmx('<objectgroup><object template="b.tx"/></objectgroup>'), {}, "b.tx, which is missing"),
        (tmx(layer())[:-9], {}, "can't be read"),
        (TILESET.format(""), {}, "not a Tiled map"),
        (tmj({"type": "TileLayer"}), {}, "unknown type 'TileLayer'"),
        ("[]", {}, "not a Tiled map"),
    ],
    ids=lambda value: "",
)
def test_what_cannot_be_read_is_named(read, text, options, message):
    with pytest.raises(InputError, match=message):
        read(text, **options)


JSON_GROUND = {"type": "tilelayer", "width": 4, "height": 3, "data": GROUND.ravel().tolist()}
ROCKS, NONE = "..#. ..#. ....", ".... .... ...."
TEMPLATES = {
    "bar.tx": '<template><object name="wall" width="48" height="16" rotation="90"/></template>',
    "bar.tj": '{"object": {"name": "wall", "width": 48, "height": 16, "rotation": 90}}',
}


@pytest.mark.parametrize("template", TEMPLATES)
@pytest.mark.parametrize(
    ("own", "rows"),
    [
        ({}, ".#.. .#.. .#.."),
        ({"width": 32, "height": 32}, "##.. ##.. ...."),
        ({"rotation": 0}, "..## .... ...."),
        ({"name": "door"}, NONE),
        ({"polyline": [(4, 4), (4, 20)]}, "##.. .... ...."),
    ],
)
def test_an_object_overrides_its_template_in_either_format(read, tmp_path, template, own, rows):
    (tmp_path / template).write_text(TEMPLATES[template])
    own = {"template": template, "x": 32, "y": 0} | own
    points = own.pop("polyline", [])
    line = f'<polyline points="{" ".join(f"{x},{y}" for x, y in points)}"/>' * bool(points)
    written = " ".join(f'{key}="{value}"' for key, value in own.items())
    xml = tmx(f'<objectgroup name="Walls"/><objectgroup><object {written}>{line}</object></objectgroup>')
    assert drawn(read(xml)) == rows
    own |= {"polyline": [{"x": x, "y": y} for x, y in points]}
    layers = {"type": "objectgroup", "name": "Walls"}, {"type": "objectgroup", "objects": [own]}
    assert drawn(read(tmj(*layers), "level.tmj")) == rows


@pytest.mark.parametrize("tileset", ["", '<tileset firstgid="11" source="land.tsx"/>'])
def test_a_templates_tile_is_of_its_own_tileset_even_in_an_archive(tmp_path, tileset):
    rock = '<template><tileset firstgid="5" source="../land.tsx"/><object gid="6"/></template>'
    objects = """<objectgroup><object template="kit/rock.tx" y="16"/>
    <object template="kit/rock.tx" x="16" y="16"><properties><property name="solid" value="no"/></properties></object>
    <object template="kit/rock.tx" x="48" y="48"/></objectgroup>"""
    with zipfile.ZipFile(tmp_path / "game.zip", "w") as archive:
        archive.writestr("a.tmx", tmx(objects, tileset=tileset))
        archive.writestr("kit/rock.tx", rock)
        archive.writestr("land.tsx", TILESET.format(""))
    assert drawn(load_map(tmp_path / "game.zip/a.tmx")) == "#... .... ...#"
    for name in ["land:1", *[12] * bool(tileset)]:
        assert drawn(load_map(tmp_path / "game.zip/a.tmx", wall=name)) == "##.. .... ...#"


@pytest.mark.parametrize(
    ("side", "rows"),
    [
        ("unspecified", "..## .... ...."),
        ("topleft", ".... ..## ..##"),
        ("top", ".... .##. .##."),
        ("topright", ".... ##.. ##.."),
        ("left", "..## ..## ...."),
        ("center", ".##. .##. ...."),
        ("bottomright", "##.. .... ...."),
    ],
)
def test_the_alignment_of_tile_objects(read, side, rows):
    """The object has no size, so it takes its tile's."""
    tileset = f'<tileset firstgid="1" tilewidth="32" tileheight="32" objectalignment="{side}"/>'
    objects = '<objectgroup name="Walls"><object gid="2147483649" x="32" y="16"/></objectgroup>'
    assert drawn(read(tmx(objects, tileset=tileset))) == rows


def test_a_tiles_offset_is_scaled_with_its_object(read):
    tileset = """<tileset firstgid="1" tilewidth="99" tileheight="99"><tileoffset x="4" y="4"/>
    <tile id="0"><image source="a.png" width="4" height="4"/></tile></tileset>"""
    objects = '<objectgroup name="Walls"><object gid="1" y="16" width="16" height="16"/></objectgroup>'
    assert drawn(read(tmx(objects, tileset=tileset))) == ".... .#.. ...."


@given(st.lists(st.tuples(st.integers(-9, 70), st.integers(-9, 55)), min_size=3, max_size=7))
def test_no_step_between_free_cells_crosses_a_polygon(tmp_path_factory, corners):
    corners = np.array(corners) + np.random.default_rng(0).random((len(corners), 2))
    shape = {"polygon": [{"x": x, "y": y} for x, y in corners]}
    path = tmp_path_factory.getbasetemp() / "polygon.tmj"
    path.write_text(tmj({"type": "objectgroup", "name": "walls", "objects": [shape]}))
    free, outline = load_map(path).free, Outline([*corners, corners[0]])
    for y, x in np.ndindex(3, 4):
        centre = 16 * np.array([x, y]) + 8
        assert not (free[y, x] and outline.contains_point(centre) and np.ptp(corners, axis=0).max() > 16)
        for dx, dy in (1, 0), (0, 1):
            if x + dx < 4 and y + dy < 3 and free[y, x] and free[y + dy, x + dx]:
                step = Outline([centre, centre + 16 * np.array([dx, dy])])
                assert not outline.intersects_path(step, filled=False) or np.ptp(corners, axis=0).max() <= 16


def marked(properties):
    """A level in each format whose tile 2 has these properties."""

    def xml(given):
        entries = (
            f'<property name="{name}" type="class" propertytype="Kit">{xml(value)}</property>'
            if isinstance(value, dict)
            else f'<property name="{name}" value="{value}"/>'
            for name, value in given.items()
        )
        return f"<properties>{''.join(entries)}</properties>"

    listed = [{"name": name, "value": value} for name, value in properties.items()]
    tileset = f'<tileset firstgid="1"><tile id="1">{xml(properties)}</tile></tileset>'
    yield tmx(layer(), '<objectgroup name="Walls"/>', tileset=tileset), "level.tmx"
    for tiles in {"tiles": [{"id": 1, "properties": listed}]}, {"tileproperties": {"1": properties}}:
        if "tiles" in tiles or not any(isinstance(x, dict) for x in properties.values()):
            layers = JSON_GROUND, {"type": "objectgroup", "name": "Walls"}
            yield tmj(*layers, tilesets=[{"firstgid": 1} | tiles]), "level.tmj"


@pytest.mark.parametrize(
    ("properties", "rows"),
    [
        *(({"collision": word}, NONE) for word in ("None", "off", "", "0", "passable")),
        *(({"collision": word}, ROCKS) for word in ("Full", "solid", True, 2)),
        ({"walkable": "never"}, ROCKS),
        ({"isWalkable": False}, ROCKS),
        ({"walkable": "open"}, NONE),
        ({"physics": {"solid": True}}, ROCKS),
        ({"physics": {"body": {"walkable": False}}}, ROCKS),
        ({"collision": {"solid": False, "friction": 2}}, NONE),
        ({"solid": True, "collision": "slope"}, ROCKS),
    ],
)
def test_what_a_property_says(read, properties, rows):
    for text, name in marked(properties):
        assert drawn(read(text, name)) == rows


@pytest.mark.parametrize(
    ("properties", "wall"),
    [
        ({"collision": "ledge"}, "collision=ledge"),
        ({"collision": {"layer": 3}}, "collision.layer=3"),
        ({"collision": {}}, "collision"),
    ],
)
def test_a_property_that_says_neither_is_asked_about(read, properties, wall):
    for text, name in marked(properties):
        with pytest.raises(InputError, match=r"whether the property collision.*--wall"):
            read(text, name)
        assert drawn(read(text, name, wall=wall)) == ROCKS


def test_collision_shapes_add_to_other_walls_unless_a_property_denies_it(read):
    shape = '<objectgroup><object template="absent.tx"/></objectgroup>'
    tileset = EMBEDDED.replace('<tile id="0">', f'<tile id="0">{shape}').replace(
        '<tile id="2">', f'<tile id="2">{shape}'
    )
    assert np.array_equal(read(tmx(layer(name="Shapes"), tileset=tileset)).free, GROUND == GRASS)
    tiles = {"2": {"objectgroup": {"objects": [{"template": "absent.tj"}]}}}
    level = tmj(JSON_GROUND, tilesets=[{"firstgid": 1, "tiles": tiles}])
    assert np.array_equal(read(level, "level.tmj").free, GROUND != MUD)


def test_a_map_has_no_walls_only_if_it_says_so(read):
    assert read(tmx(layer(np.full((3, 4), GRASS)))).free.all()
    rockless = tmx(layer(np.where(GROUND == ROCK, GRASS, GROUND)))
    with pytest.raises(InputError, match="nothing marks the walls"):
        read(rockless)
    assert read(rockless, wall="solid").free.all()


@pytest.mark.parametrize("source", [":/automap-tiles.tsx", "qrc:/automap-tiles.tsx"])
def test_a_tileset_that_is_built_into_tiled(read, source):
    assert_level(read(tmx(layer(), tileset=f'{EMBEDDED}<tileset firstgid="5" source="{source}"/>')))
