"""Describes the second network's files, and says whether this machine has them. It imports nothing heavy.

GREENGROCER_SECOND_NETWORK may name a folder that holds the two downloads, or be `off`.
"""

import os
from pathlib import Path

from models.cache import cache_folder

VARIABLE = "GREENGROCER_SECOND_NETWORK"
OFF = "off"

NAME = "siglip2-base-2"  # raise the number when the graphs change; all that is cached of them is then made again
TOKENIZER_FILE = "tokenizer.json"
IMAGE_GRAPH = "image.onnx"
TEXT_GRAPH = "text.onnx"
BUILT_FILES = (TOKENIZER_FILE, TEXT_GRAPH, IMAGE_GRAPH)
TOO_SLOW_FILE = "too-slow"  # exists while the last timing on this machine was over the limit

VECTOR_LENGTH = 768
TEXT_LENGTH = 64  # tokens


def is_enabled() -> bool:
    """Return whether this machine may use the second network."""
    return os.environ.get(VARIABLE) != OFF


def is_installed() -> bool:
    """Return whether the second network is enabled and built. Its files are checked only when they are loaded."""
    return is_enabled() and all(built_path(name).exists() for name in BUILT_FILES)


def is_in_use() -> bool:
    """Return whether the second network is installed, and has not been found too slow."""
    return is_installed() and not built_path(TOO_SLOW_FILE).exists()


def built_path(name: str) -> Path:
    return cache_folder() / NAME / name
