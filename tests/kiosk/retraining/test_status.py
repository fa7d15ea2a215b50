"""The status file, through which other processes follow a training."""

import pytest

from kiosk.retraining.status import TrainingStatus, read_status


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
