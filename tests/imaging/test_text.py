import bz2
import gzip
import lzma
import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from selector.common.errors import InputError
from selector.imaging import text
from selector.imaging.text import text_picture


def test_a_pixel_is_the_mean_of_its_bytes_and_memory_stays_small(tmp_path):
    square = np.random.default_rng(0).integers(32, 127, (4096, 4096), np.uint8)
    (tmp_path / "big").write_bytes(square.tobytes())
    tracemalloc.start()
    picture = text_picture(tmp_path / "big")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert np.abs(picture - square.reshape(128, 32, 128, 32).mean(axis=(1, 3))).max() <= 0.501
    assert peak < square.size / 2


@pytest.mark.parametrize(("content", "rows"), [(b"abc", [b"ab", b"c "]), (b"", [b"\0\0"] * 2)])
def test_a_short_text_is_enlarged(tmp_path, content, rows):
    (tmp_path / "p").write_bytes(content)
    assert_array_equal(text_picture(tmp_path / "p"), np.kron([list(row) for row in rows], np.ones((64, 64))))


@pytest.mark.parametrize(("suffix", "module"), [("gz", gzip), ("bz2", bz2), ("XZ", lzma)])
def test_packing_line_ends_and_chunks_change_nothing(tmp_path, monkeypatch, suffix, module):
    content = b"".join(b"%d -%d 0\n" % (n, n * n) for n in range(3000))
    plain, packed = tmp_path / "p.cnf", tmp_path / f"p.cnf.{suffix}"
    plain.write_bytes(content)
    packed.write_bytes(module.compress(content.replace(b"\n", b"\r\n")))
    expected = text_picture(plain)
    monkeypatch.setattr(text, "_CHUNK", 101)
    assert_array_equal(text_picture(packed), expected)
    packed.write_bytes(packed.read_bytes()[:-20])
    with pytest.raises(InputError, match="cannot be read"):
        text_picture(packed)
    monkeypatch.setattr(text, "MAX_BYTES", 1000)
    with pytest.raises(InputError, match="the limit for a picture"):
        text_picture(plain)
