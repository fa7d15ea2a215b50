"""What the pretrained network sees in each photo. It is kept on disk, so that no view runs through it twice."""

import shutil
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from models.backbone.preprocess import Pixels, network_input
from models.classifier.moments import Descriptors, describe
from models.classifier.views import views_of
from training.data.cut import PIXELS, Cut
from training.files import Arrays, keep, kept, stacked
from training.job import Photo

MOST_BYTES = 3 * 10**9
SPARE_BYTES = 2 * 10**9  # of the disk, which the ledger needs more


def descriptors(looks: Sequence[Arrays]) -> Descriptors:
    return np.stack([describe(each["feature"], each["texture"]) for each in looks])


class Looks:
    """A look has the pretrained `feature` and `texture` of one view, and the `inputs` of the trained stages."""

    def __init__(self, cut: Cut, folder: Path) -> None:
        self._cut, self._folder = cut, folder
        folder.mkdir(parents=True, exist_ok=True)
        used = sum(file.stat().st_size for file in folder.iterdir())
        self._room = min(MOST_BYTES - used, shutil.disk_usage(folder).free - SPARE_BYTES)

    def at(self, view: Pixels) -> Arrays:
        look, cut = self._cut.whole(view), self._cut.name
        if cut:
            look["inputs"] = view if cut == PIXELS else look.pop(cut).astype(np.float16)
        return look

    def has(self, photo: Photo) -> bool:
        return (self._folder / photo.id).exists()

    def taught_views(self, photo: Photo) -> list[Arrays]:
        if looks := self._kept(photo):
            return looks
        looks = [self.at(view) for view in views_of(photo.pixels())]
        self._room -= sum(each.nbytes for look in looks for each in look.values())
        if self._room > 0:
            keep(self._folder / photo.id, stacked(looks))
        return looks

    def taught_view(self, photo: Photo, number: int) -> Arrays:
        if looks := self._kept(photo):
            return looks[number]
        return self.at(views_of(photo.pixels())[number] if number else network_input(photo.pixels()))

    def _kept(self, photo: Photo) -> list[Arrays]:
        columns = kept(self._folder / photo.id) or {}
        return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]
