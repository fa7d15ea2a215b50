"""Puts the models that a kiosk needs into a folder, as plain files. Usage: fetch_models.py FOLDER EXTRAS"""

import shutil
import sys
from pathlib import Path

from models.errors import ModelError
from models.pretrained import TEXT_REPOSITORY, WEIGHTS_FILE, WEIGHTS_SHA256, download, fetch_pretrained_weights
from models.versions import file_sha256


def fetch(folder: Path, for_training: bool) -> None:
    weights = folder / "backbone" / WEIGHTS_FILE
    if not weights.exists() or file_sha256(weights) != WEIGHTS_SHA256:
        weights.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(fetch_pretrained_weights(), weights.with_suffix(".draft")).replace(weights)
    if for_training:
        for name in "config.json", "tokenizer.json", "tokenizer_config.json", "special_tokens_map.json", WEIGHTS_FILE:
            download(TEXT_REPOSITORY, name, folder / "text")


if __name__ == "__main__":
    try:
        fetch(Path(sys.argv[1]), "train" in sys.argv[2])
    except ModelError as error:
        sys.exit(str(error))
