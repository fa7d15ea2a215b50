"""Real trainings, each a few iterations long: from folders, refused, interrupted, and under torchrun."""

import re
import shutil
import sys
from dataclasses import replace
from datetime import datetime
from types import SimpleNamespace

import pytest

from kiosk.errors import UserError
from kiosk.recognition.live_model import count_known_photos, live_version
from kiosk.recognition.teaching import forget
from kiosk.retraining import versions
from kiosk.retraining.dataset import collect_photos
from kiosk.retraining.status import TrainingStopped, photo_copies_folder, read_status, request_stop
from kiosk.retraining.versions import (
    delete_outdated_reports,
    find_version,
    import_version,
    list_versions,
    prune_versions,
    use_version,
)
from kiosk.storage.photos import count_photos
from models.pretrained import PRETRAINED_NAME
from testkit.photos import save_scenes
from testkit.products import APPLE, BANANA, CARROT
from testkit.training import (
    CLASSIFIER_TRAINING,
    DRAWN,
    SHORT_TRAINING,
    clone_store,
    create_store,
    draw_photos,
    first_suggestion,
    live_recogniser,
    teach_folder,
    train,
)
from training.data.activations import GraphSplit

pytestmark = [pytest.mark.torch, pytest.mark.usefixtures("backbone")]


@pytest.fixture(scope="module")
def folder_training(tmp_path_factory, backbone):
    """Train a store that was taught nothing on a folder with one broken photo, and then delete that folder."""
    folder = tmp_path_factory.mktemp("folder-training")
    photos = draw_photos(folder / "photos", per_product=4)
    (photos / APPLE.code / "broken.jpg").write_bytes(b"no picture")
    with create_store(folder / "store") as store:
        result = train(store, photos, config=CLASSIFIER_TRAINING)
    shutil.rmtree(photos)
    yield SimpleNamespace(store_folder=store.folder, result=result)
    shutil.rmtree(folder)


@pytest.fixture
def trained_store(folder_training, tmp_path):
    with clone_store(folder_training.store_folder, tmp_path / "trained") as store:
        yield store


@pytest.fixture
def keep_one_version(monkeypatch, trained_store):
    """Make pruning spare only the last choice and the newest version, which is a new and empty folder."""
    monkeypatch.setattr(versions, "KEEP_NEWEST", 1)
    monkeypatch.setattr(versions, "KEEP_LAST_CHOSEN", 1)
    trained_store.paths.model_version("99999999-newer").mkdir()


@pytest.fixture
def train_until_checkpoint(store, monkeypatch):
    """Return a function that starts a training, and stops it once it has saved the checkpoint of an iteration."""
    monkeypatch.setattr("kiosk.retraining.status.WRITE_INTERVAL", 0)

    def train_until(iteration, *sources, config=SHORT_TRAINING):
        def stop_when_saved(progress):
            if list(store.paths.training_work.glob(f"*/stop-{iteration}")):
                assert read_status(store).is_running
                request_stop(store)

        with pytest.raises(TrainingStopped):
            train(store, *sources, config=config, on_progress=stop_when_saved)

    return train_until


def test_a_broken_photo_is_skipped_and_named(folder_training):
    assert folder_training.result.is_live
    assert [path.name for path, _cause in folder_training.result.skipped] == ["broken.jpg"]


def test_a_folders_photos_count_while_its_model_is_live_but_are_not_taught(trained_store):
    assert count_known_photos(trained_store) == dict.fromkeys(DRAWN, 4)
    assert count_photos(trained_store) == {}


def test_training_the_classifier_shifts_the_classes(trained_store):
    assert live_version(trained_store).load_tensors("learned.safetensors")["shifts"].any()


def test_the_next_training_has_a_folders_photos_unless_they_were_forgotten(trained_store, tmp_path):
    assert forget(trained_store, [CARROT.code], "test") == 4
    photos = collect_photos(trained_store, [], tmp_path / "next").photos.values()
    assert {photo.product for photo in photos} == {APPLE.code, BANANA.code}


def test_an_imported_model_that_would_forget_a_product_does_not_go_live(trained_store, store, tmp_path):
    photos = draw_photos(tmp_path / "photos", per_product=4)
    shutil.rmtree(photos / CARROT.code)
    train(store, photos, config=CLASSIFIER_TRAINING)
    imported, message = import_version(trained_store, store.folder, "test")
    assert not imported.is_live
    assert "would forget Carrots" in message


def test_pruning_spares_the_live_version(folder_training, trained_store, keep_one_version):
    prune_versions(trained_store, "")
    assert live_version(trained_store).name == folder_training.result.name


def test_pruning_deletes_an_old_version_with_its_photos(trained_store, keep_one_version):
    use_version(trained_store, find_version(trained_store, "pretrained"), "test")
    prune_versions(trained_store, "")
    assert [info.name for info in list_versions(trained_store)] == [PRETRAINED_NAME, "99999999-newer"]
    assert count_known_photos(trained_store) == {}
    assert list(trained_store.folder.rglob("*.jpg")) == []


