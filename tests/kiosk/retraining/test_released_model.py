"""A version with heads, trained by the code of release 0.4.0. Its weights are too large to keep as a fixture."""

import json
import os
import shutil
import subprocess
import sys
from contextlib import closing
from types import SimpleNamespace

import pytest
from PIL import Image
from typer.testing import CliRunner

from kiosk.backup.archive import write_backup
from kiosk.cli.main import app
from kiosk.errors import UserError
from kiosk.retraining.versions import import_version, list_versions
from kiosk.storage.store import Store
from testkit.paths import ROOT
from testkit.photos import scene
from testkit.small_disk import on_small_disk
from testkit.training import DRAWN, draw_photos, first_suggestion, live_recogniser

pytestmark = [pytest.mark.torch, pytest.mark.slow]

RELEASE = "17c336e"
PRICES = "code,name,price,per\n3001,Apples,3.99,kg\n4011,Bananas,5.32,kg\n4562,Carrots,0.99,kg\n"
# One process runs them all, as each start takes seconds.
COMMANDS = """
import os, kiosk
from kiosk.cli.main import app
assert kiosk.__file__.startswith(os.getcwd())
os.nice = lambda step: 0
for command in (
    "init --region eu",
    "catalog import ../prices.csv",
    "train ../photos --layers classifier --iterations 2 --stops 1 --heads 2",
    "teach ../photos",
    "similar ../query.jpg",
    "model export ../model.zip",
    "model report ../report.html",
):
    app([*command.split(), "--store", "../store"], standalone_mode=False)
"""


@pytest.fixture(scope="module")
def released(tmp_path_factory, backbone):
    """Check the release out of git, and have it train a store and export the model and its report."""
    archive = subprocess.run(["git", "archive", RELEASE], cwd=ROOT, capture_output=True)
    if archive.returncode:
        pytest.skip(f"release 0.4.0 (commit {RELEASE}) is not in this clone")
    folder = tmp_path_factory.mktemp("released")
    code = folder / "code"
    code.mkdir()
    subprocess.run(["tar", "-x"], input=archive.stdout, cwd=code, check=True)
    (folder / "prices.csv").write_text(PRICES)
    draw_photos(folder / "photos", per_product=4)
    Image.fromarray(scene("apple", 9, pieces=3)).save(folder / "query.jpg")
    environment = os.environ | {"PYTHONPATH": str(code)}
    done = subprocess.run([sys.executable, "-c", COMMANDS], cwd=code, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    (manifest,) = folder.glob("store/models/*/manifest.json")
    with closing(Store(folder / "store")) as store:
        yield SimpleNamespace(folder=folder, store=store, name=json.loads(manifest.read_bytes())["name"])
    shutil.rmtree(folder)


def assert_recognises(store, name):
    assert [(info.name, info.status) for info in list_versions(store) if info.is_live] == [(name, "passed")]
    recogniser = live_recogniser(store)
    assert recogniser.backbone.version.name == name
    assert recogniser.mixed_detector is not None
    assert [first_suggestion(recogniser, drawing) for drawing in DRAWN.values()] == list(DRAWN)


def run_model_command(store, *arguments):
    CliRunner().invoke(app, ["model", *map(str, arguments), "--store", str(store.folder)], catch_exceptions=False)


def test_its_store_opens_and_recognises_with_it(released):
    assert_recognises(released.store, released.name)


def test_its_hashing_head_searches_and_its_index_is_made_again(released, greengrocer):
    assert any(released.store.paths.photos.glob("codes-*"))
    matches = greengrocer.json("similar", released.folder / "query.jpg", "--store", released.store.folder)
    assert max(matches, key=lambda match: match["similarity"])["name"] == "Apples"


def test_its_exported_file_goes_live_in_a_new_store(released, store):
    import_version(store, released.folder / "model.zip", "test")
    assert_recognises(store, released.name)


@pytest.mark.parametrize("command", ["export", "report"])
def test_saving_never_replaces_a_file_of_another_type(released, store, tmp_path, command):
    write_backup(released.store, tmp_path / "backup.zip")
    for file in (
        store.database.path,
        released.store.database.path,
        tmp_path / "backup.zip",
        released.folder / "prices.csv",
    ):
        before = file.stat()
        with pytest.raises(UserError, match=r"belongs to the store|another type"):
            run_model_command(released.store, command, released.name, file)
        assert (file.stat().st_ino, file.stat().st_size) == (before.st_ino, before.st_size)


@pytest.mark.parametrize(("command", "earlier"), [("export", "model.zip"), ("report", "report.html")])
def test_saving_replaces_an_earlier_file_of_the_same_type(released, store, command, earlier):
    file = shutil.copyfile(released.folder / earlier, store.folder / earlier)
    os.utime(file, (0, 0))
    run_model_command(released.store, command, file)
    assert file.stat().st_mtime > 0


def test_a_full_disk_gives_one_message_and_leaves_nothing(released, tmp_path):
    disk = tmp_path / "disk"
    trained_store = ["--store", released.store.folder]
    new_store = ["--store", disk / "store"]
    commands = [
        ["model", "export", disk / "model.zip", *trained_store],
        ["train", "--export", disk, *trained_store],
        ["model", "import", released.folder / "model.zip", *new_store],
    ]
    outcomes = on_small_disk(disk, 8, 4000, commands, [["init", "--region", "eu", *new_store]])
    places = disk / "model.zip", disk, disk / "store"
    assert outcomes == [[1, f"Error: {place}: No space left on device\n", []] for place in places]
