"""What a training keeps under the store's cache/."""

import numpy as np
import pytest

from kiosk.office.training import TrainingDesk
from training.files import keep, kept


def test_arrays_with_any_byte_changed_are_as_they_were_or_count_as_missing(tmp_path):
    arrays = {"views": np.arange(6, dtype=np.float32).reshape(2, 3).T, "loss": np.array(1.5), "none": np.zeros((0, 2))}
    keep(file := tmp_path / "arrays", arrays)
    np.testing.assert_equal(kept(file), arrays)
    whole = file.read_bytes()
    for at in range(len(whole)):
        for bits in 1, 15, 255:
            file.write_bytes(whole[:at] + bytes([whole[at] ^ bits]) + whole[at + 1 :])
            if (found := kept(file)) is not None:
                np.testing.assert_equal(found, arrays)


@pytest.mark.parametrize(
    "text",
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
def test_a_damaged_status_counts_as_none(store, text):
    (store.folder / "cache").mkdir(exist_ok=True)
    (store.folder / "cache" / "training.json").write_bytes(text)
    overview = TrainingDesk(store, str, bool).overview()
    assert (overview.is_unfinished, overview.news) == (False, "")
