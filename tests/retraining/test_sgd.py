"""The loop itself, on a line to be fitted."""

import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest

from models.errors import ModelError
from tests.helpers import ROOT
from training.recipe import Recipe

torch = pytest.importorskip("torch")
pytestmark = pytest.mark.torch

from training import sgd  # noqa: E402
from training.prior import BIASES, ROWS, refitted_classes  # noqa: E402
from training.team import Team, joined  # noqa: E402

RECIPE = Recipe(iterations=60, batch=8, rate=0.05)
SLOPES = np.array([2, -3], np.float32)


class Line:
    def __init__(self):
        self.network = torch.nn.Linear(2, 1, bias=False, dtype=torch.float64)  # autocast leaves doubles alone
        torch.nn.init.zeros_(self.network.weight)
        self.draws = []

    def batch(self, draws):
        self.draws += draws
        inputs = np.stack([np.random.default_rng(each).normal(size=2) for each in draws])
        return {"inputs": inputs, "target": inputs @ SLOPES}

    def loss(self, outputs, batch):
        return torch.nn.functional.mse_loss(outputs[:, 0], batch["target"])

    def pace(self, parameter):
        return 1


def fitted(checkpoint, recipe=RECIPE, team=None):
    line = Line()
    stops = list(sgd.descend(line, recipe, team or Team(), checkpoint))
    return line, stops, sgd.weights_of(line.network)["weight"][0]


def test_it_learns_and_stops_at_doubling_counts(tmp_path):
    _, stops, slopes = fitted(tmp_path / "checkpoint")
    assert [each.iteration for each in stops] == [15, 30, 60]
    assert stops[0].loss > stops[1].loss > stops[2].loss
    assert slopes == pytest.approx(SLOPES, abs=0.1)


def test_the_rate_warms_up_and_then_falls_on_a_cosine():
    assert [sgd.schedule(done, 100) for done in (0, 4, 50, 100)] == pytest.approx([0.1, 0.5, 0.5, 0])


def test_a_killed_run_ends_exactly_as_an_unbroken_one(tmp_path):
    _, stops, slopes = fitted(tmp_path / "unbroken")
    next(each for each in sgd.descend(Line(), RECIPE, Team(), tmp_path / "killed") if each.iteration == 30)
    line, resumed_stops, resumed = fitted(tmp_path / "killed")
    assert min(line.draws) == 30 * RECIPE.batch
    assert resumed.tolist() == slopes.tolist()
    assert resumed_stops == [replace(stops[0], is_past=True), *stops[1:]]

    (tmp_path / "killed").write_bytes(b"cut short")
    assert fitted(tmp_path / "killed")[2].tolist() == slopes.tolist()


def test_a_loss_that_is_no_number_ends_it(tmp_path, monkeypatch):
    monkeypatch.setattr(Line, "loss", lambda line, outputs, batch: outputs.sum() / 0)
    with pytest.raises(ModelError, match="lower rate"):
        fitted(tmp_path / "checkpoint")


def test_two_gloo_processes_take_the_same_steps_as_one(tmp_path):
    torchrun = [sys.executable, "-m", "torch.distributed.run", "--standalone", "--nproc-per-node=2"]
    subprocess.run([*torchrun, "-m", "tests.retraining.test_sgd", tmp_path], check=True, cwd=ROOT, timeout=200)
    shares = [np.load(tmp_path / f"{rank}.npz") for rank in range(2)]
    assert sorted([*shares[0]["draws"], *shares[1]["draws"]]) == list(range(60 * 8))
    for each in shares:
        assert each["slopes"] == pytest.approx(fitted(tmp_path / "alone")[2], abs=1e-9)


def test_the_pretrained_classes_follow_features_that_have_moved():
    random = np.random.default_rng(0)
    before, rows = random.normal(size=(20_000, 6)), random.normal(size=(4, 6))
    after = before @ (np.eye(6) + 0.2 * random.normal(size=(6, 6))) + 1
    new = refitted_classes({ROWS: rows, BIASES: np.arange(4.0)}, before, after)
    assert np.abs(after @ new[ROWS].T + new[BIASES] - before @ rows.T - np.arange(4)).mean() < 0.05


if __name__ == "__main__":
    from pathlib import Path

    with joined() as team:
        line, _, slopes = fitted(Path(sys.argv[1], "checkpoint"), team=team)
        np.savez(Path(sys.argv[1], f"{team.rank}.npz"), slopes=slopes, draws=line.draws)
