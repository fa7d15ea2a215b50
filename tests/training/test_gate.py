"""How checkpoints are scored and chosen, and what the gate refuses."""

from collections import Counter
from dataclasses import replace

import pytest

from models.classifier.classifier import Appearance
from models.training_record import CurvePoint, GateCheck, GateFailure, MetricCounter
from training.data.dataset import DataSplit
from training.distillation import choose_reserved_kinds
from training.evaluate import Scores, best_checkpoint
from training.gate import find_random_label_sources, find_regressions, is_loss, run_gate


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


def test_a_checkpoint_that_loses_in_bags_is_not_chosen():
    curve = [
        CurvePoint(iteration=10, loss=1, top1=0, top4=0, precision=0.90, recall=0.90, checks={GateCheck.BAGGED: 0.8}),
        CurvePoint(iteration=20, loss=1, top1=0, top4=0, precision=0.91, recall=0.91, checks={GateCheck.BAGGED: 0.7}),
    ]
    assert best_checkpoint(curve).iteration == 10


@pytest.mark.parametrize(("lost", "won", "expected"), [(0, 0, False), (1, 0, False), (2, 0, True), (6, 4, False)])
def test_a_loss_is_more_than_a_few_close_calls(lost, won, expected):
    before = [True] * lost + [False] * won + [True] * 50
    after = [False] * lost + [True] * won + [True] * 50
    assert is_loss(before, after) is expected


def scores(**misses):
    """Return scores with 20 pictures for each check, of which so many are missed."""
    hits = {check: [index >= misses.get(check, 0) for index in range(20)] for check in GateCheck}
    return Scores(predictions=[], counter=count_outcomes(a="ff"), hits=hits, answered_alone=[True])


@pytest.mark.parametrize(
    ("trained", "live", "failures"),
    [
        pytest.param({}, {}, set(), id="the same"),
        pytest.param({"bagged": 4}, {}, {GateFailure.WORSE_IN_BAGS}, id="bags"),
        pytest.param({"bagged": 4}, {"bagged": 4}, set(), id="bags, as before"),
        pytest.param({"unlabelled": 4}, {}, {GateFailure.WORSE_ON_UNLABELLED}, id="sales"),
        pytest.param(
            {"without_photos": 4},
            {"without_photos": 4},
            {GateFailure.WORSE_WITHOUT_PHOTOS},
            id="names, which are compared with the pretrained network",
        ),
    ],
)
def test_the_gate_refuses_a_loss_in_any_check(photos, trained, live, failures):
    result = run_gate(
        photos.job(),
        DataSplit([], [], {}),
        trained=scores(**trained),
        live=scores(**live),
        pretrained=scores(),
        live_name="live",
        descriptors={},
    )
    assert set(result.objections) == failures


def test_the_rarest_kinds_that_are_known_by_name_stand_for_products_without_photos(photos):
    counts = {"a": 1, "b": 3, "c": 4, "d": 9} | dict.fromkeys("efghijkl", 8)
    for goods, count in counts.items():
        photos.add(goods, range(count))
    appearances = [Appearance((goods,), {} if goods == "a" else {0: 1.0}, kind=goods) for goods in counts]
    job = replace(photos.job(), appearances=appearances)
    assert choose_reserved_kinds(job, DataSplit(photos.photos, [], {}), Counter(counts)) == {"b", "c"}
