"""Puts the models that a kiosk needs into a folder, as plain files. Usage: fetch_models.py FOLDER EXTRAS"""

import shutil
import sys
from pathlib import Path

from models.errors import ModelError
from models.pretrained import SHA256, TEXT_REPOSITORY, WEIGHTS, download, pretrained_weights
from models.versions import checksum


def fetch(folder: Path, for_training: bool) -> None:
    weights = folder / "backbone" / WEIGHTS
    if not weights.exists() or checksum(weights) != SHA256:
        weights.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(pretrained_weights(), weights.with_suffix(".draft")).replace(weights)
    if for_training:
        for name in "config.json", "tokenizer.json", "tokenizer_config.json", "special_tokens_map.json", WEIGHTS:
            download(TEXT_REPOSITORY, name, folder / "text")


if __name__ == "__main__":
    try:
        fetch(Path(sys.argv[1]), "train" in sys.argv[2])
    except ModelError as error:
        sys.exit(str(error))
