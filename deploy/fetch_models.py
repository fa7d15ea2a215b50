"""Puts the models that a kiosk needs into a folder, as plain files. Usage: fetch_models.py FOLDER EXTRAS

The extra `offline` adds the second network, which a kiosk otherwise fetches while it sells.
"""

import shutil
import sys
from pathlib import Path

from models import pretrained
from models.errors import ModelError
from models.files import atomic_write
from models.pretrained import WEIGHTS_FILE, WEIGHTS_SHA256, fetch_verified
from models.siglip import files, install
from models.versions import file_sha256


def copy_checkpoint_file(target: Path, repository: str, sha256: str, variable: str) -> None:
    """Fetch the checkpoint's file of the target's name, unless an intact copy is there."""
    if target.exists() and file_sha256(target) == sha256:
        return
    source = fetch_verified(repository, target.name, sha256, variable)
    target.parent.mkdir(parents=True, exist_ok=True)
    with atomic_write(target) as temp:
        shutil.copyfile(source, temp)


def fetch(folder: Path, extras: str) -> None:
    """Fetch the backbone's weights, and for a bundle the second network's."""
    copy_checkpoint_file(folder / "backbone" / WEIGHTS_FILE, pretrained.REPOSITORY, WEIGHTS_SHA256, pretrained.VARIABLE)
    if "offline" in extras:
        for name, sha256 in install.DOWNLOADS.items():
            copy_checkpoint_file(folder / "second" / name, install.REPOSITORY, sha256, files.VARIABLE)


def main(folder: str, extras: str) -> None:
    try:
        fetch(Path(folder), extras)
    except ModelError as error:
        sys.exit(str(error))


if __name__ == "__main__":
    main(*sys.argv[1:])
