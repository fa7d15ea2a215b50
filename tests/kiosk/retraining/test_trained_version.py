"""The life of one trained version: it goes live, recognises, travels to other scales, and is rolled back."""

import json
import shutil
import sys
import time
import zipfile
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

import pytest

from kiosk.errors import UserError
from kiosk.hub.join import join_hub
from kiosk.recognition.fitting import Fitter
from kiosk.recognition.teaching import forget
from kiosk.retraining.versions import export_version, find_version, import_version, use_version
from kiosk.runtime.inference import InferenceWorker, ModelUpdater
from kiosk.runtime.supervisor import Supervisor
from kiosk.storage.model_choices import read_model_choices
from kiosk.storage.paths import StorePaths
from models.backbone import cosine, open_session, run_backbone
from models.errors import ModelError
from models.pretrained import PRETRAINED_NAME
from models.recogniser import Prediction, Recogniser
from models.training_record import TrainingRecord
from models.versions import GRAPH_FILE
from testkit.hub import sync
from testkit.photos import save_scenes, scene
from testkit.products import APPLE, AVOCADO, BANANA, CARROT, PRODUCTS, TOMATO, TRUFFLE, product
from testkit.training import (
    DRAWN,
    clone_store,
    create_store,
    draw_photos,
    first_suggestion,
    live_recogniser,
    teach_folder,
    train,
)
from training.progress import TrainPhase, TrainProgress

pytestmark = pytest.mark.torch

WITHOUT_TORCH = sys.executable, "-c", "import sys; sys.modules['torch'] = None; import kiosk.__main__"
CARROT_WITH_MARKUP = product(CARROT.code, "Carrots <script>alert(1)</script>", "0.99", kind="carrot")
APPLE_PICTURE = scene("apple", seed=99)


@contextmanager
def running_kiosk(store):
    """Run the kiosk's model updater. Yield a function that waits until it serves a version, and returns that."""
    worker = InferenceWorker(None, lambda event: None)
    supervisor = Supervisor(store)

    def wait_for_version(name):
        deadline = time.monotonic() + 60
        while not (worker.recogniser and worker.recogniser.backbone.version.name == name):
            assert time.monotonic() < deadline
            time.sleep(0.02)
        return worker.recogniser

    ModelUpdater(store, worker, lambda: False).start(supervisor)
    try:
        yield wait_for_version
    finally:
        supervisor.stop()


@dataclass(frozen=True, kw_only=True)
class Trained:
    """A store that trained its last stage while its kiosk ran, and what was seen meanwhile."""

    paths: StorePaths
    photos: Path
    name: str
    record: TrainingRecord
    progress: list[TrainProgress]
    apple_before: Prediction
    recogniser: Recogniser  # the one that the kiosk changed to
    exported: Path


@pytest.fixture(scope="module")
def trained(tmp_path_factory, backbone):
    folder = tmp_path_factory.mktemp("trained")
    photos = draw_photos(folder / "photos")
    save_scenes(photos / TRUFFLE.code, "chestnut", [0, 1])
    products = [CARROT_WITH_MARKUP if item is CARROT else item for item in PRODUCTS]
    progress = []
    with create_store(folder / "store", products) as store:
        teach_folder(store, photos)
        with running_kiosk(store) as wait_for_version:
            apple_before = wait_for_version(PRETRAINED_NAME).recognise(APPLE_PICTURE)
            result = train(store, on_progress=progress.append)
            recogniser = wait_for_version(result.name)
    yield Trained(
        paths=store.paths,
        photos=photos,
        name=result.name,
        record=result.record,
        progress=progress,
        apple_before=apple_before,
        recogniser=recogniser,
        exported=export_version(recogniser.backbone.version, folder),
    )
    shutil.rmtree(folder)


@pytest.fixture
def trained_store(trained, tmp_path):
    with clone_store(trained.paths.folder, tmp_path / "trained") as store:
        yield store


def test_the_running_kiosk_changes_to_the_new_version(trained):
    assert [first_suggestion(trained.recogniser, drawing) for drawing in DRAWN.values()] == list(DRAWN)
    assert trained.recogniser.recognise(APPLE_PICTURE) != trained.apple_before


def test_a_product_without_photos_is_still_known_by_its_name(trained):
    assert first_suggestion(trained.recogniser, "avocado") == AVOCADO.code


def test_labelled_photos_leave_the_networks_own_classes_as_they_were(trained, backbone):
    logits = trained.recogniser.backbone.embed(APPLE_PICTURE).logits
    assert logits == pytest.approx(backbone.embed(APPLE_PICTURE).logits)


def test_the_recorded_rise_in_similarity_is_taken_off_also_by_a_cached_classifier(trained_store):
    fitter = Fitter.for_live_model(trained_store, threads=1)
    version = fitter.backbone.version
    embedding = fitter.backbone.embed(APPLE_PICTURE)
    before = fitter.update_classifier().evidence(embedding)

    record = version.record.model_copy(update={"similarity_offset": version.record.similarity_offset + 0.1})
    fitter.backbone.version = replace(version, name="risen", record=record)
    fitter.update_classifier()
    cached, _fingerprint = fitter.load_saved()
    assert cached.evidence(embedding).similarity == pytest.approx(before.similarity - 0.1 * before.is_taught, abs=1e-4)


def test_the_curve_has_the_start_and_each_checkpoint(trained):
    assert [point.iteration for point in trained.record.curve] == [0, 2, 4]


