from dataclasses import replace

import numpy as np
import pytest

from models.backbone.preprocess import encode_photo, resize
from models.classifier.fit import Appearance
from models.measures import Tally
from models.record import Objection, Point
from tests.helpers import scene
from training.data.augment import augmented
from training.data.labels import randomly_labelled
from training.data.split import evenly, split
from training.gate import objections_to
from training.job import Job, Photo
from training.recipe import Recipe


class Album:
    """Made-up photos. Those of one `shot` are near-duplicates."""

    def __init__(self, folder):
        self.folder, self.photos, self.views = folder, [], {}

    def add(self, goods, shots, batch="", label=None, source=""):
        for shot in shots:
            name, random = f"{len(self.photos):04x}", np.random.default_rng([ord(goods), shot])
            pixels = resize(random.integers(0, 250, (6, 6, 3), np.uint8), 64, 64) + len(self.photos) % 3
            (self.folder / name).write_bytes(encode_photo(pixels))
            look = np.random.default_rng(ord(goods)).normal(size=64) + 0.7 * random.normal(size=64)
            self.views[name] = np.tile((20 * look).astype(np.int8), (4, 1))
            self.photos.append(Photo(name, self.folder / name, label or goods, batch, source))
        return {each.id for each in self.photos[-len(shots) :]}

    def job(self, learned=()):
        appearances = [Appearance(tuple(codes), {}) for codes in ("a", "bB", "c")]
        return Job(self.photos, appearances, [], [], None, learned, dict)

    def split(self, seed=0, learned=()):
        return split(self.job(learned), self.photos, self.views, seed)

    def held_out(self, seed=0, learned=()):
        return {each.id for each in self.split(seed, learned).held_out}


@pytest.fixture
def album(tmp_path):
    return Album(tmp_path)


def test_near_duplicates_and_sittings_stay_on_one_side(album):
    groups = [album.add("a", [shot] * 3) for shot in range(5)]
    groups += [album.add("b", range(start, start + 4), batch=f"sitting {start}") for start in range(0, 20, 4)]
    sides = [album.held_out(seed) for seed in range(10)]
    assert all(group <= held or not group & held for held in sides for group in groups)
    assert {len(held) for held in sides} == {3 + 4}
    assert len(set(map(frozenset, sides))) > 3
    assert album.held_out(3) == sides[3]


def test_two_photos_or_one_sitting_are_only_trained_on(album):
    album.add("a", [0, 1])
    album.add("c", range(7), batch="one sitting")
    look_alikes = album.add("b", [0, 1]) | album.add("b", [2], label="B")
    assert len(album.held_out()) == 1 and album.held_out() < look_alikes


def test_photos_that_the_live_network_has_learned_are_not_held_out(album):
    learned, unseen = album.add("a", range(17)), album.add("a", range(17, 20))
    assert album.held_out(learned=learned) == unseen


def test_past_the_limit_each_product_gives_as_many_photos(album):
    for goods, count in ("a", 30), ("b", 30), ("c", 2):
        album.add(goods, range(count))
    assert sorted(each.product for each in evenly(album.job(), 12)) == list("aaaaabbbbbcc")


def test_only_the_source_with_random_labels_is_named(album):
    for goods in "abc":
        album.add(goods, range(30))
        album.add(goods, [30], label="a")  # a slip or two is no cause
    assert randomly_labelled(album.job(), album.split(), album.views) == []
    for number in range(18):
        album.add("abc"[number % 3], [100 + number], label="abc"[number // 6], source="stick")
    assert randomly_labelled(album.job(), album.split(), album.views) == ["stick"]


def tally(**outcomes):
    """For each class, a letter a photo: first, offered or missed."""
    counted = Tally()
    for name, letters in outcomes.items():
        for letter in letters:
            counted.add(name, {"f": [name], "o": ["x", name], "m": ["x"]}[letter])
    return counted


@pytest.mark.parametrize(
    ("trained", "objections"),
    [
        ({"a": "ffooo", "b": "ffoo"}, {}),
        ({"a": "ffoom", "b": "ffoo"}, {}),  # exactly 20 points
        ({"a": "ffooo", "b": "ffmm"}, {}),  # under five photos
        ({"a": "fffmm", "b": "ffff"}, {Objection.PRODUCT_FELL: ("a",)}),
        ({"a": "ffooo", "b": "fooo"}, {Objection.LOWER_TOP1: ()}),
    ],
)
def test_the_gate(trained, objections):
    assert objections_to(tally(**trained), tally(a="ffooo", b="ffoo")) == objections


def test_macro_precision_and_recall():
    counted = Tally()
    for truth, guess in ["aa", "aa", "ab", "bb"]:
        counted.add(truth, [guess])
    assert counted.figures().model_dump() == pytest.approx(
        {"top1": 3 / 4, "top4": 3 / 4, "precision": (1 + 1 / 2) / 2, "recall": (2 / 3 + 1) / 2}
    )


@pytest.mark.torch
def test_the_best_stop_is_kept_even_if_it_is_not_the_last():
    from training.selection import best

    scores = {0: (1, 1), 10: (0.9, 0.8), 20: (0.95, 0.93), 40: (0.93, 0.95), 80: (0.99, 0.8)}
    curve = [Point(iteration=at, loss=1, top1=0, top4=0, precision=p, recall=r) for at, (p, r) in scores.items()]
    assert best(curve).iteration == 20


def test_iterations_follow_the_number_of_photos_unless_given():
    assert [Recipe().for_photos(count).iterations for count in (10, 400, 4000)] == [40, 75, 120]
    assert replace(Recipe(), iterations=7).for_photos(4000).stop_iterations == [1, 3, 7]


@pytest.mark.parametrize("shape", [(448, 448), (1, 1), (20, 1792)])
def test_augmented_views_are_seeded_and_all_differ(shape):
    photo = resize(scene("apple"), *shape)
    views = [augmented(photo, np.random.default_rng(seed), 0.5) for seed in [*range(20), 0]]
    assert {(each.shape, each.dtype.name) for each in views} == {((224, 224, 3), "uint8")}
    assert len({each.tobytes() for each in views}) == 20
