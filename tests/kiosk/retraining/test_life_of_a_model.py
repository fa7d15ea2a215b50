"""Real trainings, each a few iterations long."""

import json
import shutil
import sys
import time
import zipfile
from contextlib import contextmanager
from dataclasses import replace
from datetime import datetime
from functools import partial

import pytest

from kiosk.errors import UserError
from kiosk.hub.join import join_hub
from kiosk.recognition.fitting import Fitter
from kiosk.recognition.live_model import count_known_photos, live_version
from kiosk.recognition.teaching import forget
from kiosk.retraining import versions
from kiosk.retraining.dataset import collect_photos
from kiosk.retraining.status import TrainingStopped, read_status, request_stop
from kiosk.retraining.versions import find_version, list_versions, use_version
from kiosk.runtime.inference import InferenceWorker, ModelUpdater
from kiosk.runtime.supervisor import Supervisor
from kiosk.storage.model_choices import read_model_choices
from kiosk.storage.photos import count_photos
from models.pretrained import PRETRAINED_NAME as PRETRAINED
from testkit.hub import sync
from testkit.photos import save_scenes, scene
from testkit.products import APPLE, AVOCADO, BANANA, CARROT, PRODUCTS, TRUFFLE, product
from testkit.training import CLASSIFIER_TRAINING, DRAWN, draw_photos, teach_folder, train
from training.progress import TrainPhase

pytestmark = [pytest.mark.torch, pytest.mark.usefixtures("backbone")]

WITHOUT_TORCH = sys.executable, "-c", "import sys; sys.modules['torch'] = None; import kiosk.__main__"


@contextmanager
def selling(store):
    """Gives a way to wait until the kiosk's own recogniser is as wanted."""
    lookout = InferenceWorker(None, lambda _: None)
    supervisor = Supervisor(store)

    def serving(name):
        deadline = time.monotonic() + 60
        while not (lookout.recogniser and lookout.recogniser.backbone.version.name == name):
            assert time.monotonic() < deadline
            time.sleep(0.02)
        return lookout.recogniser

    ModelUpdater(store, lookout, lambda: False).start(supervisor)
    try:
        yield serving
    finally:
        supervisor.stop()


def first(recogniser, drawing):
    return recogniser.recognise(scene(drawing, 99, 3)).ranking[0][0]


