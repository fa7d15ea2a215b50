"""What staff do with the camera and with photos: teach a product, try it, find similar photos, and check a tray."""

import tempfile
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import cv2
import numpy as np
from numpy.typing import NDArray

from hardware.cameras.source import Pixels
from kiosk.errors import UserError, describe_error
from kiosk.messages import _
from kiosk.recognition.fitting import Fitter
from kiosk.recognition.folders import LabelledPhotos, label_photos, photos_by_subfolder
from kiosk.recognition.heatmaps import draw_heatmaps, tray_heatmaps
from kiosk.recognition.live_model import live_version
from kiosk.recognition.photo_search import SimilarGroup, find_similar
from kiosk.recognition.progress import Progress, no_progress
from kiosk.recognition.second_network import SecondNetworkFitter
from kiosk.recognition.teaching import TeachResult, teach
from kiosk.selling.product import Product
from kiosk.storage.catalog import read_products
from kiosk.storage.store import Store
from models.backbone import Backbone
from models.errors import ModelError, PhotoError
from models.heads.hashing import PhotoHasher
from models.images import encode_photo, load_photo
from models.recogniser import Recogniser
from models.siglip.encoders import ImageEncoder

MAX_SIMILAR_PHOTOS = 24  # in each group

# Frames are compared as small thumbnails, by the share of their pixels that differ.
THUMBNAIL_SIDE = 32
PIXEL_TOLERANCE = 18  # of 255
MAX_STILL_SHARE = 0.005  # above this, something is moving
MIN_NEW_SHARE = 0.025  # below this, a frame repeats an earlier shot
MIN_STILL_SECONDS = 0.5


@dataclass(frozen=True)
class TrayCheck:
    """The ingredients that the model sees on a tray of prepared food."""

    maps: Pixels  # a picture of where it sees each
    known: Collection[str]  # the ingredients that it can expect to see
    seen: Sequence[str]

    def missing(self, product: Product) -> list[str]:
        """Return the product's ingredients that the model expects to see, but does not."""
        return [name for name in product.ingredients if name in self.known and name not in self.seen]

    def extra(self, product: Product) -> list[str]:
        """Return the ingredients seen that the product should not have."""
        return [name for name in self.seen if name not in product.ingredients]


class PhotoService:
    """The staff's actions that need the backbone. It shares the running kiosk's, or else loads one and keeps it."""

    def __init__(self, store: Store, kiosk_recogniser: Callable[[], Recogniser | None]) -> None:
        self._store = store
        self._kiosk_recogniser = kiosk_recogniser
        self._backbone: Backbone | None = None

    def teach_shots(self, code: str, shots: Sequence[Pixels], author: str) -> TeachResult:
        """Teach a product from frames of the scale's camera."""
        product = next(product for product in read_products(self._store) if product.code == code)
        with tempfile.TemporaryDirectory(dir=self._store.folder) as folder:
            photos = []
            for number, shot in enumerate(shots):
                file = Path(folder, f"{number}.jpg")
                file.write_bytes(encode_photo(shot))
                photos.append((file, product))
            return teach(self._fitter(), LabelledPhotos(photos), author)

    def teach_folder(
        self, folder: Path, code: str | None, author: str, progress: Progress = no_progress
    ) -> TeachResult:
        """Teach one product from a folder of photos. Without a code, each subfolder's name says its product."""
        if not code and not photos_by_subfolder(folder):
            raise UserError(_("This folder needs a subfolder for each product, named by its code or name."))
        photos = label_photos(folder, read_products(self._store), code)
        return teach(self._fitter(), photos, author, progress)

    def recognised_as(self, code: str, shot: Pixels) -> str | None:
        """Return the code that a shot of this product is recognised as, or None if the recogniser is unsure.

        A look-alike of the product counts as the product itself.
        """
        recogniser = self._fitter_with_second_network().build_recogniser()
        result = recogniser.recognise(shot)
        if result.unsure or not result.ranking:
            return None
        best_code, _probability = result.ranking[0]
        return code if code in recogniser.classifier.same_appearance(best_code) else best_code

    def find_similar(self, photo: Path, progress: Progress = no_progress) -> list[SimilarGroup]:
        """Return the stored photos that resemble this one, in a group for each thing that it shows."""
        try:
            return find_similar(self._store, PhotoHasher(self._fitter().backbone), photo, MAX_SIMILAR_PHOTOS, progress)
        except PhotoError as error:
            raise _unreadable(photo, error) from None

    def check_tray(self, code: str, photo: Path | Pixels, attention_caption: str) -> TrayCheck:
        """Look for ingredients in a photo file or a frame, which should show this product."""
        recogniser = self._fitter().build_recogniser()
        detector = recogniser.ingredient_detector
        if not detector:
            raise UserError(_("To check trays, first give a product a recipe, teach it, and train."))
        pixels = _load_chosen_photo(photo) if isinstance(photo, Path) else photo
        embedding = recogniser.backbone.embed(pixels)
        try:
            encoder = ImageEncoder.load()  # staff can wait for it, even on a slow PC
        except ModelError:
            encoder = None
        if encoder:
            _vector, region_vectors = encoder.embed_with_regions(pixels)
            embedding = replace(embedding, region_vectors=region_vectors)
        tray = detector.predict(embedding)
        maps = draw_heatmaps(pixels, tray_heatmaps(tray, attention_caption), self._store.settings.label.font)
        return TrayCheck(np.asarray(maps), known=detector.usually_visible(code), seen=tray.detected_ingredients)

    def _fitter_with_second_network(self) -> Fitter:
        """Return a fitter that also has the second network, if the kiosk uses that."""
        fitter = self._fitter()
        recogniser = self._kiosk_recogniser()
        if recogniser and recogniser.second_network:
            fitter.second = SecondNetworkFitter(self._store, recogniser.second_network.encoder)
        return fitter

    def _fitter(self) -> Fitter:
        """Return a fitter for the live model version."""
        version = live_version(self._store)
        recogniser = self._kiosk_recogniser()
        if recogniser and recogniser.backbone.version == version:
            self._backbone = recogniser.backbone
        elif self._backbone is None or self._backbone.version != version:
            self._backbone = Backbone(version, threads=1)
        return Fitter(self._store, self._backbone)


