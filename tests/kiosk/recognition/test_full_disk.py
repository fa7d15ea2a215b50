"""Teaching, recognising and searching on a real disk that is full."""

import json
import os
import shutil
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import pytest

from kiosk.recognition.fitting import Fitter
from kiosk.recognition.folders import label_photos
from kiosk.recognition.teaching import teach
from testkit.command import Command
from testkit.paths import ROOT
from testkit.photos import save_scenes
from testkit.products import APPLE, PRODUCTS, add_products, product


def use_store_on_full_disk(folder):
    """Copy the store to `folder`/disk, fill that disk, and print what the commands find. It runs as a subprocess."""
    greengrocer = Command(Path(folder))
    store = Path(shutil.copytree(Path(folder, "store0"), Path(folder, "disk/store")))
    greengrocer.environment["GREENGROCER_STORE"] = str(store)
    filler = store.with_name("filler")
    with filler.open("wb", buffering=0) as file, suppress(OSError):
        while True:
            file.write(bytes(2**16))
    os.truncate(filler, filler.stat().st_size - 150_000)

    def file_sizes():
        paths = [*store.glob("photos/**/*.*"), *store.glob("cache/**/*.*")]
        return {path: path.stat().st_size for path in paths}

    before = file_sizes()
    assert "nothing was taught" in greengrocer.refusal("teach", "new")
    (prediction,) = greengrocer.json("recognize", "new/Apples")
    matches = greengrocer.json("similar", "new/Apples/apple-5.jpg")
    assert file_sizes() == before
    print(json.dumps([prediction["suggestions"][0]["code"], [match["code"] for match in matches]]))


@pytest.mark.slow
def test_on_a_full_disk_nothing_is_taught_and_photos_are_still_recognised(store, backbone, tmp_path):
    (tmp_path / "disk").mkdir()
    mount = 'mount -t tmpfs -o size=48m tmpfs "$0" && "$@"'
    own_disk = ["unshare", "--map-root-user", "--mount", "sh", "-c", mount, tmp_path / "disk"]
    if subprocess.run([*own_disk, "true"], capture_output=True).returncode:
        pytest.skip("this machine lets no process mount a disk of its own")
    save_scenes(tmp_path / "taught/Apples", "apple", [0])
    save_scenes(tmp_path / "new/Apples", "apple", [5])
    teach(Fitter(store, backbone), label_photos(tmp_path / "taught", PRODUCTS), "test")
    add_products(store, product("9", "Leeks", "1.00"))  # so that the classifier must be fitted again
    store.close()
    script = f"import runpy; runpy.run_path({__file__!r})['use_store_on_full_disk']({str(tmp_path)!r})"
    result = subprocess.run([*own_disk, sys.executable, "-c", script], cwd=ROOT, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    assert json.loads(result.stdout) == [APPLE.code, [APPLE.code]]
