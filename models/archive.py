"""A trained version as one zip file, to carry to another kiosk."""

import shutil
import zipfile
import zlib
from pathlib import Path

from models.errors import ModelError, ModelProblem
from models.record import HEAD_FILES
from models.versions import MANIFEST, TRAINED_FILES, ModelVersion

FILES = (MANIFEST, *TRAINED_FILES)
MOST_BYTES = 2 * 10**9  # unpacked


def pack(version: ModelVersion, path: Path) -> None:
    version.verified()
    with zipfile.ZipFile(path, "w", strict_timestamps=False) as archive:  # weights do not compress
        for name in MANIFEST, *version.checksums:
            archive.write(version.folder / name, name)


def unpack(source: Path, folder: Path) -> None:
    """From such a file, or from the folder that it was unpacked into. Only a version's own files are taken."""
    if source.is_dir():
        if missing := [name for name in FILES if not (source / name).is_file()]:
            raise ModelError(ModelProblem.INCOMPLETE_EXPORT, source=source, file=missing[0])
        for name in *FILES, *(each for each in HEAD_FILES if (source / each).is_file()):
            shutil.copyfile(source / name, folder / name)
        return
    try:
        with zipfile.ZipFile(source) as archive:
            # A file manager that zips it again puts a folder around it.
            members = {Path(each.filename).name: each for each in archive.infolist()}
            names = [*FILES, *members.keys() & HEAD_FILES]
            if sum(members[name].file_size for name in names) > MOST_BYTES:
                raise ModelError(ModelProblem.EXPORT_TOO_LARGE, source=source, limit=MOST_BYTES // 10**9)
            for name in names:
                with archive.open(members[name]) as packed, (folder / name).open("wb") as file:
                    shutil.copyfileobj(packed, file)
    except KeyError as error:
        raise ModelError(ModelProblem.INCOMPLETE_EXPORT, source=source, file=error.args[0]) from None
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, ValueError) as error:
        raise ModelError(ModelProblem.DAMAGED_EXPORT, source=source, cause=str(error)) from None
