"""The SGD loop, on a linear regression. Run as a module under torchrun, this file is one of its own workers."""

import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from models.errors import ModelError
from testkit.paths import ROOT
from training.config import TrainConfig

torch = pytest.importorskip("torch")
pytestmark = pytest.mark.torch

from training import sgd  # noqa: E402
from training.distributed import DistributedEnv, init_distributed  # noqa: E402

CONFIG = TrainConfig(iterations=60, batch_size=8, lr=0.05, checkpoints=3)
TRUE_SLOPES = np.array([2, -3], np.float32)


class Regression:
    """A task that fits two slopes, and notes which samples it was asked for."""

    def __init__(self):
        self.network = torch.nn.Linear(2, 1, bias=False, dtype=torch.float64)  # autocast leaves doubles alone
        torch.nn.init.zeros_(self.network.weight)
        self.sample_indices = []

    @property
    def slopes(self):
        return self.network.weight[0].tolist()

    def load_batch(self, sample_indices):
        self.sample_indices += sample_indices
        inputs = np.stack([np.random.default_rng(index).normal(size=2) for index in sample_indices])
        return {"inputs": inputs, "target": inputs @ TRUE_SLOPES}

    def loss(self, outputs, batch):
        return torch.nn.functional.mse_loss(outputs[:, 0], batch["target"])

    def lr_scale(self, parameter_name):
        return 1


def train_to_the_end(resume_file, env=None):
    task = Regression()
    checkpoints = list(sgd.train(task, CONFIG, env or DistributedEnv(), resume_file))
    return task, checkpoints


def test_it_learns_and_pauses_at_doubling_iterations(tmp_path):
    task, checkpoints = train_to_the_end(tmp_path / "state")
    assert [checkpoint.iteration for checkpoint in checkpoints] == [15, 30, 60]
    assert checkpoints[0].loss > checkpoints[1].loss > checkpoints[2].loss
    assert task.slopes == pytest.approx(TRUE_SLOPES, abs=0.1)


def test_iterations_follow_the_number_of_photos_unless_given():
    assert [TrainConfig().for_photo_count(count).iterations for count in (10, 400, 4000)] == [40, 75, 80]
    assert TrainConfig(iterations=7).for_photo_count(4000).checkpoint_iterations == [3, 7]


def test_the_learning_rate_warms_up_and_then_falls_on_a_cosine():
    assert [sgd.lr_schedule(done, 100) for done in (0, 4, 50, 100)] == pytest.approx([0.1, 0.5, 0.5, 0])


def test_a_resumed_run_ends_exactly_as_an_unbroken_one(tmp_path):
    unbroken, checkpoints = train_to_the_end(tmp_path / "unbroken")
    for checkpoint in sgd.train(Regression(), CONFIG, DistributedEnv(), tmp_path / "interrupted"):
        if checkpoint.iteration == 30:
            break
    resumed, resumed_checkpoints = train_to_the_end(tmp_path / "interrupted")
    assert min(resumed.sample_indices) == 30 * CONFIG.batch_size
    assert resumed.slopes == unbroken.slopes
    assert resumed_checkpoints == [replace(checkpoints[0], is_past=True), *checkpoints[1:]]


def test_a_damaged_resume_file_starts_the_run_again(tmp_path):
    unbroken, _ = train_to_the_end(tmp_path / "state")
    (tmp_path / "state").write_bytes(b"cut short")
    restarted, _ = train_to_the_end(tmp_path / "state")
    assert restarted.slopes == unbroken.slopes


def test_a_loss_that_is_not_finite_ends_the_run(tmp_path, monkeypatch):
    monkeypatch.setattr(Regression, "loss", lambda task, outputs, batch: outputs.sum() / 0)
    with pytest.raises(ModelError, match="lower rate"):
        train_to_the_end(tmp_path / "state")


def test_two_processes_take_the_same_steps_as_one(tmp_path):
    torchrun = [sys.executable, "-m", "torch.distributed.run", "--standalone", "--nproc-per-node=2"]
    subprocess.run([*torchrun, "-m", "tests.training.test_sgd", tmp_path], check=True, cwd=ROOT, timeout=200)
    first, second = (np.load(tmp_path / f"{rank}.npz") for rank in range(2))
    assert sorted([*first["sample_indices"], *second["sample_indices"]]) == list(range(60 * 8))
    alone, _ = train_to_the_end(tmp_path / "alone")
    assert first["slopes"] == pytest.approx(alone.slopes, abs=1e-9)
    assert second["slopes"] == pytest.approx(alone.slopes, abs=1e-9)


if __name__ == "__main__":
    folder = Path(sys.argv[1])
    with init_distributed() as env:
        task, _ = train_to_the_end(folder / "state", env)
        np.savez(folder / f"{env.rank}.npz", slopes=task.slopes, sample_indices=task.sample_indices)
