"""The staff's pages for training, and for the versions that come of it."""

from contextlib import closing

import pytest

from kiosk.recognition.live_model import live_version
from kiosk.retraining.status import read_status, request_stop
from kiosk.storage.pins import read_people, set_pin
from kiosk.storage.store import Store
from testkit.photos import save_scenes
from testkit.products import APPLE, BANANA, PRODUCTS, TOMATO
from testkit.sales import ledger_rows, sell
from testkit.training import CLASSIFIER_TRAINING, DRAWN, draw_photos, teach_folder, train

pytestmark = [pytest.mark.torch, pytest.mark.slow, pytest.mark.usefixtures("measured", "backbone")]


def test_a_kiosk_without_torch_has_another_pc_train(clerk, store, home, monkeypatch):
    monkeypatch.setattr("kiosk.retraining.status.can_train", lambda: False)
    photos = draw_photos(home / "photos", per_product=4)
    for drawing in DRAWN.values():  # whichever is held out is mistaken for another product
        save_scenes(photos / TOMATO.code, drawing, [20], 3)
    teach_folder(store, photos)
    sell(store, BANANA, None)
    clerk.press("Training", "Export the photos", "Home folder", "Take this folder")
    (stick,) = home.glob("greengrocer-training-*")
    assert str(stick) in clerk.message

    with closing(Store(stick)) as other_pc:
        assert read_people(other_pc) == []
        assert ledger_rows(other_pc) == []
        result = train(other_pc, config=CLASSIFIER_TRAINING)
    clerk.press("Import a model", "Home folder", "Take this folder")
    assert result.name in clerk.message
    assert live_version(store).name == result.name
    clerk.until(lambda: [info.is_live for info in clerk.page.overview.versions] == [True, False])

    localizer = clerk.screen.localizer
    clerk.press(localizer.tr("Training of {time}", time=localizer.date_and_time(result.record.time)))
    browse_and_save_report(clerk, result.record)
    assert "data:image/jpeg" in (home / f"{result.name}.html").read_text()
    clerk.press("Back", "The original model", "Yes")
    assert live_version(store).record is None


def browse_and_save_report(clerk, record):
    """Open each part of the report that is on the screen, and save it in the home folder."""
    clerk.press("By product")
    assert clerk.find(APPLE.name)
    clerk.press("Back", "What to photograph next", "Back", "By iteration")
    assert clerk.page.chart.source.width() > 1000

    confusion = record.verdict.confusions[0]
    names = {product.code: product.name for product in PRODUCTS}
    row = clerk.screen.localizer.tr(
        "{name} mistaken for {other}", name=names[confusion.product], other=names[confusion.taken_for]
    )
    clerk.press("Back", "Most confused", row, "Back", "Back")
    clerk.press("Save the report", "Home folder", "Take this folder")


def test_one_button_starts_a_training_that_can_be_followed_and_stopped(
    store, open_office, tmp_path, niceness, second_network, request
):
    request.addfinalizer(lambda: request_stop(store))
    set_pin(store, "1234")
    teach_folder(store, draw_photos(tmp_path / "photos", per_product=4))
    clerk = open_office(store)
    clerk.log_in()
    clerk.press("Training", "Start training")
    clerk.until(lambda: "the photos" in clerk.page.status.text or "% done" in clerk.page.status.text, seconds=300)
    clerk.press("Stop training")
    clerk.until(lambda: clerk.find("Resume training"), seconds=300)
    assert not read_status(store).is_running
    assert niceness.read_text() == "19"
