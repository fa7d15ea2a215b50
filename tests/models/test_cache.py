"""Every file in the shared cache is checked, and is made again if it is damaged."""

import shutil

import numpy as np
import pytest

from kiosk.catalog.kinds.disk_cache import load_or_compute
from kiosk.recognition.fitting import Fitter
from models import pretrained
from models.backbone import Backbone, int8_graph_path
from models.cache import is_intact, read_cached, write_cached
from models.heads.grid import GRID_SIZE, Detection
from models.heads.mixed import ProduceCheck, class_weights_path
from models.pretrained import pretrained_version
from models.versions import GRAPH_FILE, MANIFEST_FILE, PROBE_FILE
from testkit.damage import DAMAGE, flip_bit, overwrite
from testkit.photos import scene


@pytest.fixture
def empty_cache(backbone, monkeypatch, tmp_path):
    """An empty cache folder, which takes the place of the real one once the backbone is loaded."""
    monkeypatch.setenv("GREENGROCER_CACHE", str(tmp_path / "cache"))
    (tmp_path / "cache").mkdir()
    return tmp_path / "cache"


@pytest.mark.parametrize("damage", DAMAGE)
@pytest.mark.parametrize("name", ["file", "file.crc32"])
def test_a_damaged_file_counts_as_missing(tmp_path, name, damage):
    content = bytes(range(256)) * 100
    write_cached(tmp_path / "file", content)
    assert read_cached(tmp_path / "file") == content
    DAMAGE[damage](tmp_path / name)
    assert read_cached(tmp_path / "file") is None
    assert not is_intact(tmp_path / "file")


def test_one_wrong_letter_in_the_cache_of_kinds_is_not_believed(empty_cache):
    load_or_compute("what is it?", lambda: "a banana")
    assert load_or_compute("what is it?", pytest.fail) == "a banana"
    flip_bit(min(empty_cache.glob("kinds/*")))
    assert load_or_compute("what is it?", lambda: "a banana") == "a banana"


def test_damaged_class_weights_change_no_detection(backbone, store, empty_cache):
    classifier = Fitter(store, backbone).update_classifier()
    embedding = backbone.embed(scene("apple"))
    cells = np.eye(GRID_SIZE**2, dtype=np.float32)

    def detect(check):
        return [check.contradicts(Detection((0,), 1, cell), embedding) for cell in cells]

    running = ProduceCheck(backbone.version, classifier)
    before = detect(running)
    assert set(before) == {True, False}  # the platter's cells, and the apple's
    file = class_weights_path(backbone.version)
    overwrite(file, b"\xff" * (file.stat().st_size - 4096), offset=4096)
    assert detect(running) == before

    restarted = ProduceCheck(backbone.version, classifier)
    assert detect(restarted) == before
    DAMAGE["cut"](file)
    assert detect(restarted) == before


@pytest.mark.slow
def test_a_damaged_pretrained_model_is_built_again(backbone, monkeypatch, tmp_path):
    version = backbone.version
    shutil.copytree(version.folder, tmp_path / pretrained.PRETRAINED_NAME)
    for file in int8_graph_path(version).parent.glob(f"{int8_graph_path(version).name}*"):
        shutil.copy(file, tmp_path)
    monkeypatch.setenv("GREENGROCER_CACHE", str(tmp_path))
    flip_bit(int8_graph_path(version))
    for name in GRAPH_FILE, PROBE_FILE:
        flip_bit(tmp_path / pretrained.PRETRAINED_NAME / name)
    rebuilt = Backbone(pretrained_version(), threads=1, use_cuda=False)
    assert rebuilt.runs_on == "CPU (int8)"
    assert np.array_equal(rebuilt.embed(scene("apple")).logits, backbone.embed(scene("apple")).logits)

    manifest = tmp_path / pretrained.PRETRAINED_NAME / MANIFEST_FILE
    flip_bit(manifest, manifest.read_bytes().index(b"convnext"))
    assert pretrained_version().name == pretrained.PRETRAINED_NAME


def test_a_model_built_by_an_earlier_release_needs_no_weights(backbone, empty_cache, monkeypatch):
    (empty_cache / pretrained.PRETRAINED_NAME).mkdir()
    shutil.copy(backbone.version.folder / MANIFEST_FILE, empty_cache / pretrained.PRETRAINED_NAME)
    for name in GRAPH_FILE, PROBE_FILE:
        (empty_cache / pretrained.PRETRAINED_NAME / name).symlink_to(backbone.version.folder / name)
    monkeypatch.setenv("GREENGROCER_BACKBONE", str(empty_cache / "nowhere"))
    assert pretrained_version().cache_key == backbone.version.cache_key
