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


def on_the_disk(folder):
    """Run in a process that has a small disk of its own at `folder`/disk."""
    greengrocer = Command(Path(folder))
    store = Path(shutil.copytree(Path(folder, "store0"), Path(folder, "disk/store")))
    greengrocer.environment["GREENGROCER_STORE"] = str(store)
    rubbish = store.with_name("rubbish")
    with rubbish.open("wb", buffering=0) as file, suppress(OSError):
        while True:
            file.write(bytes(2**16))
    os.truncate(rubbish, rubbish.stat().st_size - 150_000)

    def files():
        return {file: file.stat().st_size for name in ("photos", "cache") for file in (store / name).rglob("*.*")}

    before = files()
    assert "nothing was taught" in greengrocer.refusal("teach", "new")
    (seen,) = greengrocer.json("recognize", "new/Apples")
    matches = greengrocer.json("similar", "new/Apples/apple-5.jpg")
    assert files() == before
    print(json.dumps([seen["suggestions"][0]["code"], [match["code"] for match in matches]]))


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
    script = f"from tests.learning.test_full_disk import on_the_disk; on_the_disk({str(tmp_path)!r})"
    done = subprocess.run([*own_disk, sys.executable, "-c", script], cwd=ROOT, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert json.loads(done.stdout) == [APPLE.code, [APPLE.code]]
