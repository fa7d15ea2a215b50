"""Teaching from the platter or a folder, and looking after what has been learned."""

import tempfile
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from hardware.cameras.source import Pixels
from kiosk.errors import UserError, say
from kiosk.learning.fitting import Fitter, Progress, silently
from kiosk.learning.folders import LabelledPhotos, label_photos, subfolders
from kiosk.learning.live import live_version
from kiosk.learning.maps import draw_maps, tray_maps
from kiosk.learning.similar import Group, find_similar
from kiosk.learning.teaching import Lesson, teach
from kiosk.selling.product import Product
from kiosk.storage.catalog import read_products
from kiosk.storage.examples import (
    Example,
    Source,
    example_photo,
    find_example,
    put_examples,
    read_examples,
    remove_examples,
)
from kiosk.storage.store import Store
from models.backbone.preprocess import decode_photo, encode_photo, read_photo_file
from models.backbone.session import Backbone
from models.errors import PhotoError
from models.heads.codes import Coder
from models.recogniser import Recogniser

SIMILAR = 24  # photos for each thing


@dataclass(frozen=True)
class TrayCheck:
    maps: Pixels
    known: Collection[str]  # the ingredients that the model can see
    seen: Sequence[str]

    def missing(self, product: Product) -> list[str]:
        return [name for name in product.ingredients if name in self.known and name not in self.seen]

    def extra(self, product: Product) -> list[str]:
        return [name for name in self.seen if name not in product.ingredients]


class PhotoDesk:
    def __init__(self, store: Store, author: Callable[[], str], live: Callable[[], Recogniser | None]) -> None:
        self._store, self._author, self._live = store, author, live
        self._backbone: Backbone | None = None

    def teach_shots(self, code: str, shots: Sequence[Pixels]) -> Lesson:
        product = next(product for product in read_products(self._store) if product.code == code)
        with tempfile.TemporaryDirectory(dir=self._store.folder) as folder:
            files = [Path(folder, f"{number}.jpg") for number in range(len(shots))]
            for file, shot in zip(files, shots, strict=True):
                file.write_bytes(encode_photo(shot))
            return teach(self._fitter, LabelledPhotos([(file, product) for file in files]), self._author())

    def teach_folder(self, folder: Path, code: str | None, progress: Progress = silently) -> Lesson:
        """Without a code, each subfolder names its product."""
        if not (code or subfolders(folder)):
            raise UserError(say("This folder needs one subfolder a product, named by its code or name."))
        return teach(self._fitter, label_photos(folder, read_products(self._store), code), self._author(), progress)

    def taken_for(self, code: str, shot: Pixels) -> str | None:
        """The code of what a shopper would be offered first: the product's own if it is that or its look-alike."""
        recogniser = self._fitter.recogniser()
        seen = recogniser.recognise(shot)
        if seen.unsure or not seen.ranking:
            return None
        first = seen.ranking[0][0]
        return code if code in recogniser.classifier.looking_like(first) else first

    def similar_to(self, photo: Path, progress: Progress = silently) -> list[Group]:
        try:
            return find_similar(self._store, Coder(self._fitter.backbone), photo, SIMILAR, progress)
        except PhotoError as error:
            raise UserError(f"{photo}: {error}") from None

    def check_tray(self, photo: Path | Pixels, attention_caption: str) -> TrayCheck:
        recogniser = self._fitter.recogniser()
        if not recogniser.dishes:
            raise UserError(
                say("Give two or more products a recipe, teach them, and train. Then trays can be checked.")
            )
        try:
            pixels = decode_photo(read_photo_file(photo)) if isinstance(photo, Path) else photo
        except PhotoError as error:
            raise UserError(f"{photo}: {error}") from None
        tray = recogniser.dishes.read(recogniser.backbone.embed(pixels).grid)
        maps = draw_maps(pixels, tray_maps(tray, attention_caption), self._store.settings.label.font)
        return TrayCheck(np.asarray(maps), tray.probabilities.keys(), tray.seen)

    def of(self, code: str) -> list[Example]:
        """Newest first."""
        return [each for each in read_examples(self._store, code)[::-1] if each.source is not Source.DOUBTFUL]

    def file(self, example: Example) -> Path:
        return example_photo(self._store, example.id)

    def was_taught(self, example: Example) -> bool:
        return example.source is Source.TAUGHT

    def accept(self, example: Example, code: str) -> None:
        if not find_example(self._store, example.id):
            raise UserError(say("This photo has been deleted meanwhile."))
        source = Source.TAUGHT if self.was_taught(example) else Source.ACCEPTED
        put_examples(self._store, [replace(example, product=code, source=source)], self._author())

    def delete(self, examples: Sequence[Example]) -> None:
        remove_examples(self._store, examples, self._author())

    @property
    def _fitter(self) -> Fitter:
        version = live_version(self._store)
        kiosks = self._live()
        loaded = (each for each in (kiosks and kiosks.backbone, self._backbone) if each and each.version == version)
        self._backbone = next(loaded, None) or Backbone(version, threads=1)
        return Fitter(self._store, self._backbone)
