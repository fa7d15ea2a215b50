"""A model version: an immutable folder with a manifest and checksums. It holds no pickle and no photo.

Every version has a manifest, the backbone's graph, and the feature of a probe picture. A trained version also has the
list of its photos, what was learned from them, and its heads. It travels to another kiosk as one zip file.
"""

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
PHOTOS_FILE = "photos.json"
LEARNED_FILE = "learned.safetensors"

PRETRAINED_FILES = (GRAPH_FILE, PROBE_FILE)
TRAINED_FILES = (*PRETRAINED_FILES, PHOTOS_FILE, LEARNED_FILE)
REQUIRED_FILES = (MANIFEST_FILE, *TRAINED_FILES)  # of an exported version

# A version's name, its checksums and its photos' ids all become parts of paths.
VALID_NAME = re.compile(r"[0-9a-z][0-9a-z-]{0,63}")
CACHE_KEY_LENGTH = 16
MAX_UNPACKED_GIGABYTES = 2


class VersionPhoto(NamedTuple):
    """A photo whose descriptors a trained version holds."""

    id: str
    product: str
    held_out: bool


@dataclass(frozen=True)
class ModelVersion:
    """A version's folder, with what its manifest says. Each other file is verified when it is asked for."""

    folder: Path
    name: str
    checksums: Mapping[str, str]  # the SHA-256 of each file, by its name
    record: TrainingRecord | None = None  # None in the pretrained version

    @classmethod
    def open(cls, folder: Path) -> "ModelVersion":
        """Read the folder's manifest. Raise ModelError if it is damaged or of another format."""
        path = folder / MANIFEST_FILE
        try:
            manifest = json.loads(path.read_bytes())
            if manifest["format"] != FORMAT:
                raise ModelError(ModelProblem.OTHER_FORMAT, folder=folder)
            record = None
            files: Sequence[str] = PRETRAINED_FILES
            if "training" in manifest:
                record = TrainingRecord.model_validate(manifest["training"])
                files = (*TRAINED_FILES, *record.heads.files)
                stored_checksum = manifest.pop("seal")
                if stored_checksum != _manifest_checksum(manifest):
                    raise DamagedModelError(path)
            checksums = {name: manifest["checksums"][name] for name in files}
            if not all(VALID_NAME.fullmatch(text) for text in (manifest["name"], *checksums.values())):
                raise DamagedModelError(path)
            return cls(folder, manifest["name"], checksums, record)
        except (OSError, ValueError, KeyError, TypeError):
            raise DamagedModelError(path) from None

    @property
    def cache_key(self) -> str:
        """The name under which everything that is computed from this network is cached."""
        return self.checksums[GRAPH_FILE][:CACHE_KEY_LENGTH]

    @cached_property
    def photos(self) -> list[VersionPhoto]:
        """The labelled photos that it was trained and scored on, in the order of their descriptors."""
        if not self.record:
            return []
        with suppress(ValueError, TypeError):
            rows = json.loads(self.verified_path(PHOTOS_FILE).read_bytes())
            photos = [VersionPhoto(*row) for row in rows]
            if all(VALID_NAME.fullmatch(photo.id) for photo in photos):
                return photos
        raise DamagedModelError(self.folder / PHOTOS_FILE)

    def load_photos(self) -> list[VersionPhoto]:
        """Read the list of photos now. Raise DamagedModelError if it is damaged."""
        return self.photos

    def verified_path(self, name: str) -> Path:
        """Return the path of one of its files. Raise DamagedModelError unless the file matches its checksum."""
        path = self.folder / name
        with suppress(OSError):  # it is missing, or the disk cannot read it
            if file_sha256(path) == self.checksums[name]:
                return path
        raise DamagedModelError(path)

    def load_tensors(self, name: str) -> dict[str, NDArray[Any]]:
        return load_file(self.verified_path(name))

    def verify(self) -> "ModelVersion":
        """Check every file, and return this version. Raise DamagedModelError if one is damaged."""
        for name in self.checksums:
            self.verified_path(name)
        self.load_photos()
        return self


def file_sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


# Writing a version. `backbone.write_backbone` writes the graph and the probe.


def write_learned(
    folder: Path, photos: Sequence[VersionPhoto], views: NDArray[np.int8], shifts: NDArray[np.float32]
) -> None:
    """Write the photos, the descriptors of each photo's `views`, and the `shifts` that SGD gave each label's mean."""
    (folder / PHOTOS_FILE).write_text(json.dumps(photos))
    save_file({"views": views, "shifts": shifts}, folder / LEARNED_FILE)


def write_manifest(folder: Path, name: str, source: str, record: TrainingRecord | None = None) -> None:
    """Write the manifest, with the checksums of the files that are now in the folder."""
    from models.images import PREPROCESSING  # late, as it loads OpenCV

    files = [file for file in (*TRAINED_FILES, *HEAD_FILES) if (folder / file).exists()]
    manifest = {
        "format": FORMAT,
        "name": name,
        "source": source,
        "preprocessing": PREPROCESSING,
        "checksums": {file: file_sha256(folder / file) for file in files},
    }
    if record:
        manifest["training"] = record.model_dump(mode="json")
        manifest["seal"] = _manifest_checksum(manifest)
    (folder / MANIFEST_FILE).write_text(json.dumps(manifest, indent=2, ensure_ascii=False), "utf-8")


def _manifest_checksum(manifest: Mapping[str, object]) -> str:
    return hashlib.sha256(json.dumps(manifest, sort_keys=True).encode()).hexdigest()


# Export and import


def pack_version(version: ModelVersion, path: Path) -> None:
    """Verify a trained version, and write it as a zip file."""
    version.verify()
    with zipfile.ZipFile(path, "w", strict_timestamps=False) as archive:  # weights do not compress
        for name in (MANIFEST_FILE, *version.checksums):
            archive.write(version.folder / name, name)


def unpack_version(source: Path, folder: Path) -> None:
    """Copy a version's files, and no others, into `folder`. The source is a zip file, or one that was unpacked."""
    if source.is_dir():
        present = {name for name in (*REQUIRED_FILES, *HEAD_FILES) if (source / name).is_file()}
        for name in _files_to_unpack(source, present):
            shutil.copyfile(source / name, folder / name)
        return
    try:
        _unzip_version(source, folder)
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, ValueError) as error:
        raise ModelError(ModelProblem.DAMAGED_EXPORT, source=source, cause=str(error)) from None


def _unzip_version(source: Path, folder: Path) -> None:
    with zipfile.ZipFile(source) as archive:
        # A file manager that zips it again puts a folder around it.
        members = {Path(member.filename).name: member for member in archive.infolist()}
        names = _files_to_unpack(source, set(members))
        if sum(members[name].file_size for name in names) > MAX_UNPACKED_GIGABYTES * 10**9:
            raise ModelError(ModelProblem.EXPORT_TOO_LARGE, source=source, limit=MAX_UNPACKED_GIGABYTES)
        for name in names:
            with archive.open(members[name]) as packed, (folder / name).open("wb") as file:
                shutil.copyfileobj(packed, file)


def _files_to_unpack(source: Path, present: set[str]) -> list[str]:
    """Return the required files and the heads that are present. Raise ModelError if a required one is missing."""
    for name in REQUIRED_FILES:
        if name not in present:
            raise ModelError(ModelProblem.INCOMPLETE_EXPORT, source=source, file=name)
    return [name for name in (*REQUIRED_FILES, *HEAD_FILES) if name in present]
