"""The status file, through which other processes follow a training, and what a killed training leaves behind."""

import pytest

from kiosk.retraining.status import (
    TrainingStatus,
    delete_abandoned_photo_copies,
    photo_copies_folder,
    read_status,
    track_training,
)


@pytest.mark.parametrize(
    "content",
    [
        b"\xff" * 40,
        b"7",
        b"[]",
        b'{"step": "traiming", "share": 0.5, "seconds_left": 60}',
        b'{"stop": "training", "share": 0.5, "seconds_left": 60}',
        b'{"step": "training", "share": "half", "seconds_left": 60}',
        b'{"template": "{cause}", "values": {"pause": "x"}}',
        b'{"template": "{cause", "values": {}}',
    ],
)
def test_a_damaged_status_file_counts_as_none(store, content):
    store.paths.cache.mkdir(exist_ok=True)
    store.paths.training_status.write_bytes(content)
    assert read_status(store) == TrainingStatus(is_running=False, progress=None, failure="")


def leave_photo_copy(store):
    copy = photo_copies_folder(store) / "0123abcd"
    copy.parent.mkdir(parents=True)
    copy.write_bytes(b"a photo")
    return copy


def test_the_photos_that_a_killed_training_had_copied_are_deleted(store):
    copy = leave_photo_copy(store)
    delete_abandoned_photo_copies(store)
    assert not copy.exists()


def test_a_running_training_keeps_its_copies_of_the_photos(store):
    with track_training(store, lambda progress: None):
        copy = leave_photo_copy(store)
        delete_abandoned_photo_copies(store)
        assert copy.exists()