def test_it_trains_goes_live_recognises_travels_and_rolls_back(make_store, tmp_path, niceness, greengrocer, chain):
    marked = product(CARROT.code, "Carrots <script>alert(1)</script>", "0.99", kind="carrot")
    store = make_store(products=[marked if each is CARROT else each for each in PRODUCTS])
    photos = draw_photos(tmp_path / "photos")
    save_scenes(photos / TRUFFLE.code, "chestnut", [0, 1])
    teach_folder(store, photos)
    statuses = []
    with selling(store) as serving:
        before = serving(PRETRAINED).recognise(scene("apple", 99))
        outcome = train(store, on_progress=statuses.append)
        trained, record = serving(outcome.name), outcome.record
        assert [first(trained, drawing) for drawing in DRAWN.values()] == list(DRAWN)
        assert first(trained, "avocado") == AVOCADO.code  # by its name alone
        assert trained.recognise(scene("apple", 99)) != before

        use_version(store, find_version(store, "previous"), "test")
        assert serving(PRETRAINED).recognise(scene("apple", 99)) == before
    use_version(store, find_version(store, "previous"), "test")

    assert [each.iteration for each in record.curve] == [0, 2, 4]
    assert record.agreement["onnx_with_torch"] > 0.9999 > record.agreement["int8_with_fp32"] > 0.95
    assert [each.codes for each in record.verdict.products if not each.score] == [(TRUFFLE.code,)]
    assert {each.step for each in statuses} == set(TrainPhase) - {TrainPhase.HEADS}
    assert not store.paths.training_work.exists()
    report = store.paths.training_report(outcome.name).read_text()
    assert "Carrots &lt;script&gt;" in report and "<script" not in report and "http" not in report
    assert "<b>Truffle</b>: It has under three photos" in report

    # Teaching and forgetting, of a product that it never saw.
    untaught = Fitter.for_live_model(store).build_recogniser().recognise(scene("mushroom", 99))
    save_scenes(tmp_path / "more" / "4664", "mushroom", range(4), 3)
    teach_folder(store, tmp_path / "more")
    assert first(Fitter.for_live_model(store).build_recogniser(), "mushroom") == "4664"
    forget(store, ["4664"], "test")
    assert Fitter.for_live_model(store).build_recogniser().recognise(scene("mushroom", 99)) == untaught

    # Through a hub it goes live on the other scales, and goes back when any of them says so.
    join_hub(store, chain.url, "One")
    sync(store)
    with selling(other := chain.add("Two")) as serving:
        assert first(serving(outcome.name), "carrot") == CARROT.code
    use_version(other, find_version(other, "pretrained"), "test")
    sync(other, store)
    assert read_model_choices(store) == [PRETRAINED, outcome.name]
    use_version(store, find_version(store, "previous"), "test")

    # Another kiosk has no torch and no photos, and sells other goods as 3001.
    greengrocer.json("model", "export", "model.zip", "--store", store.folder)
    greengrocer.init_with_products(["3001,Leeks,1.00,kg", "4011,Bananas,2.00,kg", "4562,Karotten,1.00,kg"])
    assert "needs torch" in greengrocer("train", before=WITHOUT_TORCH).stderr
    (imported,) = greengrocer.json("model", "import", "model.zip", before=WITHOUT_TORCH)
    assert (imported["version"], imported["live"]) == (outcome.name, True)
    assert [each["photos"] for each in greengrocer.json("catalog", "list")] == [0, 6, 6]
    (scores,) = greengrocer.json("evaluate", photos / BANANA.code, before=WITHOUT_TORCH)
    assert scores["top1"] == 1

    with zipfile.ZipFile(tmp_path / "model.zip") as archive:
        archive.extractall(unpacked := tmp_path / "unpacked")
    assert {each.suffix for each in unpacked.iterdir()} == {".json", ".onnx", ".safetensors"}
    manifest = json.loads((unpacked / "manifest.json").read_bytes())
    (unpacked / "manifest.json").write_text(json.dumps(manifest | {"name": "other"}))
    assert "damaged, in manifest.json" in greengrocer.refusal("model", "import", unpacked)
    assert "not a model" in greengrocer.refusal("model", "import", "list.csv")

    with (greengrocer.store / "models" / outcome.name / "backbone.onnx").open("r+b") as graph:
        graph.seek(10**8)
        graph.write(b"worn")
    listed = greengrocer.json("model", "list")
    assert [(each["gate"], each["live"]) for each in listed] == [("pretrained", True), ("damaged", False)]
    assert "damaged" in greengrocer.refusal("model", "use", outcome.name)
    served = greengrocer("recognize", next((photos / BANANA.code).iterdir()))
    assert "Bananas" in served.stdout.splitlines()[1] and "the one before it serves" in served.stderr
    assert greengrocer.json("model", "import", "model.zip")[0]["live"]


def test_a_model_trained_on_shuffled_labels_is_refused(store, tmp_path, greengrocer):
    outcome = train(store, draw_photos(tmp_path / "photos", 8, shuffled=True))
    assert "random_labels" in outcome.record.verdict.objections
    assert (outcome.is_live, live_version(store).name, count_known_photos(store)) == (False, PRETRAINED, {})
    assert [each.status for each in list_versions(store)] == ["pretrained", "refused"]
    assert "refused" in store.paths.training_report(outcome.name).read_text()
    assert "--force" in greengrocer.refusal("model", "use", outcome.name, "--store", store.folder)


def test_a_folder_counts_while_its_model_is_live_and_in_the_next_training(store, make_store, tmp_path, monkeypatch):
    photos = draw_photos(tmp_path / "photos")
    (photos / APPLE.code / "broken.jpg").write_bytes(b"no picture")
    outcome = train(store, photos, config=CLASSIFIER_TRAINING)
    assert outcome.is_live and [path.name for path, _ in outcome.skipped] == ["broken.jpg"]
    assert (count_photos(store), count_known_photos(store)) == ({}, dict.fromkeys(DRAWN, 6))
    assert live_version(store).load_tensors("learned.safetensors")["shifts"].any()

    # An imported model that lacks one of them would lose it.
    other = make_store()
    shutil.rmtree(photos / CARROT.code)
    lesser = train(other, photos, config=CLASSIFIER_TRAINING)
    listed, told = versions.import_version(store, other.folder, "test")
    assert not listed.is_live and "would forget Carrots" in told
    shutil.rmtree(store.folder / "models" / lesser.name)

    shutil.rmtree(photos)
    assert forget(store, [CARROT.code], "test") == 6
    assert {each.product for each in collect_photos(store, [], tmp_path / "next").photos.values()} == {
        APPLE.code,
        BANANA.code,
    }

    monkeypatch.setattr(versions, "KEEP_NEWEST", 1)
    monkeypatch.setattr(versions, "KEEP_LAST_CHOSEN", 1)
    (store.folder / "models" / "99999999-newer").mkdir()
    versions.prune_versions(store, "")
    assert live_version(store).name == outcome.name
    use_version(store, find_version(store, "pretrained"), "test")
    versions.prune_versions(store, "")
    assert [each.name for each in list_versions(store)] == [PRETRAINED, "99999999-newer"]
    assert (count_known_photos(store), list(store.folder.rglob("*.jpg"))) == ({}, [])


