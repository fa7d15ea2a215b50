"""A model version: an immutable folder with a manifest and checksums. It holds no pickle and no photo."""

import hashlib
import json
import re
import shutil
import zipfile
import zlib
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from safetensors.numpy import load_file, save_file

from models.errors import DamagedModelError, ModelError, ModelProblem
from models.training_record import HEAD_FILES, TrainingRecord

FORMAT = 1
MANIFEST_FILE = "manifest.json"
GRAPH_FILE = "backbone.onnx"
PROBE_FILE = "probe.safetensors"
# Only in a trained version.
PHOTOS_FILE = "photos.json"
LEARNED_FILE = "learned.safetensors"  # `views` of each photo, and the `shifts` of each label's mean
TRAINED_FILES = (GRAPH_FILE, PROBE_FILE, PHOTOS_FILE, LEARNED_FILE)
VALID_NAME = re.compile(r"[0-9a-z][0-9a-z-]{0,63}")


class VersionPhoto(NamedTuple):
    id: str
    product: str
    held_out: bool


def file_sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


@dataclass(frozen=True)
class ModelVersion:
    folder: Path
    name: str
    checksums: Mapping[str, str]
    record: TrainingRecord | None = None  # None in the pretrained one

    @classmethod
    def open(cls, folder: Path) -> "ModelVersion":
        """Reads only the manifest. Each other file is checked when it is asked for."""
        try:
            manifest = json.loads((folder / MANIFEST_FILE).read_bytes())
            if manifest["format"] != FORMAT:
                raise ModelError(ModelProblem.OTHER_FORMAT, folder=folder)
            record = TrainingRecord.model_validate(manifest["training"]) if "training" in manifest else None
            if record and manifest.pop("seal") != _seal(manifest):
                raise DamagedModelError(folder / MANIFEST_FILE)
            files = (*TRAINED_FILES, *record.heads.files) if record else (GRAPH_FILE, PROBE_FILE)
            checksums = {file: manifest["checksums"][file] for file in files}
            if not all(map(VALID_NAME.fullmatch, (manifest["name"], *checksums.values()))):  # they become paths
                raise DamagedModelError(folder / MANIFEST_FILE)
            return cls(folder, manifest["name"], checksums, record)
        except (OSError, ValueError, KeyError, TypeError):
            raise DamagedModelError(folder / MANIFEST_FILE) from None

    @property
    def cache_key(self) -> str:
        """Names whatever is computed from these weights."""
        return self.checksums[GRAPH_FILE][:16]

    @cached_property
    def photos(self) -> list[VersionPhoto]:
        """Those that it has features of."""
        try:
            photos = (
                [VersionPhoto(*row) for row in json.loads(self.verified_path(PHOTOS_FILE).read_bytes())]
                if self.record
                else []
            )
            if all(VALID_NAME.fullmatch(each.id) for each in photos):  # they become paths
                return photos
        except (ValueError, TypeError):
            pass
        raise DamagedModelError(self.folder / PHOTOS_FILE)

    def verified_path(self, name: str) -> Path:
        path = self.folder / name
        with suppress(OSError):  # it is missing, or the disk cannot read it
            if file_sha256(path) == self.checksums[name]:
                return path
        raise DamagedModelError(path)

    def load_tensors(self, name: str) -> dict[str, NDArray[Any]]:
        return load_file(self.verified_path(name))

    def verify(self) -> "ModelVersion":
        for name in self.checksums:
            self.verified_path(name)
        if self.record and not self.photos:
            raise DamagedModelError(self.folder / PHOTOS_FILE)
        return self


def write_backbone(folder: Path, weights: Mapping[str, NDArray[np.float32]]) -> ModelVersion:
    """Forward to `models.backbone`, until training imports it from there."""
    from models import backbone

    return backbone.write_backbone(folder, weights)


def write_learned(
    folder: Path, photos: Sequence[VersionPhoto], views: NDArray[np.int8], shifts: NDArray[np.float32]
) -> None:
    (folder / PHOTOS_FILE).write_text(json.dumps(photos))
    save_file({"views": views, "shifts": shifts}, folder / LEARNED_FILE)


def write_manifest(folder: Path, name: str, source: str, record: TrainingRecord | None = None) -> None:
    from models.images import PREPROCESSING

    checksums = {file: file_sha256(folder / file) for file in (*TRAINED_FILES, *HEAD_FILES) if (folder / file).exists()}
    manifest = {
        "format": FORMAT,
        "name": name,
        "source": source,
        "preprocessing": PREPROCESSING,
        "checksums": checksums,
    }
    if record:
        manifest["training"] = record.model_dump(mode="json")
        manifest["seal"] = _seal(manifest)
    (folder / MANIFEST_FILE).write_text(json.dumps(manifest, indent=2, ensure_ascii=False), "utf-8")


def _seal(manifest: Mapping[str, object]) -> str:
    """The manifest's own checksum."""
    return hashlib.sha256(json.dumps(manifest, sort_keys=True).encode()).hexdigest()


# JOINED from models/archive.py:
# A trained version as one zip file, to carry to another kiosk.


REQUIRED_FILES = (MANIFEST_FILE, *TRAINED_FILES)
MOST_BYTES = 2 * 10**9  # unpacked


def pack_version(version: ModelVersion, path: Path) -> None:
    version.verify()
    with zipfile.ZipFile(path, "w", strict_timestamps=False) as archive:  # weights do not compress
        for name in MANIFEST_FILE, *version.checksums:
            archive.write(version.folder / name, name)


def unpack_version(source: Path, folder: Path) -> None:
    """From such a file, or from the folder that it was unpacked into. Only a version's own files are taken."""
    if source.is_dir():
        if missing := [name for name in REQUIRED_FILES if not (source / name).is_file()]:
            raise ModelError(ModelProblem.INCOMPLETE_EXPORT, source=source, file=missing[0])
        for name in *REQUIRED_FILES, *(each for each in HEAD_FILES if (source / each).is_file()):
            shutil.copyfile(source / name, folder / name)
        return
    try:
        with zipfile.ZipFile(source) as archive:
            # A file manager that zips it again puts a folder around it.
            members = {Path(each.filename).name: each for each in archive.infolist()}
            names = [*REQUIRED_FILES, *members.keys() & HEAD_FILES]
            if sum(members[name].file_size for name in names) > MOST_BYTES:
                raise ModelError(ModelProblem.EXPORT_TOO_LARGE, source=source, limit=MOST_BYTES // 10**9)
            for name in names:
                with archive.open(members[name]) as packed, (folder / name).open("wb") as file:
                    shutil.copyfileobj(packed, file)
    except KeyError as error:
        raise ModelError(ModelProblem.INCOMPLETE_EXPORT, source=source, file=error.args[0]) from None
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, ValueError) as error:
        raise ModelError(ModelProblem.DAMAGED_EXPORT, source=source, cause=str(error)) from None
