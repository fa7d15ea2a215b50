"""A model version: an immutable folder with a manifest and checksums."""

import hashlib
import json
import tempfile
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from safetensors.numpy import load_file, save_file

from models.errors import ModelError

FORMAT = 1
MANIFEST = "manifest.json"
GRAPH = "backbone.onnx"
PROBE = "probe.safetensors"


def checksum(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


@dataclass(frozen=True)
class ModelVersion:
    folder: Path
    name: str
    checksums: Mapping[str, str]

    @classmethod
    def open(cls, folder: Path) -> "ModelVersion":
        try:
            manifest = json.loads((folder / MANIFEST).read_bytes())
            if manifest["format"] != FORMAT:
                raise ModelError(f"The model in {folder} is for another version of Greengrocer.")
            return cls(folder, manifest["name"], manifest["checksums"])
        except (OSError, ValueError, KeyError, TypeError):
            raise _damaged(folder / MANIFEST) from None

    @property
    def key(self) -> str:
        """Names whatever is computed from these weights."""
        return self.checksums[GRAPH][:16]

    def file(self, name: str) -> Path:
        path = self.folder / name
        if not path.is_file() or checksum(path) != self.checksums[name]:
            raise _damaged(path)
        return path

    def tensors(self, name: str) -> dict[str, NDArray[np.float32]]:
        return load_file(self.file(name))


def write_version(folder: Path, name: str, weights: Mapping[str, NDArray[np.float32]], source: str) -> None:
    """From weights with timm's key names. The folder appears whole or not at all."""
    from models.backbone.graph import build_graph
    from models.backbone.session import probe_feature

    with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
        draft = Path(scratch, "version")
        draft.mkdir()
        (draft / GRAPH).write_bytes(build_graph(weights).SerializeToString())
        save_file({"feature": probe_feature(draft / GRAPH)}, draft / PROBE)
        checksums = {file: checksum(draft / file) for file in (GRAPH, PROBE)}
        manifest = {"format": FORMAT, "name": name, "source": source, "checksums": checksums}
        (draft / MANIFEST).write_text(json.dumps(manifest, indent=2))
        draft.rename(folder)


def _damaged(path: Path) -> ModelError:
    return ModelError(f"{path} is damaged. Delete {path.parent}, and the model will be built again.")
