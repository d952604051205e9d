import errno
import os

import pytest

from selector.common.errors import InputError
from selector.common.files import claim_output, replacing, write_atomically


def test_a_link_is_written_through_and_permissions_stay(tmp_path):
    (target := tmp_path / "kept").write_text("old")
    target.chmod(0o640)
    (link := tmp_path / "link").symlink_to("kept")
    write_atomically(claim_output(link, overwrite=True), "new")
    assert (link.is_symlink(), target.read_text(), target.stat().st_mode & 0o777) == (True, "new", 0o640)


def test_a_pipe_and_a_loop_of_links_are_refused(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    (tmp_path / "loop").symlink_to("loop")
    for name, message in (("pipe", "a pipe or a device"), ("loop", "back to itself")):
        with pytest.raises(InputError, match=message):
            claim_output(tmp_path / name, overwrite=True)
    assert (tmp_path / "pipe").is_fifo()


def test_a_failed_write_names_the_file_and_leaves_nothing(tmp_path):
    with (
        pytest.raises(OSError, match=r"No space.*wanted'") as error,
        replacing(tmp_path / "wanted") as temporary,
    ):
        temporary.write_text("half")
        raise OSError(errno.ENOSPC, "No space left on device")
    assert (error.value.errno, list(tmp_path.iterdir())) == (errno.ENOSPC, [])
