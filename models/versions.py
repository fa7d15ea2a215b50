"""A model version: an immutable folder with a manifest and checksums. It holds no pickle and no photo."""

import hashlib
import json
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from safetensors.numpy import load_file, save_file

from models.errors import DamagedModel, ModelError, ModelProblem
from models.files import drafting as drafting
from models.files import publish as publish
from models.record import HEAD_FILES, Record

FORMAT = 1
MANIFEST = "manifest.json"
GRAPH = "backbone.onnx"
PROBE = "probe.safetensors"
# Only in a trained version.
PHOTOS = "photos.json"
LEARNED = "learned.safetensors"  # `views` of each photo, and the `shifts` of each label's mean
TRAINED_FILES = (GRAPH, PROBE, PHOTOS, LEARNED)
VALID_NAME = re.compile(r"[0-9a-z][0-9a-z-]{0,63}")


class KnownPhoto(NamedTuple):
    id: str
    product: str
    held_out: bool


def checksum(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


@dataclass(frozen=True)
class ModelVersion:
    folder: Path
    name: str
    checksums: Mapping[str, str]
    record: Record | None = None  # None in the pretrained one

    @classmethod
    def open(cls, folder: Path) -> "ModelVersion":
        """Reads only the manifest. Each other file is checked when it is asked for."""
        try:
            manifest = json.loads((folder / MANIFEST).read_bytes())
            if manifest["format"] != FORMAT:
                raise ModelError(ModelProblem.OTHER_FORMAT, folder=folder)
            record = Record.model_validate(manifest["training"]) if "training" in manifest else None
            if record and manifest.pop("seal") != _seal(manifest):
                raise DamagedModel(folder / MANIFEST)
            files = (*TRAINED_FILES, *record.heads.files) if record else (GRAPH, PROBE)
            checksums = {file: manifest["checksums"][file] for file in files}
            if not all(map(VALID_NAME.fullmatch, (manifest["name"], *checksums.values()))):  # they become paths
                raise DamagedModel(folder / MANIFEST)
            return cls(folder, manifest["name"], checksums, record)
        except (OSError, ValueError, KeyError, TypeError):
            raise DamagedModel(folder / MANIFEST) from None

    @property
    def key(self) -> str:
        """Names whatever is computed from these weights."""
        return self.checksums[GRAPH][:16]

    @cached_property
    def photos(self) -> list[KnownPhoto]:
        """Those that it has features of."""
        try:
            photos = [KnownPhoto(*row) for row in json.loads(self.file(PHOTOS).read_bytes())] if self.record else []
            if all(VALID_NAME.fullmatch(each.id) for each in photos):  # they become paths
                return photos
        except (ValueError, TypeError):
            pass
        raise DamagedModel(self.folder / PHOTOS)

    def file(self, name: str) -> Path:
        path = self.folder / name
        with suppress(OSError):  # it is missing, or the disk cannot read it
            if checksum(path) == self.checksums[name]:
                return path
        raise DamagedModel(path)

    def tensors(self, name: str) -> dict[str, NDArray[Any]]:
        return load_file(self.file(name))

    def verified(self) -> "ModelVersion":
        for name in self.checksums:
            self.file(name)
        if self.record and not self.photos:
            raise DamagedModel(self.folder / PHOTOS)
        return self


def write_backbone(folder: Path, weights: Mapping[str, NDArray[np.float32]]) -> ModelVersion:
    """Forward to `models.backbone.session`, until training imports it from there."""
    from models.backbone import session

    return session.write_backbone(folder, weights)


def write_learned(
    folder: Path, photos: Sequence[KnownPhoto], views: NDArray[np.int8], shifts: NDArray[np.float32]
) -> None:
    (folder / PHOTOS).write_text(json.dumps(photos))
    save_file({"views": views, "shifts": shifts}, folder / LEARNED)


def write_manifest(folder: Path, name: str, source: str, record: Record | None = None) -> None:
    from models.backbone.preprocess import DESCRIPTION

    checksums = {file: checksum(folder / file) for file in (*TRAINED_FILES, *HEAD_FILES) if (folder / file).exists()}
    manifest = {"format": FORMAT, "name": name, "source": source, "preprocessing": DESCRIPTION, "checksums": checksums}
    if record:
        manifest["training"] = record.model_dump(mode="json")
        manifest["seal"] = _seal(manifest)
    (folder / MANIFEST).write_text(json.dumps(manifest, indent=2, ensure_ascii=False), "utf-8")


def _seal(manifest: Mapping[str, object]) -> str:
    """The manifest's own checksum."""
    return hashlib.sha256(json.dumps(manifest, sort_keys=True).encode()).hexdigest()
