import shutil

import numpy as np
import pytest

from kiosk.catalog.kinds.disk_cache import load_or_compute
from kiosk.recognition.fitting import Fitter
from models import pretrained
from models.backbone import Backbone, int8_graph_path
from models.cache import is_intact, read_cached, write_cached
from models.heads.mixed import WindowDetector, class_weights_path
from models.pretrained import pretrained_version
from models.versions import GRAPH_FILE, MANIFEST_FILE, PROBE_FILE
from testkit.damage import DAMAGE, flip_bit
from testkit.photos import scene


@pytest.fixture
def scratch(backbone, monkeypatch, tmp_path):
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


def test_one_wrong_letter_in_the_cache_of_kinds_is_not_believed(scratch):
    load_or_compute("what is it?", lambda: "a banana")
    assert load_or_compute("what is it?", pytest.fail) == "a banana"
    flip_bit(min(scratch.glob("kinds/*")))
    assert load_or_compute("what is it?", lambda: "a banana") == "a banana"


def test_damaged_classes_are_made_again_and_do_not_reach_a_running_recogniser(backbone, store, scratch):
    classifier = Fitter(store, backbone).update_classifier()
    seen = backbone.embed(scene("apple", 0, 2, "carrot"))

    def parts(regions):
        return [(part.appearances, part.probability) for part in regions.detect(seen.grid, seen.logits)]

    before = parts(WindowDetector(backbone.version, classifier))
    running = WindowDetector(backbone.version, classifier)
    file = class_weights_path(backbone.version)
    with file.open("r+b") as opened:
        opened.seek(4096)
        opened.write(b"\xff" * (file.stat().st_size - 4096))
    assert len(before) == 2
    assert parts(running) == parts(WindowDetector(backbone.version, classifier)) == before


@pytest.mark.slow
def test_the_built_model_is_built_again(backbone, monkeypatch, tmp_path):
    version = backbone.version
    shutil.copytree(version.folder, tmp_path / pretrained.PRETRAINED_NAME)
    for file in int8_graph_path(version).parent.glob(f"{int8_graph_path(version).name}*"):
        shutil.copy(file, tmp_path)
    monkeypatch.setenv("GREENGROCER_CACHE", str(tmp_path))
    flip_bit(int8_graph_path(version))
    for name in GRAPH_FILE, PROBE_FILE:
        flip_bit(tmp_path / pretrained.PRETRAINED_NAME / name)
    again = Backbone(pretrained_version(), threads=1, use_cuda=False)
    assert again.runs_on == "CPU (int8)"
    assert np.array_equal(again.embed(scene("apple")).logits, backbone.embed(scene("apple")).logits)

    manifest = tmp_path / pretrained.PRETRAINED_NAME / MANIFEST_FILE
    flip_bit(manifest, manifest.read_bytes().index(b"convnext"))
    assert pretrained_version().name == pretrained.PRETRAINED_NAME


def test_a_model_built_by_an_earlier_release_needs_no_weights(backbone, scratch, monkeypatch):
    (scratch / pretrained.PRETRAINED_NAME).mkdir()
    shutil.copy(backbone.version.folder / MANIFEST_FILE, scratch / pretrained.PRETRAINED_NAME)
    for name in GRAPH_FILE, PROBE_FILE:
        (scratch / pretrained.PRETRAINED_NAME / name).symlink_to(backbone.version.folder / name)
    monkeypatch.setenv("GREENGROCER_BACKBONE", str(scratch / "nowhere"))
    assert pretrained_version().cache_key == backbone.version.cache_key
