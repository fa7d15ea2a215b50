from contextlib import closing

import pytest

from kiosk.recognition.live_model import live_version
from kiosk.retraining.status import read_status, request_stop
from kiosk.storage.pins import read_people, set_pin
from kiosk.storage.store import Store
from testkit.photos import save_scenes
from testkit.products import APPLE, BANANA, PRODUCTS
from testkit.sales import ledger_rows, sell
from testkit.training import CLASSIFIER_TRAINING, DRAWN, draw_photos, teach_folder, train

pytestmark = [pytest.mark.torch, pytest.mark.slow, pytest.mark.usefixtures("measured", "backbone")]


def test_a_kiosk_without_torch_has_another_pc_train(clerk, store, home, monkeypatch):
    monkeypatch.setattr("kiosk.retraining.status.can_train", lambda: False)
    photos = draw_photos(home / "photos", 4)
    for drawing in DRAWN.values():  # whichever is held out is taken for another product
        save_scenes(photos / "4664", drawing, [20], 3)
    teach_folder(store, photos)
    sell(store, BANANA, None)
    clerk.press("Training", "Export the photos", "Home folder", "Take this folder")
    (stick,) = home.glob("greengrocer-training-*")
    assert str(stick) in clerk.message

    with closing(Store(stick)) as elsewhere:
        assert (read_people(elsewhere), ledger_rows(elsewhere)) == ([], [])
        outcome = train(elsewhere, config=CLASSIFIER_TRAINING)
    clerk.press("Import a model", "Home folder", "Take this folder")
    assert outcome.name in clerk.message and live_version(store).name == outcome.name
    clerk.until(lambda: [each.is_live for each in clerk.page.overview.versions] == [True, False])

    title = clerk.screen.localizer.tr(
        "Training of {time}", time=clerk.screen.localizer.date_and_time(outcome.record.time)
    )
    clerk.press(title, "By product")
    assert clerk.find(APPLE.name)
    clerk.press("Back", "What to photograph next", "Back", "By iteration")
    assert clerk.page.chart.source.width() > 1000
    mistake = outcome.record.verdict.confusions[0]
    names = {each.code: each.name for each in PRODUCTS}
    pair = f"{names[mistake.product]} {clerk.screen.localizer.tr('taken for')} {names[mistake.taken_for]}"
    clerk.press("Back", "Most confused", pair, "Back", "Back", "Save the report", "Home folder", "Take this folder")
    assert "data:image/jpeg" in (home / f"{outcome.name}.html").read_text()
    clerk.press("Back", "The original model", "Yes")
    assert live_version(store).record is None


def test_one_button_starts_a_training_that_can_be_followed_and_stopped(store, open_office, tmp_path, niceness, request):
    request.addfinalizer(lambda: request_stop(store))
    set_pin(store, "1234")
    teach_folder(store, draw_photos(tmp_path / "photos", 4))
    clerk = open_office(store)
    clerk.log_in()
    clerk.press("Training", "Start training")
    clerk.until(lambda: "the photos" in clerk.page.news.text or "% done" in clerk.page.news.text, seconds=300)
    clerk.press("Stop training")
    clerk.until(lambda: clerk.find("Go on training"), seconds=300)
    assert not read_status(store).is_running
    assert niceness.read_text() == "19"
