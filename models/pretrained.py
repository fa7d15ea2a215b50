"""The pretrained model version, which is downloaded and built once, and then used without a network."""

import logging
import os
from pathlib import Path

from filelock import FileLock
from safetensors import SafetensorError
from safetensors.numpy import load_file

from models.cache import cache_folder, is_intact, write_cached
from models.errors import DamagedModelError, ModelError, ModelProblem
from models.files import temp_folder
from models.versions import MANIFEST_FILE, PRETRAINED_FILES, ModelVersion, file_sha256, write_manifest

log = logging.getLogger(__name__)

PRETRAINED_NAME = "convnext-tiny-in22k"
REPOSITORY = "timm/convnext_tiny.fb_in22k"
WEIGHTS_FILE = "model.safetensors"
WEIGHTS_SHA256 = "2b40f8d53b566a8c08c0c75f93ff5ac6fa33bd213afb27ee40766af7ffe5943b"
VARIABLE = "GREENGROCER_BACKBONE"  # may name a folder that holds the weights


class PretrainedVersion(ModelVersion):
    """The pretrained model. It lies in the cache, so a damaged file is built again."""

    def verified_path(self, name: str) -> Path:
        try:
            return super().verified_path(name)
        except DamagedModelError:
            return _ensure_built(self.folder).verified_path(name)


def pretrained_version() -> ModelVersion:
    """Return the pretrained version, after downloading and building it if need be."""
    folder = cache_folder() / PRETRAINED_NAME
    version = ModelVersion.open(folder) if is_intact(folder / MANIFEST_FILE) else _ensure_built(folder)
    return PretrainedVersion(folder, version.name, version.checksums)


def fetch_pretrained_weights() -> Path:
    """Return the verified weights of the backbone."""
    return fetch_verified(REPOSITORY, WEIGHTS_FILE, WEIGHTS_SHA256, VARIABLE)


def fetch_verified(repository: str, name: str, sha256: str, variable: str) -> Path:
    """Return a verified file: from the folder that the environment `variable` names, or else from Hugging Face."""
    if location := os.environ.get(variable):
        path = Path(location, name) if Path(location).is_dir() else Path(location)
        if not path.is_file():
            raise ModelError(ModelProblem.NO_LOCAL_WEIGHTS, variable=variable, path=path)
    else:
        from huggingface_hub import try_to_load_from_cache

        cached = try_to_load_from_cache(repository, name)
        if isinstance(cached, str) and file_sha256(Path(cached)) == sha256:
            return Path(cached)  # each training reads it, perhaps with no network
        log.info("Fetching %s of %s, only this once", name, repository)
        has_damaged_copy = isinstance(cached, str)
        path = _download(repository, name, force=has_damaged_copy, variable=variable)
    if file_sha256(path) != sha256:
        raise ModelError(ModelProblem.WRONG_WEIGHTS, path=path, repository=repository)
    return path


def _download(repository: str, name: str, force: bool, variable: str) -> Path:
    """Fetch one file from Hugging Face or its mirror, into Hugging Face's own cache."""
    from huggingface_hub import hf_hub_download

    try:
        return Path(hf_hub_download(repository, name, force_download=force))
    except Exception as error:  # the library passes on whatever its HTTP and storage layers raise
        first_line = str(error.__cause__ or error).strip().partition("\n")[0]
        url = f"https://huggingface.co/{repository}/resolve/main/{name}"
        raise ModelError(ModelProblem.DOWNLOAD_FAILED, cause=first_line, url=url, variable=variable) from None


def _ensure_built(folder: Path) -> ModelVersion:
    """Build the version from its weights, unless all its files prove intact."""
    folder.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(folder.with_suffix(".lock")):
        if not _is_built(folder):  # another process may have been quicker
            _build(folder)
        manifest = folder / MANIFEST_FILE
        write_cached(manifest, manifest.read_bytes())  # which gives it a checksum
        return ModelVersion.open(folder)


def _is_built(folder: Path) -> bool:
    try:
        return ModelVersion.open(folder).verify().name == PRETRAINED_NAME
    except ModelError:
        return False


def _build(folder: Path) -> None:
    from models.backbone import write_backbone  # late, as it loads ONNX Runtime

    weights = fetch_pretrained_weights()
    log.info("Building the model in %s", folder)
    try:
        with temp_folder(folder.parent) as temp:
            write_backbone(temp, load_file(weights))
            write_manifest(temp, PRETRAINED_NAME, REPOSITORY)
            folder.mkdir(exist_ok=True)
            for name in (*PRETRAINED_FILES, MANIFEST_FILE):
                (temp / name).replace(folder / name)
    except (OSError, SafetensorError) as error:
        raise ModelError(ModelProblem.BUILD_FAILED, folder=folder, cause=str(error)) from None
