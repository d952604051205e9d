import functools
import hashlib
import http.server
import shutil
import threading
import zipfile

import pytest

import selector
from selector import InputError
from selector.common.sources import find_sources
from selector.maps import downloading

pytestmark = pytest.mark.filterwarnings("error::UserWarning")

MAP = "type octile\nheight 1\nwidth 3\nmap\n..@\n"
SCENARIO = "version 1\n0\ta.map\t3\t1\t0\t0\t1\t0\t1\n"


class Site:
    """Serves the sets `known`, for which there are hashes, and `other`."""

    def __init__(self, folder, port):
        self.root, self.out, self.url = folder / "site", folder / "out", f"http://127.0.0.1:{port}"

    def put(self, archive, text, member=None):
        name, content = archive.split("-")
        (self.root / name).mkdir(parents=True, exist_ok=True)
        with zipfile.ZipFile(path := self.root / name / f"{archive}.zip", "w") as packed:
            packed.writestr(member or f"a.{content}", text)
        return path

    def download(self, name="known"):
        return selector.download([name], out=self.out, url=self.url)

    def kept(self):
        return sorted(path.name for path in self.out.iterdir())


@pytest.fixture
def site(tmp_path, monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=tmp_path / "site")
    with http.server.HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        site = Site(tmp_path, server.server_port)
        for content, text in ("map", MAP), ("scen", SCENARIO):
            site.put(f"other-{content}", text)
            path = site.put(f"known-{content}", text)
            monkeypatch.setitem(
                downloading.CONTENT_HASHES, path.name, downloading.content_hash(find_sources([path]))
            )
        yield site
        server.shutdown()


def test_the_same_content_passes_however_it_is_packed(site):
    site.put("known-map", MAP.replace("@", "T").replace("\n", "\r\n"), "maps/A.map")
    site.put("known-scen", "version 1.0\n0 maps/a.map 3 1 0 0 1 0 1.00\n", "a.map.scen")
    assert site.download() == site.out
    shutil.rmtree(site.root)
    assert site.download() == site.out, "what is there needs no server"
    assert selector.label(site.out, agents=["lrta"], out=site.root).problems == 1


def test_other_maps_are_not_kept_unless_their_hash_is_given(site):
    digest = hashlib.sha256(site.put("known-map", MAP.replace("..@", "...")).read_bytes()).hexdigest()
    with pytest.raises(
        InputError, match=f"not kept.*another --url.*write {digest} into .*known-map.zip.sha256"
    ):
        site.download()
    assert site.kept() == []
    (site.out / "known-map.zip.sha256").write_text(digest.upper())
    site.download()


@pytest.mark.parametrize("name", ["known", "other"])
def test_damage_is_not_kept(site, name):
    path = site.root / name / f"{name}-map.zip"
    for content in b"<html>Log in</html>", path.read_bytes().replace(b"..@", b"@.."), b"PK\5\6" + bytes(18):
        path.write_bytes(content)
        with pytest.raises(InputError, match=r"not kept.*Get a fresh"):
            site.download(name)
        assert site.kept() == []
    with pytest.raises(InputError, match="Could not fetch"):
        site.download("absent")


def test_other_scenarios_are_kept_with_a_warning(site):
    site.put("known-scen", SCENARIO + "0 a.map 3 1 1 0 0 0 1\n")
    with pytest.warns(UserWarning, match="known-scen.zip .* unverified"):
        site.download()


def test_a_set_without_hashes_is_held_to_its_first_copy(site):
    with pytest.warns(UserWarning, match="no hash for other-map.zip, other-scen.zip"):
        site.download("other")
    site.download("other")
    (site.out / "other-map.zip").unlink()
    site.put("other-map", MAP.replace("..@", "..."))
    with pytest.raises(InputError, match=r"hash in .*other-map.zip.sha256.*delete that file"):
        site.download("other")
    assert site.kept() == ["other-map.zip.sha256", "other-scen.zip", "other-scen.zip.sha256"]


def test_a_cached_archive_that_has_changed_is_fetched_again(site):
    cached = site.download() / "known-map.zip"
    original = cached.read_bytes()
    cached.write_bytes(original[:-1])
    with pytest.warns(UserWarning, match="has changed"):
        site.download()
    assert cached.read_bytes() == original


def test_an_archive_that_we_did_not_fetch_is_checked_and_left_alone(site):
    site.out.mkdir()
    site.put("known-map", MAP.replace("..@", "...")).rename(site.out / "known-map.zip")
    with pytest.raises(InputError, match=r"by their hash.*delete .*known-map.zip"):
        site.download()
    assert site.kept() == ["known-map.zip"]


def test_every_default_archive_has_a_hash():
    names = {f"{name}-{content}.zip" for name in downloading.BENCHMARK_SETS for content in ("map", "scen")}
    assert names == set(downloading.CONTENT_HASHES)


@pytest.mark.parametrize("name", downloading.CONTENT_HASHES)
def test_the_hashes_are_those_of_the_benchmark(movingai, name):
    assert downloading.content_hash(find_sources([movingai / name])) == downloading.CONTENT_HASHES[name]
