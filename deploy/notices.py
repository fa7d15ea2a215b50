"""Prints the licence of everything in a bundle. Usage: notices.py WHEELS"""

import re
import sys
import zipfile
from email import message_from_bytes
from email.message import Message
from pathlib import Path

INTRODUCTION = """\
Licence notices

Greengrocer is under the MIT licence, in LICENSE.

models/backbone is ConvNeXt-Tiny by Liu et al., as published in timm (timm/convnext_tiny.fb_in22k), under Apache-2.0.
It was trained on ImageNet-22k, whose own terms are for each shop to weigh. models/second is SigLIP 2 by Tschannen et
al. of Google (google/siglip2-base-patch16-224), with its tokenizer, under Apache-2.0. That licence is in
Apache-2.0.txt.

Each package in debs/, the fonts among them, holds its licence as usr/share/doc/NAME/copyright. Their sources are
those of the distribution named in the file `system`.

The packages in wheels/ follow, unchanged, each with the notices that it carries.
"""
_NOTICE_FILE = re.compile(
    r"(^|/)(licen[cs]e|copying|notice|third.?party)[^/]*$|\.dist-info/licenses/.*[^/]$", re.IGNORECASE
)
_METADATA_FILE = re.compile(r"[^/]+-info/METADATA")


def read_notices(wheel: Path) -> str:
    """Return a heading with the package's name and licence, and the text of every notice in its wheel."""
    with zipfile.ZipFile(wheel) as archive:
        names = archive.namelist()
        metadata_name = next(name for name in names if _METADATA_FILE.fullmatch(name))
        metadata = message_from_bytes(archive.read(metadata_name))
        notices = [
            f"--- {name}\n{archive.read(name).decode(errors='replace')}"
            for name in names
            if _NOTICE_FILE.search(name) and not name.endswith((".py", ".pyi"))
        ]
    heading = f"{metadata['Name']} {metadata['Version']}: {_licence_name(metadata)}"
    return "\n".join(["=" * 100, heading, *notices])


def _licence_name(metadata: Message) -> str:
    classifiers = [classifier for classifier in metadata.get_all("Classifier", []) if "License ::" in classifier]
    classified = ", ".join(classifier.split(" :: ")[-1] for classifier in classifiers)
    return metadata["License-Expression"] or classified or metadata["License"] or "see below"


def main(wheels_folder: str) -> None:
    notices = [read_notices(wheel) for wheel in sorted(Path(wheels_folder).glob("*.whl"))]
    sys.stdout.buffer.write("\n".join([INTRODUCTION, *notices]).encode())


if __name__ == "__main__":
    main(*sys.argv[1:])