def test_the_saved_graph_has_trained_weights_and_its_int8_form_agrees(trained, backbone):
    def fp32_feature(version):
        return run_backbone(open_session(version.verified_path(GRAPH_FILE), 1), APPLE_PICTURE).feature

    feature = fp32_feature(trained.recogniser.backbone.version)
    assert cosine(feature, fp32_feature(backbone.version)) < 0.9999
    assert cosine(feature, trained.recogniser.backbone.embed(APPLE_PICTURE).feature) > 0.95
    assert trained.record.agreement["onnx_with_torch"] > 0.9999 > trained.record.agreement["int8_with_fp32"] > 0.95


def test_a_product_with_two_photos_is_not_scored(trained):
    assert [result.codes for result in trained.record.verdict.products if not result.score] == [(TRUFFLE.code,)]
    assert "<b>Truffle</b>: It has under three photos" in trained.paths.training_report(trained.name).read_text()


def test_each_phase_reports_its_progress(trained):
    assert {progress.step for progress in trained.progress} == set(TrainPhase) - {TrainPhase.HEADS}


def test_the_work_folder_is_deleted(trained):
    assert not trained.paths.training_work.exists()


def test_the_report_escapes_names_and_needs_no_network(trained):
    report = trained.paths.training_report(trained.name).read_text()
    assert "Carrots &lt;script&gt;" in report
    assert "<script" not in report
    assert "http" not in report


def test_a_rollback_restores_the_earlier_results_and_can_be_undone(trained, trained_store):
    with running_kiosk(trained_store) as wait_for_version:
        wait_for_version(trained.name)
        use_version(trained_store, find_version(trained_store, "previous"), "test")
        assert wait_for_version(PRETRAINED_NAME).recognise(APPLE_PICTURE) == trained.apple_before
    assert find_version(trained_store, "previous").name == trained.name


def test_a_new_product_can_be_taught_and_forgotten(trained_store, tmp_path):
    picture = scene("mushroom", seed=99)
    untaught = live_recogniser(trained_store).recognise(picture)
    save_scenes(tmp_path / "more" / TOMATO.code, "mushroom", range(4), pieces=3)
    teach_folder(trained_store, tmp_path / "more")
    assert first_suggestion(live_recogniser(trained_store), "mushroom") == TOMATO.code
    forget(trained_store, [TOMATO.code], "test")
    assert live_recogniser(trained_store).recognise(picture) == untaught


def test_a_hub_puts_it_live_on_other_scales_and_any_of_them_can_roll_it_back(trained, trained_store, chain):
    join_hub(trained_store, chain.url, "One")
    sync(trained_store)
    other = chain.add("Two")
    with running_kiosk(other) as wait_for_version:
        assert first_suggestion(wait_for_version(trained.name), "carrot") == CARROT.code
    use_version(other, find_version(other, "pretrained"), "test")
    sync(other, trained_store)
    assert read_model_choices(trained_store) == [PRETRAINED_NAME, trained.name]


def test_a_kiosk_without_torch_or_photos_imports_it_for_the_products_that_match(
    trained, make_store, niceness, greengrocer
):
    other_goods = product(APPLE.code, "Leeks", "1.00")
    same_kind = product(CARROT.code, "Karotten", "1.00")
    store_option = "--store", make_store(products=[other_goods, BANANA, same_kind]).folder
    assert "needs torch" in greengrocer("train", *store_option, before=WITHOUT_TORCH).stderr

    (imported,) = greengrocer.json("model", "import", trained.exported, *store_option, before=WITHOUT_TORCH)
    assert imported["version"] == trained.name
    assert imported["live"]
    assert [row["photos"] for row in greengrocer.json("catalog", "list", *store_option)] == [0, 6, 6]
    (scores,) = greengrocer.json("evaluate", trained.photos / BANANA.code, *store_option, before=WITHOUT_TORCH)
    assert scores["top1"] == 1


def test_the_exported_file_holds_no_pickle_and_no_photo(trained):
    with zipfile.ZipFile(trained.exported) as archive:
        assert {Path(name).suffix for name in archive.namelist()} == {".json", ".onnx", ".safetensors"}


def test_an_import_with_an_edited_manifest_is_refused(trained, store, tmp_path):
    unpacked = tmp_path / "unpacked"
    shutil.unpack_archive(trained.exported, unpacked)
    manifest = json.loads((unpacked / "manifest.json").read_bytes())
    (unpacked / "manifest.json").write_text(json.dumps(manifest | {"name": "other"}))
    with pytest.raises(UserError, match=r"damaged, in manifest\.json"):
        import_version(store, unpacked, "test")


def test_an_import_of_another_kind_of_file_is_refused(store, tmp_path):
    (tmp_path / "list.csv").write_text("code,name,price\n")
    with pytest.raises(ModelError, match="not a model"):
        import_version(store, tmp_path / "list.csv", "test")


def test_a_damaged_version_gives_way_to_the_one_before_until_it_is_imported_again(trained, store, greengrocer):
    import_version(store, trained.exported, "test")
    with (store.paths.model_version(trained.name) / GRAPH_FILE).open("r+b") as graph:
        graph.seek(10**8)
        graph.write(b"worn")

    listed = greengrocer.json("model", "list", "--store", store.folder)
    assert [(row["gate"], row["live"]) for row in listed] == [("pretrained", True), ("damaged", False)]
    with pytest.raises(UserError, match="damaged"):
        find_version(store, trained.name)
    banana_photo = next((trained.photos / BANANA.code).iterdir())
    recognised = greengrocer("recognize", banana_photo, "--store", store.folder)
    assert "Bananas" in recognised.stdout.splitlines()[1]
    assert "the one before it serves" in recognised.stderr

    repaired, _message = import_version(store, trained.exported, "test")
    assert repaired.is_live
