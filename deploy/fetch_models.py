"""Puts the models that a kiosk needs into a folder, as plain files. Usage: fetch_models.py FOLDER EXTRAS"""

import shutil
import sys
from pathlib import Path

from models.errors import ModelError
from models.files import atomic_write
from models.pretrained import TEXT_REPOSITORY, WEIGHTS_FILE, WEIGHTS_SHA256, download, fetch_pretrained_weights
from models.versions import file_sha256

TEXT_MODEL_FILES = ("config.json", "tokenizer.json", "tokenizer_config.json", "special_tokens_map.json", WEIGHTS_FILE)


def fetch(folder: Path, for_training: bool) -> None:
    """Fetch the backbone's weights unless an intact copy is there, and the text model that training needs."""
    weights = folder / "backbone" / WEIGHTS_FILE
    if not weights.exists() or file_sha256(weights) != WEIGHTS_SHA256:
        source = fetch_pretrained_weights()
        weights.parent.mkdir(parents=True, exist_ok=True)
        with atomic_write(weights) as temp:
            shutil.copyfile(source, temp)
    if for_training:
        for name in TEXT_MODEL_FILES:
            download(TEXT_REPOSITORY, name, folder / "text")


def main(folder: str, extras: str) -> None:
    try:
        fetch(Path(folder), for_training="train" in extras)
    except ModelError as error:
        sys.exit(str(error))


if __name__ == "__main__":
    main(*sys.argv[1:])
