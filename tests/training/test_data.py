"""The split, the augmentation, and the files that a training caches."""

import numpy as np
import pytest

from models.images import resize
from testkit.photos import scene
from training.arrays import load_arrays, save_arrays
from training.data.augment import augment
from training.data.dataset import balanced_subset


def test_near_duplicates_and_batches_stay_on_one_side(photos):
    groups = [photos.add("a", [shot] * 3) for shot in range(5)]
    groups += [photos.add("b", range(start, start + 4), batch=f"batch {start}") for start in range(0, 20, 4)]
    for seed in range(10):
        held_out = photos.held_out_ids(seed)
        assert all(group <= held_out or group.isdisjoint(held_out) for group in groups)
        assert len(held_out) == 3 + 4


def test_the_seed_decides_which_photos_are_held_out(photos):
    photos.add("a", range(20))
    splits = [frozenset(photos.held_out_ids(seed)) for seed in range(10)]
    assert len(set(splits)) > 3
    assert photos.held_out_ids(seed=3) == splits[3]


def test_a_class_with_two_photos_or_one_batch_is_only_trained_on(photos):
    photos.add("a", [0, 1])
    photos.add("c", range(7), batch="one batch")
    look_alikes = photos.add("b", [0, 1]) | photos.add("b", [2], label="B")
    assert len(photos.held_out_ids()) == 1
    assert photos.held_out_ids() < look_alikes


def test_photos_that_the_live_network_was_trained_on_are_not_held_out(photos):
    seen = photos.add("a", range(17))
    unseen = photos.add("a", range(17, 20))
    assert photos.held_out_ids(live_trained_on=seen) == unseen


def test_past_the_limit_each_product_gives_as_many_photos(photos):
    photos.add("a", range(30))
    photos.add("b", range(30))
    photos.add("c", range(2))
    assert sorted(photo.product for photo in balanced_subset(photos.job(), 12)) == list("aaaaabbbbbcc")


@pytest.mark.parametrize("size", [(448, 448), (1, 1), (20, 1792)])
def test_augmented_views_are_seeded_and_all_differ(size):
    photo = resize(scene("apple"), *size)
    views = [augment(photo, np.random.default_rng(seed), 0.5) for seed in range(20)]
    assert {(view.shape, view.dtype.name) for view in views} == {((224, 224, 3), "uint8")}
    assert len({view.tobytes() for view in views}) == 20
    assert np.array_equal(augment(photo, np.random.default_rng(0), 0.5), views[0])


def test_saved_arrays_with_any_byte_changed_load_unchanged_or_count_as_missing(tmp_path):
    arrays = {"views": np.arange(6, dtype=np.float32).reshape(2, 3).T, "loss": np.array(1.5), "none": np.zeros((0, 2))}
    file = tmp_path / "arrays"
    save_arrays(file, arrays)
    np.testing.assert_equal(load_arrays(file), arrays)
    intact = file.read_bytes()
    for offset in range(len(intact)):
        for flipped_bits in (1, 15, 255):
            damaged = bytearray(intact)
            damaged[offset] ^= flipped_bits
            file.write_bytes(damaged)
            loaded = load_arrays(file)
            if loaded is not None:
                np.testing.assert_equal(loaded, arrays)
