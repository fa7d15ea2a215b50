"""The second network in a store: by command, in a running kiosk, and before it has arrived."""

import logging
from decimal import Decimal
from threading import Event

import pytest

from kiosk.catalog.appearances import compute_coverage
from kiosk.recognition.fitting import Fitter
from kiosk.recognition.folders import label_photos
from kiosk.recognition.progress import no_progress
from kiosk.recognition.second_network import SecondNetworkFitter, SecondNetworkState
from kiosk.recognition.teaching import forget, teach
from kiosk.recognition.text_vectors import CACHE_FILE, load_text_vectors
from kiosk.runtime.inference import InferenceWorker, ModelUpdater
from kiosk.runtime.supervisor import Supervisor
from kiosk.selling.product import Product
from kiosk.selling.units import Per
from kiosk.setup.doctor import check_second_network
from kiosk.storage.catalog import read_products
from models.siglip import encoders
from models.siglip.encoders import ImageEncoder
from models.siglip.files import NAME, VARIABLE, built_path
from testkit.damage import flip_bit
from testkit.model_cache import link_cache
from testkit.photos import save_scenes, scene
from testkit.products import APPLE, add_products

# It has no kind, so only the second network knows it.
TOFU = Product("77", "Smoked tofu", Decimal("2.00"), Per.KG)


@pytest.fixture
def fast_machine(monkeypatch):
    """Keep a busy host from making the second network stand aside."""
    monkeypatch.setattr(encoders, "MAX_FRAME_SECONDS", 600)


@pytest.fixture
def start_updater():
    """A function that starts a store's model updater, and returns it with its worker."""
    supervisors = []

    def start(store):
        worker = InferenceWorker(None, lambda _event: None)
        updater = ModelUpdater(store, worker, lambda: False)
        supervisors.append(Supervisor(store))
        updater.start(supervisors[-1])
        return updater, worker

    yield start
    for supervisor in supervisors:
        supervisor.stop()


@pytest.mark.slow
def test_real_photos_are_known_by_name_among_304_products(shared, second_network, greengrocer):
    greengrocer.environment.pop(VARIABLE, None)
    greengrocer.json("init", "--region", "cn")
    (imported,) = greengrocer.json("catalog", "import", shared / "data/shop/prices.csv")
    code_of = {product["name"]: product["code"] for product in greengrocer.json("catalog", "list")}
    assert {code_of[name] for name in ("冬笋", "雷笋", "春笋", "毛笋")} <= set(imported["need_photos"])
    assert not {code_of[name] for name in ("红椒", "黄彩椒", "榨菜")} & set(imported["need_photos"])

    for result in greengrocer.json("recognize", shared / "data/plate/teach/apple"):
        offered = [code for tile in result["tiles"] for code in tile]
        assert {code_of["红富士苹果"], code_of["嘎啦果"], code_of["青苹果"]} <= set(offered)
        assert len(result["tiles"]) == 4
        assert result["suggestions"][0]["code"] == offered[0]
        assert not result["unsure"]

    bagged = sorted((shared / "data/bags/train-bagged/banana").iterdir())[:3]
    (greengrocer.folder / "bagged").mkdir()
    for photo in bagged:
        (greengrocer.folder / "bagged" / photo.name).symlink_to(photo)
    greengrocer.json("teach", "bagged", "--product", code_of["小米蕉"])
    for result in greengrocer.json("recognize", shared / "data/plate/teach/banana"):
        assert code_of["小米蕉"] in result["tiles"][0] + result["tiles"][1]


@pytest.mark.slow
def test_it_runs_only_in_doubt_and_follows_teaching_and_forgetting(second_network, store, backbone, tmp_path):
    fitter = Fitter(store, backbone, SecondNetworkFitter(store, ImageEncoder(threads=1)))
    bare_platter = scene("apple")[:60, :60]
    before = fitter.build_recogniser().recognise(bare_platter)
    assert before.unsure

    save_scenes(tmp_path / "photos/Apples", "apple", range(2))
    teach(fitter, label_photos(tmp_path / "photos", read_products(store)), "test")
    recogniser = fitter.build_recogniser()
    assert recogniser.second_network.classifier.lda.photos.sum() == 2
    assert recogniser.embed(bare_platter).image_vector is not None
    assert recogniser.embed(scene("apple")).image_vector is None

    forget(store, ["Apples"], "test")
    assert fitter.build_recogniser().recognise(bare_platter) == before


@pytest.mark.slow
def test_older_photos_are_caught_up_a_few_at_a_time(second_network, taught_fitter, store, monkeypatch):
    monkeypatch.setattr("kiosk.recognition.second_network.KIOSK_MAX_PHOTOS", 2)
    second = SecondNetworkFitter(store, ImageEncoder(threads=1), in_kiosk=True)
    assert sum(second.update_photos(no_progress).photos.values()) == 2
    assert second.has_photos_left
    assert sum(second.update_photos(no_progress).photos.values()) == 3
    assert not second.has_photos_left