def test_a_model_trained_on_shuffled_labels_is_refused(store, tmp_path, greengrocer):
    photos = draw_photos(tmp_path / "photos", per_product=8, shuffled=True)
    result = train(store, photos, config=CLASSIFIER_TRAINING)
    assert "random_labels" in result.record.verdict.objections
    assert not result.is_live
    assert live_version(store).name == PRETRAINED_NAME
    assert count_known_photos(store) == {}
    assert [info.status for info in list_versions(store)] == ["pretrained", "refused"]
    assert "This model was refused." in store.paths.training_report(result.name).read_text()
    assert "--force" in greengrocer.refusal("model", "use", result.name, "--store", store.folder)

    # Only a model as bad as this one has confused photos to show.
    report = store.paths.training_report(result.name)
    delete_outdated_reports(store)
    shown = re.search(r'data-example="(\w+)"', report.read_text())[1]
    store.paths.example_photo(shown).unlink()  # as forgetting it does
    delete_outdated_reports(store)
    assert not report.exists()


def test_a_stopped_training_resumes_without_embedding_its_photos_again(
    store, tmp_path, monkeypatch, train_until_checkpoint
):
    teach_folder(store, draw_photos(tmp_path / "photos", per_product=4))
    train_until_checkpoint(2)
    assert read_status(store).progress
    assert not read_status(store).is_running
    assert not photo_copies_folder(store).exists()
    save_scenes(tmp_path / "later" / APPLE.code, "apple", [50], pieces=3)
    teach_folder(store, tmp_path / "later")

    embedded_views = []
    activations = GraphSplit.activations

    def count_view(graph, view):
        embedded_views.append(view)
        return activations(graph, view)

    monkeypatch.setattr(GraphSplit, "activations", count_view)
    result = train(store)
    assert [point.iteration for point in result.record.curve] == [0, 2, 4]
    assert len(embedded_views) <= 2 * SHORT_TRAINING.batch_size  # only the augmented views of two iterations
    assert live_recogniser(store).classifier.lda.photos.sum() == 13  # the later photo too


def test_a_training_makes_its_damaged_caches_again_and_is_dated_by_the_store(
    store, tmp_path, monkeypatch, train_until_checkpoint
):
    monkeypatch.setattr(store, "now", lambda: datetime.fromisoformat("2031-02-03T04:05:06Z"))
    photos = draw_photos(tmp_path / "photos", per_product=4)
    config = replace(CLASSIFIER_TRAINING, checkpoints=2)
    train_until_checkpoint(4, photos, config=config)

    work_folder = store.paths.training_work
    for file in [*work_folder.glob("looks-*/*"), *work_folder.glob("*/stop-2")]:
        data = file.read_bytes()
        file.write_bytes(data[: len(data) // 2].ljust(len(data), b"\xff"))
    (work_folder / "photos.json").write_text("7")

    result = train(store, photos, config=config)
    assert [point.iteration for point in result.record.curve] == [0, 2, 4]
    assert result.is_live
    assert result.name.startswith("20310203-040506")
    assert first_suggestion(live_recogniser(store), "carrot") == CARROT.code


def teach_one_batch(store, folder, code):
    save_scenes(folder / code, DRAWN[code], range(5), pieces=3)
    teach_folder(store, folder)


def test_a_store_without_photos_cannot_train(store):
    with pytest.raises(UserError, match="no photos to train on"):
        train(store)


def test_photos_of_one_product_are_not_enough_and_the_status_says_so(store, tmp_path):
    teach_one_batch(store, tmp_path / "apples", APPLE.code)
    with pytest.raises(UserError, match="Only Apples has photos"):
        train(store)
    assert "Only Apples" in read_status(store).failure


def test_a_failed_training_leaves_no_copy_of_a_photo(store, tmp_path):
    teach_one_batch(store, tmp_path / "apples", APPLE.code)
    with pytest.raises(UserError):
        train(store)
    assert [path for path in store.paths.training_work.rglob("*") if path.is_file()] == []


def test_one_teaching_of_each_product_leaves_nothing_to_hold_out(store, tmp_path):
    teach_one_batch(store, tmp_path / "apples", APPLE.code)
    teach_one_batch(store, tmp_path / "carrots", CARROT.code)
    with pytest.raises(UserError, match="at least two teachings"):
        train(store, config=CLASSIFIER_TRAINING)


def test_a_folder_that_contradicts_the_stores_labels_is_refused(store, tmp_path):
    folder = tmp_path / "photos"
    teach_one_batch(store, folder, CARROT.code)
    (folder / CARROT.code).rename(folder / BANANA.code)
    with pytest.raises(UserError, match=r"5 of the 5 photos .* other products"):
        train(store, folder)


def test_training_says_that_it_needs_the_second_network(store, tmp_path, niceness, greengrocer):
    photos = draw_photos(tmp_path / "photos", per_product=4)
    assert "GREENGROCER_SECOND_NETWORK=off" in greengrocer.refusal("train", photos, "--store", store.folder)


def test_two_processes_train_both_branches_under_torchrun(store, tmp_path, niceness, second_network, greengrocer):
    torchrun = sys.executable, "-m", "torch.distributed.run", "--nproc-per-node=2", "--master-addr=127.0.0.1"
    options = "--iterations=2", "--batch=4", "--stops=1", "--heads=0", "--store", store.folder
    photos = draw_photos(tmp_path / "photos", per_product=4)
    save_scenes(tmp_path / "frames", "apple", [20, 21], pieces=3)
    options += "--unlabelled", tmp_path / "frames"
    (result,) = greengrocer.json("train", photos, *options, before=(*torchrun, "--standalone", "-m", "kiosk"))
    assert result["live"]
    assert result["curve"][1]["loss"] > 0
    assert live_version(store).name == result["version"]
    assert live_version(store).record.device.startswith("2 × ")
