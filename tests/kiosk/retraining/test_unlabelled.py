"""Training on photos that nobody has labelled: those of sales, and those of a folder."""

from dataclasses import replace

import pytest

from kiosk.errors import UserError
from kiosk.retraining import unlabelled
from kiosk.retraining.unlabelled import collect_unlabelled
from models.images import encode_photo
from models.training_record import GateCheck
from testkit.photos import save_scenes, scene
from testkit.training import DRAWN, SHORT_TRAINING, first_suggestion, live_recogniser, teach_folder, train


def save_sale_photos(store, drawing, seeds):
    folder = store.paths.sale_photos / f"{store.now():%Y-%m-%d}"
    folder.mkdir(parents=True, exist_ok=True)
    for seed in seeds:
        (folder / f"{drawing}-{seed:02}.jpg").write_bytes(encode_photo(scene(drawing, seed, pieces=3)))
    return folder


def test_taught_photos_are_left_out_and_broken_ones_are_named(store, tmp_path):
    save_scenes(tmp_path / "photos/4011", "banana", range(2))
    teach_folder(store, tmp_path / "photos")
    (save_sale_photos(store, "apple", range(3)) / "broken.jpg").write_bytes(b"no picture")
    photos, skipped = collect_unlabelled(store, [tmp_path / "photos"], tmp_path / "list.json")
    assert len(photos) == 3
    assert [path.name for path, _cause in skipped] == ["broken.jpg"]


def test_a_folder_without_photos_is_refused(store, tmp_path):
    with pytest.raises(UserError, match="not a folder with photos"):
        collect_unlabelled(store, [tmp_path / "mistyped"], tmp_path / "list.json")


def test_a_resumed_training_keeps_its_sale_photos_until_one_expires(store, tmp_path, monkeypatch):
    monkeypatch.setattr(unlabelled, "MIN_UNLABELLED_PHOTOS", 3)

    def count_chosen():
        photos, _skipped = collect_unlabelled(store, [], tmp_path / "list.json")
        return len(photos)

    folder = save_sale_photos(store, "apple", range(3))
    assert count_chosen() == 3
    save_sale_photos(store, "carrot", range(2))
    assert count_chosen() == 3
    (folder / "apple-00.jpg").unlink()
    assert count_chosen() == 4


@pytest.mark.torch
def test_a_store_trains_on_its_sale_photos_alone_and_copies_none(store, backbone, monkeypatch):
    monkeypatch.setattr("kiosk.retraining.run.MIN_UNLABELLED_PHOTOS", 15)
    for drawing in DRAWN.values():
        save_sale_photos(store, drawing, range(5))
    sale_photos = set(store.paths.find_sale_photos())
    copies = set()

    def look_for_copies(progress):
        copies.update(set(store.folder.rglob("*.jpg")) - sale_photos)
        copies.update(store.paths.training_work.glob("looks-*/*"))

    result = train(store, config=replace(SHORT_TRAINING, checkpoints=1), on_progress=look_for_copies)
    assert copies == set()
    assert result.is_live
    assert result.record.verdict.checks.keys() == {GateCheck.BAGGED, GateCheck.UNLABELLED}
    assert result.record.verdict.checks[GateCheck.UNLABELLED].photos == 3
    recogniser = live_recogniser(store)
    assert [first_suggestion(recogniser, drawing) for drawing in DRAWN.values()] == list(DRAWN)
    report = store.paths.training_report(result.name).read_text()
    assert "how often it agrees with both networks" in report
    assert "data:image/jpeg" not in report
