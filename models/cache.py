"""The folder for what can be downloaded or built again. All of a user's stores share it."""

import os
from pathlib import Path

from platformdirs import user_cache_path


def cache_folder() -> Path:
    folder = Path(os.environ.get("GREENGROCER_CACHE") or user_cache_path("greengrocer"))
    folder.mkdir(parents=True, exist_ok=True)
    return folder