@pytest.mark.slow
def test_catching_up_ends_if_its_cache_cannot_be_written(second_network, taught_fitter, store, monkeypatch):
    monkeypatch.setattr("kiosk.recognition.second_network.KIOSK_MAX_PHOTOS", 2)
    store.paths.feature_cache(NAME).mkdir(parents=True)
    second = SecondNetworkFitter(store, ImageEncoder(threads=1), in_kiosk=True)
    second.update_photos(no_progress)
    second.update_photos(no_progress)
    assert not second.has_photos_left


@pytest.mark.slow
def test_a_running_kiosk_learns_a_new_name_in_the_background(second_network, fast_machine, store, start_updater, qtbot):
    updater, worker = start_updater(store)
    qtbot.waitUntil(lambda: updater.second_network.state is SecondNetworkState.SERVING, timeout=200_000)
    add_products(store, TOFU)

    def knows_tofu():
        recogniser = worker.recogniser
        assert recogniser.second_network, "it serves for the other products meanwhile"
        appearances = zip(
            recogniser.classifier.products, recogniser.second_network.classifier.text_vectors, strict=True
        )
        return any(TOFU.code in codes and vector.any() for codes, vector in appearances)

    qtbot.waitUntil(knows_tofu, timeout=100_000)
    assert TOFU.code not in worker.recogniser.classifier.known_products
    assert "takes" in check_second_network(store).detail


@pytest.mark.slow
def test_a_running_kiosk_uses_new_photos_before_the_second_network_has_seen_them(
    second_network, fast_machine, backbone, store, start_updater, qtbot, monkeypatch, tmp_path
):
    _updater, worker = start_updater(store)
    qtbot.waitUntil(lambda: bool(worker.recogniser and worker.recogniser.second_network), timeout=200_000)
    may_embed = Event()
    embed = ImageEncoder.embed
    monkeypatch.setattr(ImageEncoder, "embed", lambda *arguments: may_embed.wait(60) and embed(*arguments))

    save_scenes(tmp_path / "photos" / APPLE.code, "apple", range(2))
    teach(Fitter(store, backbone), label_photos(tmp_path / "photos", read_products(store)), "test")
    qtbot.waitUntil(lambda: APPLE.code in worker.recogniser.classifier.taught_products, timeout=30_000)
    assert not worker.recogniser.second_network.classifier.lda.photos.any()
    may_embed.set()
    qtbot.waitUntil(lambda: bool(worker.recogniser.second_network.classifier.lda.photos.any()), timeout=30_000)


@pytest.mark.slow
def test_a_damaged_text_vector_is_made_again(second_network, monkeypatch, tmp_path):
    link_cache(tmp_path / "cache", monkeypatch, with_second_network=True)
    before = load_text_vectors(["leek."], no_progress)["leek."]
    cache_file = built_path(CACHE_FILE)
    flip_bit(cache_file, cache_file.read_bytes().index(before.astype("float16").tobytes()[:32]))
    assert load_text_vectors(["leek."], no_progress)["leek."].tolist() == before.tolist()


@pytest.mark.slow
def test_a_slow_kiosk_serves_with_the_first_alone(second_network, store, start_updater, qtbot, monkeypatch, tmp_path):
    link_cache(tmp_path / "cache", monkeypatch, with_second_network=True)
    monkeypatch.setattr(encoders, "MAX_FRAME_SECONDS", 0)
    updater, worker = start_updater(store)
    qtbot.waitUntil(lambda: updater.second_network.state is SecondNetworkState.TOO_SLOW, timeout=100_000)
    assert worker.recogniser.second_network is None
    assert "so the first network serves alone" in check_second_network(store).detail
    assert not compute_coverage([TOFU], "en", {})[0].recognised


def test_a_kiosk_recognises_before_it_has_arrived_and_says_so(
    backbone, store, start_updater, qtbot, monkeypatch, tmp_path, caplog
):
    caplog.set_level(logging.INFO)
    link_cache(tmp_path / "cache", monkeypatch, with_second_network=False)
    monkeypatch.setenv(VARIABLE, str(tmp_path))  # which lacks the downloads
    updater, worker = start_updater(store)
    qtbot.waitUntil(lambda: "could not be prepared" in caplog.text, timeout=100_000)
    assert updater.second_network.state is SecondNetworkState.FETCHING
    assert "Until it has arrived, the first serves alone" in caplog.text
    assert worker.recogniser.recognise(scene("banana")).ranking
    assert "has not arrived" in check_second_network(store).detail