def test_a_stopped_training_goes_on_without_looking_again(store, tmp_path, monkeypatch):
    from training.data.activations import GraphSplit

    monkeypatch.setattr("kiosk.retraining.status.WRITE_INTERVAL", 0)
    teach_folder(store, draw_photos(tmp_path / "photos", 4))

    def stop_after_the_first_stop(status):
        if list(store.paths.training_work.glob("*/stop-2")):
            assert read_status(store).is_running
            request_stop(store)

    with pytest.raises(TrainingStopped):
        train(store, on_progress=stop_after_the_first_stop)
    assert read_status(store).progress and not read_status(store).is_running
    save_scenes(tmp_path / "later" / APPLE.code, "apple", [50], 3)
    teach_folder(store, tmp_path / "later")

    looked, at = [], GraphSplit.activations
    monkeypatch.setattr(GraphSplit, "activations", lambda looks, view: looked.append(view) or at(looks, view))
    outcome = train(store)
    assert [each.iteration for each in outcome.record.curve] == [0, 2, 4]
    assert len(looked) <= 2 * 4  # the fresh views of two iterations
    assert Fitter.for_live_model(store).update_classifier().photos.sum() == 13


def test_a_training_makes_its_damaged_caches_again_and_is_dated_by_the_store(store, tmp_path, monkeypatch):
    monkeypatch.setattr("kiosk.retraining.status.WRITE_INTERVAL", 0)
    monkeypatch.setattr(store, "now", partial(datetime.fromisoformat, "2031-02-03T04:05:06Z"))
    photos = draw_photos(tmp_path / "photos", 4)
    recipe = replace(CLASSIFIER_TRAINING, checkpoints=2)

    def stop_after_the_last_stop(status):
        if list(store.paths.training_work.glob("*/stop-4")):
            request_stop(store)

    with pytest.raises(TrainingStopped):
        train(store, photos, config=recipe, on_progress=stop_after_the_last_stop)
    for file in [*store.paths.training_work.glob("looks-*/*"), *store.paths.training_work.glob("*/stop-2")]:
        data = file.read_bytes()
        file.write_bytes(data[: len(data) // 2].ljust(len(data), b"\xff"))
    (store.paths.training_work / "photos.json").write_text("7")
    outcome = train(store, photos, config=recipe)
    assert [point.iteration for point in outcome.record.curve] == [0, 2, 4]
    assert outcome.is_live and outcome.name.startswith("20310203-040506")
    assert first(Fitter.for_live_model(store).build_recogniser(), "carrot") == CARROT.code


def test_too_few_photos_get_a_clear_message(store, tmp_path):
    with pytest.raises(UserError, match="no photos to train on"):
        train(store)
    save_scenes(tmp_path / "one" / APPLE.code, "apple", range(5), 3)
    teach_folder(store, tmp_path / "one")
    with pytest.raises(UserError, match="Only Apples has photos"):
        train(store)
    assert "Only Apples" in read_status(store).failure
    save_scenes(tmp_path / "two" / CARROT.code, "carrot", range(5), 3)
    teach_folder(store, tmp_path / "two")
    with pytest.raises(UserError, match="at least two teachings"):
        train(store)
    shutil.move(tmp_path / "two" / CARROT.code, tmp_path / "two" / BANANA.code)
    with pytest.raises(UserError, match=r"5 of the 5 photos .* other products"):
        train(store, tmp_path / "two")


def test_two_processes_train_under_torchrun(store, tmp_path, niceness, greengrocer):
    torchrun = sys.executable, "-m", "torch.distributed.run", "--nproc-per-node=2", "--master-addr=127.0.0.1"
    options = "--iterations=2", "--batch=4", "--stops=1", "--heads=0", "--store", store.folder
    photos = draw_photos(tmp_path / "photos", 4)
    (result,) = greengrocer.json("train", photos, *options, before=(*torchrun, "--standalone", "-m", "kiosk"))
    assert result["live"] and result["curve"][1]["loss"] > 0
    assert live_version(store).name == result["version"]
    assert live_version(store).record.device.startswith("2 × ")
