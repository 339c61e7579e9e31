"""ulna.ray, the guide's code for Ray, and the example that labels a folder."""

import contextlib
import json
import os
import re
import subprocess
import sys
import time
import urllib.request

import numpy as np
import psutil
import pytest
import ray
from onnx import helper
from python_support import ROOT, refused, run_guide
from ray import serve

import tiny_models as tiny
from ulna.ray import Predictor

X = np.arange(20, dtype=np.float32).reshape(5, 4)
LABELS = {"chelsea": "Egyptian cat", "coffee": "espresso", "camera": "tripod"}


@pytest.mark.parametrize("batch", ["batch", 1, 2, 8])
@pytest.mark.parametrize("rows", [0, 1, 5])
def test_any_number_of_rows(batch, rows):
    result = Predictor(tiny.echo([batch, 4]))({"x": X[:rows], "id": np.arange(rows)})
    assert list(result) == ["x", "id", "out0"]
    assert result["out0"].tolist() == X[:rows].tolist()


def test_rows_of_different_shapes():
    ragged = np.fromiter((X[0], X[1, :2]), object)
    result = Predictor(tiny.echo(["batch", "length"]), columns="text")({"text": ragged})
    assert [row.tolist() for row in result["out0"]] == [row.tolist() for row in ragged]


def test_refusals():
    with refused("no column 'x', only ['other']"):
        Predictor(tiny.dense())({"other": X})
    with refused("2 column(s) for 1 input(s)"):
        Predictor(tiny.dense(), columns=["a", "b"])
    total = helper.make_node("ReduceSum", ["x"], ["y"])
    with refused("no batch of 5"):
        Predictor(tiny.model([total], [tiny.value("x", ["batch", 4])], [tiny.value("y", [1, 1])]))({"x": X})


@pytest.mark.parametrize(("cpus", "threads"), [(0.5, 1), (2, 2)])
def test_threads_follow_the_actors_cpus(cluster, cpus, threads):
    @ray.remote(num_cpus=cpus)
    class Actor:
        def __init__(self, model):
            self.predictor = Predictor(model)

        def threads(self):
            return self.predictor.program.threads

    assert ray.get(Actor.remote(tiny.dense()).threads.remote(), timeout=120) == threads


def workers():
    """The processes of this test's own cluster that run the example's class, with their titles."""
    titles = {}
    for child in psutil.Process().children(recursive=True):
        with contextlib.suppress(psutil.NoSuchProcess):
            titles[child] = " ".join(child.cmdline())
    return {child: title for child, title in titles.items() if "MapWorker(MapBatches(Labeller))" in title}


def test_the_folder_example_loses_nothing_when_a_worker_dies(cluster, shared, tmp_path):
    folder = tmp_path / "photos"
    (folder / "more").mkdir(parents=True)
    expected = []
    for index in range(200):
        for name, label in LABELS.items():
            (folder / f"{index}-{name}.jpg").symlink_to(shared / f"photos/{name}.jpg")
            expected.append(f"{folder}/{index}-{name}.jpg\t{label}")
    (folder / os.fsdecode(b"more/caf\xe9.jpg")).symlink_to(shared / "photos/coffee.jpg")
    expected.append(f"{folder}/more/caf\\xe9.jpg\tespresso")
    (folder / "0-cut.jpg").write_bytes((shared / "photos/coffee.jpg").read_bytes()[:5000])
    (folder / "100-notes.txt").write_text("no picture")
    (folder / "more/gone.jpg").symlink_to("nowhere")

    model, labels = shared / "models/mobilenet-v2-uint8/model.tflite", shared / "photos/imagenet-labels.txt"
    table, log = tmp_path / "labels.tsv", tmp_path / "log"
    table.touch()
    command = ["timeout", "600", sys.executable, ROOT / "examples/python/label_folder.py", model, labels, folder, table]
    victim = None
    with log.open("w") as output, subprocess.Popen(command, stdout=output, stderr=output) as job:
        while job.poll() is None:
            # A worker's title has the name of the method that it is in.
            busy = [worker for worker, title in workers().items() if ".submit" in title]
            if victim is None and len(busy) == 2 and table.stat().st_size > 0:
                victim = busy[0]
                victim.kill()
            time.sleep(0.1)

    lines, reported = table.read_text().splitlines(), log.read_text()
    assert job.returncode == 0, reported
    assert victim is not None, "no worker was killed in a batch"
    assert "A worker died" in reported
    assert sorted(lines) == sorted(expected)
    unread = sorted(re.findall(r"cannot read (\S+)", reported))
    assert unread == [f"{folder}/{name}:" for name in ("0-cut.jpg", "100-notes.txt", "more/gone.jpg")]


def test_the_guide(cluster, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    expected = np.maximum(tiny.WEIGHTS.sum(axis=0), 0).tolist()
    try:
        rows = run_guide(with_ray=True)["rows"]
        assert [row["y"].tolist() for row in rows] == [expected] * 100
        direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        with direct.open("http://127.0.0.1:8000", b'{"x": [[1, 1, 1, 1]]}', timeout=60) as response:
            assert json.load(response) == [[expected]]
    finally:
        serve.shutdown()
