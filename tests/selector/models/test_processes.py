"""Training in several processes, beside another run, and inside a batch job."""

import json

import pytest

import selector
from selector.common.errors import InputError

SMALL = ("--epochs", 2, "--width", 8, "--image-size", 32, "--batch-size", 64, "--sample", 400, "--json")
LOOPBACK = {"MASTER_ADDR": "127.0.0.1", "GLOO_SOCKET_IFNAME": "lo"}
JOB = {"SLURM_JOB_ID": "7", "SLURM_JOB_NAME": "study", "SLURM_NTASKS": "4", "SLURM_NODELIST": "127.0.0.1"}


def test_both_ways_to_start_two_processes_give_one_model(command, labels, tmp_path):
    for strategy in ("ddp", "ddp_spawn"):
        hardware = ("--accelerator", "cpu", "--devices", 2, "--strategy", strategy)
        process = command(
            "train", labels, "--out", tmp_path / strategy, *SMALL, *hardware, env=LOOPBACK | JOB
        )
        output, errors = process.communicate(timeout=300)
        assert process.returncode == 0, errors
        assert len(json.loads(output)["validation"]["errors_by_epoch"]) == 2
    first, second = (selector.load_model(path).metadata for path in sorted(tmp_path.iterdir()))
    assert first["command"].endswith("--devices 2 --strategy ddp")
    assert first["checksum"] == second["checksum"]


def test_a_task_of_a_slurm_job_trains_as_it_would_outside(cli, labels, tmp_path, monkeypatch):
    assert cli("train", labels, "--out", "outside", *SMALL)[0] == 0
    for name, value in (JOB | {"SLURM_STEP_ID": "0", "SLURM_PROCID": "2", "SLURM_LOCALID": "2"}).items():
        monkeypatch.setenv(name, value)
    assert cli("train", labels, "--out", "inside", *SMALL)[0] == 0
    assert len({selector.load_model(path).metadata["checksum"] for path in tmp_path.iterdir()}) == 1


def test_a_second_run_to_one_file_is_refused(labels, tmp_path):
    (tmp_path / "link").symlink_to("model")
    refused = []

    def meddle(*_):
        with pytest.raises(InputError, match="Another process is writing") as error:
            selector.train(labels, recipe="known-maps", out=tmp_path / "link", overwrite=True)
        refused.append(error)

    selector.train(labels, recipe="trees", epochs=1, out=tmp_path / "model", progress=meddle)
    assert refused
    assert selector.load_model(tmp_path / "link").metadata["recipe"] == "trees"
