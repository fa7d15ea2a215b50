"""Says where the second network's files are, and whether this machine has them. It imports nothing heavy.

GREENGROCER_SECOND_NETWORK may name a folder that holds the two downloads, or be `off`.
"""

import os
from pathlib import Path

from models.cache import cache_folder

VARIABLE = "GREENGROCER_SECOND_NETWORK"
OFF = "off"

NAME = "siglip2-base-1"  # raise the number when the graphs change; all that is cached of them is then made again
TOKENIZER_FILE = "tokenizer.json"
IMAGE_GRAPH = "image.onnx"
TEXT_GRAPH = "text.onnx"
BUILT_FILES = (TOKENIZER_FILE, TEXT_GRAPH, IMAGE_GRAPH)


def is_enabled() -> bool:
    """Return whether this machine may use the second network."""
    return os.environ.get(VARIABLE) != OFF


def is_installed() -> bool:
    """Return whether the second network is enabled and built. Its files are checked only when they are loaded."""
    return is_enabled() and all(built_path(name).exists() for name in BUILT_FILES)


def built_path(name: str) -> Path:
    return cache_folder() / NAME / name
