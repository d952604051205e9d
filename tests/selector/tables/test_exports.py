import csv
import json
import re
from html.parser import HTMLParser

import numpy as np
import onnxruntime
import pytest
from asf.scenario.aslib_reader import read_aslib_scenario

import selector
from selector.common.errors import InputError
from selector.search.grid.collection import read_scenarios

NAMES = ["=1+1", "<script>alert('é')</script>", "a,b %\\ $x^$"]


@pytest.fixture
def odd_labels(cup, tmp_path):
    grids = [selector.Grid(free, name) for free, name in zip((cup, cup.T, cup[:, ::-1]), NAMES, strict=True)]
    return selector.label(grids, generate=40, portfolio="portfolio", out=tmp_path / "labels").path


def test_asf_reads_the_aslib_scenario(odd_labels, cli, tmp_path):
    assert cli("export", "aslib", odd_labels, "--out", "scenario", "--cutoff", 1e6)[0] == 0
    features, performance, _, folds, *_ = read_aslib_scenario(str(tmp_path / "scenario"))
    expected = selector.evaluate(odd_labels).all.agents
    assert performance.mean().to_dict() == pytest.approx(
        {agent: summary.mean for agent, summary in expected.items()}
    )
    assert list(features.index) == list(performance.index) == list(folds.index)
    assert (len(features), features.isna().sum().sum(), features["log_area"].nunique()) == (120, 0, 1)
    assert sorted(folds.groupby(lambda name: name.split("/")[0])["fold"].unique().map(list)) == [
        [1],
        [2],
        [3],
    ]
    assert "--overwrite" in cli("export", "aslib", odd_labels, "--out", "scenario")[2]


def test_names_stay_text_in_csv(odd_labels, tmp_path):
    selector.export_csv(odd_labels, out=tmp_path / "runs.csv")
    rows = list(csv.DictReader((tmp_path / "runs.csv").read_text("utf-8-sig").splitlines()))
    assert len(rows) == 120 * 12
    assert {row["map"] for row in rows} == {"'=1+1", *NAMES[1:]}
    assert all(float(row["cost"]) >= float(row["optimal"]) - 1e-9 for row in rows)


def test_the_report_stands_alone_and_keeps_names_as_text(odd_labels, trees, tmp_path):
    result = selector.evaluate(odd_labels, model=trees, report=tmp_path / "report.html")
    tags, texts, parser = [], [], HTMLParser()
    parser.handle_starttag, parser.handle_data = lambda *tag: tags.append(tag), texts.append
    parser.feed((tmp_path / "report.html").read_text())
    links = [value for _, attributes in tags for name, value in attributes if name in ("src", "href")]
    assert len(links) > 2
    assert all(link.startswith("data:image/png") for link in links)
    assert "script" not in {tag for tag, _ in tags}
    assert {result.all.verdict, f"{result.all.gated.geomean:.3f}", *NAMES} <= set(texts)


def test_onnxruntime_makes_the_same_choices(maps, trees, tmp_path):
    selector.export_onnx("portfolio", out=tmp_path / "gate.onnx")
    session = onnxruntime.InferenceSession(tmp_path / "gate.onnx")
    described = {key: json.loads(value) for key, value in session.get_modelmeta().custom_metadata_map.items()}
    model, group = selector.load_model("portfolio"), read_scenarios([maps])[0][-1]
    images, extras = model.describer.renderer(described["renderer"]).render(group, np.arange(len(group)))
    (scores,) = session.run(None, {"images": images, "extras": extras})
    assert tuple(described["agents"]) == model.agents
    assert scores == pytest.approx(model.scores(group), rel=1e-3)
    assert np.array_equal(scores.argmin(axis=1), model.scores(group).argmin(axis=1))
    assert session.run(None, {"images": images[:1], "extras": extras[:1]})[0] == pytest.approx(
        scores[:1], rel=1e-3
    )
    assert not re.search(rb"\.py\b", (tmp_path / "gate.onnx").read_bytes())
    with pytest.raises(InputError, match="holds no network"):
        selector.export_onnx(trees, out=tmp_path / "trees.onnx")
