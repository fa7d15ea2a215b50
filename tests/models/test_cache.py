import shutil

import numpy as np
import pytest

from kiosk.catalog.kinds.remembering import remembered
from kiosk.learning.fitting import Fitter
from models import pretrained
from models.backbone.quantise import int8_file
from models.backbone.session import Backbone
from models.cache import is_intact, read_cached, write_cached
from models.heads.regions import Regions, classes_file
from models.pretrained import pretrained_version
from models.versions import GRAPH, MANIFEST, PROBE
from tests.helpers import scene
from tests.models.damage import DAMAGE, flip_bit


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
    remembered("what is it?", lambda: "a banana")
    assert remembered("what is it?", pytest.fail) == "a banana"
    flip_bit(min(scratch.glob("kinds/*")))
    assert remembered("what is it?", lambda: "a banana") == "a banana"


def test_damaged_classes_are_made_again_and_do_not_reach_a_running_recogniser(backbone, store, scratch):
    classifier = Fitter(store, backbone).classifier()
    seen = backbone.embed(scene("apple", 0, 2, "carrot"))

    def parts(regions):
        return [(part.appearances, part.probability) for part in regions.find(seen.grid, seen.logits)]

    before = parts(Regions(backbone.version, classifier))
    running = Regions(backbone.version, classifier)
    file = classes_file(backbone.version)
    with file.open("r+b") as opened:
        opened.seek(4096)
        opened.write(b"\xff" * (file.stat().st_size - 4096))
    assert len(before) == 2
    assert parts(running) == parts(Regions(backbone.version, classifier)) == before


@pytest.mark.slow
def test_the_built_model_is_built_again(backbone, monkeypatch, tmp_path):
    version = backbone.version
    shutil.copytree(version.folder, tmp_path / pretrained.NAME)
    for file in int8_file(version).parent.glob(f"{int8_file(version).name}*"):
        shutil.copy(file, tmp_path)
    monkeypatch.setenv("GREENGROCER_CACHE", str(tmp_path))
    flip_bit(int8_file(version))
    for name in GRAPH, PROBE:
        flip_bit(tmp_path / pretrained.NAME / name)
    again = Backbone(pretrained_version(), threads=1, use_cuda=False)
    assert again.runs_on == "CPU (int8)"
    assert np.array_equal(again.embed(scene("apple")).logits, backbone.embed(scene("apple")).logits)

    manifest = tmp_path / pretrained.NAME / MANIFEST
    flip_bit(manifest, manifest.read_bytes().index(b"convnext"))
    assert pretrained_version().name == pretrained.NAME


def test_a_model_built_by_an_earlier_release_needs_no_weights(backbone, scratch, monkeypatch):
    (scratch / pretrained.NAME).mkdir()
    shutil.copy(backbone.version.folder / MANIFEST, scratch / pretrained.NAME)
    for name in GRAPH, PROBE:
        (scratch / pretrained.NAME / name).symlink_to(backbone.version.folder / name)
    monkeypatch.setenv("GREENGROCER_BACKBONE", str(scratch / "nowhere"))
    assert pretrained_version().key == backbone.version.key
