"""How checkpoints are scored and chosen, and what the gate refuses."""

import numpy as np
import pytest

from models.training_record import CurvePoint, GateFailure, MetricCounter
from training.data.activations import FC_BIAS, FC_WEIGHT
from training.evaluate import best_checkpoint, refit_pretrained_classes
from training.gate import find_random_label_sources, find_regressions


def count_outcomes(**outcomes):
    """Count each class's outcomes, given as a letter for each photo: first, offered or missed."""
    counter = MetricCounter()
    for name, letters in outcomes.items():
        predictions = {"f": [name], "o": ["x", name], "m": ["x"]}
        for letter in letters:
            counter.add(name, predictions[letter])
    return counter


@pytest.mark.parametrize(
    ("trained", "failures"),
    [
        pytest.param({"a": "ffooo", "b": "ffoo"}, {}, id="the same"),
        pytest.param({"a": "ffoom", "b": "ffoo"}, {}, id="a drop of exactly 20 points"),
        pytest.param({"a": "ffooo", "b": "ffmm"}, {}, id="a drop on under five photos"),
        pytest.param({"a": "fffmm", "b": "ffff"}, {GateFailure.PRODUCT_FELL: ("a",)}, id="one product drops"),
        pytest.param({"a": "ffooo", "b": "fooo"}, {GateFailure.LOWER_TOP1: ()}, id="top-1 is lower"),
    ],
)
def test_the_gate_finds_regressions(trained, failures):
    live = count_outcomes(a="ffooo", b="ffoo")
    assert find_regressions(count_outcomes(**trained), live) == failures


def test_only_the_source_with_random_labels_is_named(photos):
    for goods in "abc":
        photos.add(goods, range(30))
        photos.add(goods, [30], label="a")  # a mistake or two must pass
    assert find_random_label_sources(photos.job(), photos.split(), photos.descriptors) == []
    for number in range(18):
        photos.add("abc"[number % 3], [100 + number], label="abc"[number // 6], source="stick")
    assert find_random_label_sources(photos.job(), photos.split(), photos.descriptors) == ["stick"]


def test_precision_and_recall_are_means_over_the_classes():
    counter = MetricCounter()
    for truth, guess in ["aa", "aa", "ab", "bb"]:
        counter.add(truth, [guess])
    assert counter.metrics().model_dump() == pytest.approx(
        {"top1": 3 / 4, "top4": 3 / 4, "precision": (1 + 1 / 2) / 2, "recall": (2 / 3 + 1) / 2}
    )


def test_the_earliest_of_the_best_checkpoints_is_chosen():
    scores = {0: (1, 1), 10: (0.9, 0.8), 20: (0.95, 0.93), 40: (0.93, 0.95), 80: (0.99, 0.8)}
    curve = [
        CurvePoint(iteration=iteration, loss=1, top1=0, top4=0, precision=precision, recall=recall)
        for iteration, (precision, recall) in scores.items()
    ]
    assert best_checkpoint(curve).iteration == 20


def test_the_pretrained_classes_follow_features_that_have_moved():
    rng = np.random.default_rng(0)
    before = rng.normal(size=(20_000, 6))
    weights = rng.normal(size=(4, 6))
    biases = np.arange(4.0)
    after = before @ (np.eye(6) + 0.2 * rng.normal(size=(6, 6))) + 1
    refitted = refit_pretrained_classes({FC_WEIGHT: weights, FC_BIAS: biases}, before, after)
    old_logits = before @ weights.T + biases
    new_logits = after @ refitted[FC_WEIGHT].T + refitted[FC_BIAS]
    assert np.abs(new_logits - old_logits).mean() < 0.05