def _load_chosen_photo(file: Path) -> Pixels:
    try:
        return load_photo(file)
    except PhotoError as error:
        raise _unreadable(file, error) from None


def _unreadable(file: Path, error: PhotoError) -> UserError:
    return UserError(_("{file}: {cause}", file=file, cause=describe_error(error)))


class ShotCollector:
    """Picks teaching shots from the camera's frames: the goods at rest, no hand moving, and unlike earlier shots."""

    def __init__(self) -> None:
        self.taken: list[Pixels] = []
        self._shot_thumbnails: list[NDArray[np.int16]] = []
        self._still_thumbnail: NDArray[np.int16] | None = None
        self._still_since = 0.0

    def consider(self, pixels: Pixels, is_weight_steady: bool, now: float) -> bool:
        """Take this frame as a shot if it is a good one, and return whether it was taken."""
        thumbnail = _thumbnail(pixels)
        if not is_weight_steady or self._has_moved(thumbnail):
            self._still_thumbnail = thumbnail
            self._still_since = now
        if now - self._still_since < MIN_STILL_SECONDS:
            return False
        if any(_changed_share(thumbnail, earlier) < MIN_NEW_SHARE for earlier in self._shot_thumbnails):
            return False
        self.taken.append(pixels)
        self._shot_thumbnails.append(thumbnail)
        return True

    def drop(self, index: int) -> None:
        """Discard a shot. Its thumbnail is kept, so that the same picture is not taken again at once."""
        del self.taken[index]

    def _has_moved(self, thumbnail: NDArray[np.int16]) -> bool:
        return self._still_thumbnail is None or _changed_share(thumbnail, self._still_thumbnail) > MAX_STILL_SHARE


def _thumbnail(pixels: Pixels) -> NDArray[np.int16]:
    every_fourth = pixels[::4, ::4]  # for speed
    return cv2.resize(every_fourth, (THUMBNAIL_SIDE, THUMBNAIL_SIDE), interpolation=cv2.INTER_AREA).astype(np.int16)


def _changed_share(first: NDArray[np.int16], second: NDArray[np.int16]) -> float:
    """Return the share of pixels that differ in any colour."""
    difference = np.abs(first - second).max(axis=2)
    return float((difference > PIXEL_TOLERANCE).mean())
