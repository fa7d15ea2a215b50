"""Teaches a store photos of its products, accepts doubtful ones, and forgets them again."""

import uuid
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

from kiosk.catalog.appearances import kind_of
from kiosk.catalog.lookup import ProductIndex
from kiosk.errors import UserError, describe_error
from kiosk.messages import _
from kiosk.recognition.fitting import Fitter
from kiosk.recognition.folders import LabelledPhotos, find_photos
from kiosk.recognition.live_model import live_trained_version, model_only_examples
from kiosk.recognition.progress import Progress, no_progress
from kiosk.recognition.second_network import SecondNetworkFitter
from kiosk.selling.product import Product
from kiosk.storage.catalog import read_products
from kiosk.storage.disk import delete_oldest_sale_photos, spare_bytes
from kiosk.storage.photos import (
    Example,
    ExampleSource,
    find_example,
    is_intact_photo,
    photo_id,
    read_examples,
    remove_examples,
    save_example_photo,
    save_examples,
)
from kiosk.storage.store import Store
from models.backbone import Embedding, parallel_map
from models.classifier.classifier import Classifier
from models.errors import PhotoError
from models.images import PHOTO_SUFFIXES, decode_photo, encode_photo, read_photo_file
from models.recogniser import Recogniser

MIN_LOOK_ALIKE_PROBABILITY = 0.9

_NewPhotos = dict[str, tuple[Path, Product]]  # the source file and the product of each, by example id


@dataclass(frozen=True)
class LookAlike:
    """New photos of `product` that the recogniser took for `other`. They may be mislabelled."""

    product: Product
    other: Product
    photos: list[Path]


@dataclass
class TeachResult:
    """What became of the photos that were given to `teach`."""

    added: int = 0
    duplicates: int = 0
    skipped: list[tuple[Path, str]] = field(default_factory=list)  # each with the reason
    look_alikes: list[LookAlike] = field(default_factory=list)


def teach(
    fitter: Fitter,
    labelled: LabelledPhotos,
    author: str,
    progress: Progress = no_progress,
    load_second: Callable[[], SecondNetworkFitter | None] = lambda: None,
) -> TeachResult:
    """Store the photos as examples, and fit the classifier again.

    If the fitter has no second network, `load_second` is called last, so that a running kiosk need not wait for it.
    """
    store = fitter.store
    result = TeachResult(skipped=list(labelled.skipped))
    # While the lock is held, a running kiosk leaves the new photos to this process. It then loads the result.
    with fitter.lock:
        before = Recogniser(fitter.backbone, fitter.update_classifier(progress))
        new_photos = _save_photos(store, labelled.photos, author, result)
        mistaken_for: dict[str, str] = {}

        def check_label(example_id: str, embedding: Embedding) -> None:
            if example_id in new_photos:
                _path, product = new_photos[example_id]
                if other := _find_mistaken_product(before, embedding, product):
                    mistaken_for[example_id] = other

        fitter.update_classifier(progress, on_embedded=check_label)
    if second := fitter.second or load_second():
        with fitter.lock:
            second.update_photos(progress, only=new_photos)
    result.look_alikes = _group_look_alikes(store, before.classifier, new_photos, mistaken_for)
    return result


@dataclass(frozen=True)
class _IncomingPhoto:
    """A photo that has been read for teaching."""

    id: str
    example: Example | None  # if the store knows the photo already
    jpeg: bytes | None  # None if the store has an intact copy


def _read_incoming(store: Store, path: Path) -> _IncomingPhoto | PhotoError:
    try:
        data = read_photo_file(path)
        example_id = photo_id(data)
        is_stored = is_intact_photo(store.paths.example_photo(example_id))
        jpeg = None if is_stored else encode_photo(decode_photo(data))
    except PhotoError as error:
        return error
    return _IncomingPhoto(example_id, find_example(store, example_id), jpeg)


def _save_photos(store: Store, photos: Sequence[tuple[Path, Product]], author: str, result: TeachResult) -> _NewPhotos:
    """Save the photos as examples, and count them in `result`. If this fails, no new file is left behind."""
    batch = str(uuid.uuid4())
    new_photos: _NewPhotos = {}
    examples: dict[str, Example] = {}
    written_ids = []
    try:
        incoming = parallel_map(partial(_read_incoming, store), [path for path, _product in photos])
        for (path, product), photo in zip(photos, incoming, strict=True):
            if isinstance(photo, PhotoError):
                result.skipped.append((path, describe_error(photo)))
                continue
            known = examples.get(photo.id) or photo.example
            if known and known.product != product.code:
                reason = _("it is already taught as product {code}; forget it first", code=known.product)
                result.skipped.append((path, reason))
                continue
            if photo.id in examples or (known and not photo.jpeg):
                result.duplicates += 1
                continue
            if photo.jpeg:
                _require_room(store, len(photo.jpeg))
                written_ids.append(photo.id)
                save_example_photo(store, photo.id, photo.jpeg)
            new_photos[photo.id] = path, product
            # A known example whose photo was damaged is saved again too, as that tells a running kiosk.
            examples[photo.id] = known or Example(
                id=photo.id, product=product.code, source=ExampleSource.TAUGHT, batch=batch, time=store.now()
            )
        save_examples(store, list(examples.values()), author)
    except BaseException:
        for example_id in written_ids:
            if not find_example(store, example_id):
                store.paths.example_photo(example_id).unlink(missing_ok=True)
        raise
    result.added = len(new_photos)
    return new_photos


def _require_room(store: Store, size: int) -> None:
    """Make room for a photo. Sale photos give way to it, but the room that is kept for the ledger does not."""
    delete_oldest_sale_photos(store.folder, lambda _freed: spare_bytes(store.folder) >= size)
    if spare_bytes(store.folder) < size:
        raise UserError(_("The disk is nearly full, so nothing was taught. Make room, and try again."))


def _find_mistaken_product(recogniser: Recogniser, embedding: Embedding, product: Product) -> str | None:
    """Return the code of another product, if the recogniser is nearly sure that a photo of `product` shows that."""
    prediction = recogniser.rank(embedding)
    if not prediction.ranking:
        return None
    top_code, _probability = prediction.ranking[0]
    predicted = recogniser.classifier.same_appearance(top_code)
    if product.code in predicted or prediction.probability_of(predicted) < MIN_LOOK_ALIKE_PROBABILITY:
        return None
    return predicted[0]


def _group_look_alikes(
    store: Store, classifier: Classifier, new_photos: _NewPhotos, mistaken_for: Mapping[str, str]
) -> list[LookAlike]:
    """Group the mistaken photos by their pair of products, and drop the pairs that are no surprise."""
    if not mistaken_for:
        return []
    paths_by_pair = defaultdict(list)
    for example_id, (path, product) in new_photos.items():
        if example_id in mistaken_for:
            paths_by_pair[product, mistaken_for[example_id]].append(path)

    products = {product.code: product for product in read_products(store)}
    look_alikes = []
    for (product, other_code), paths in paths_by_pair.items():
        other = products[other_code]
        # A Gala is bound to be taken for another apple while that one is known only by its name.
        is_sibling = _are_of_one_family(product, other, store.settings.store.language)
        if other_code in classifier.taught_products or not is_sibling:
            look_alikes.append(LookAlike(product, other, paths))
    return look_alikes


def _are_of_one_family(product: Product, other: Product, language: str) -> bool:
    kind = kind_of(product, language)
    other_kind = kind_of(other, language)
    return bool(kind and other_kind and kind.family == other_kind.family)


def accept_examples(store: Store, examples: Sequence[Example], author: str, product: str | None = None) -> None:
    """Confirm photos, so that doubtful ones are learned. With a `product` code, also relabel them as that product."""
    accepted = []
    for example in examples:
        if not find_example(store, example.id):
            raise UserError(_("This photo has been deleted meanwhile."))
        source = ExampleSource.TAUGHT if example.source is ExampleSource.TAUGHT else ExampleSource.ACCEPTED
        accepted.append(replace(example, product=product or example.product, source=source))
    save_examples(store, accepted, author)


def forget(store: Store, targets: Sequence[str], author: str, only_sales: bool = False) -> int:
    """Remove the examples of each target, which is a product, a taught photo or a folder. Return how many went."""
    index = ProductIndex(read_products(store))
    version = live_trained_version(store, verify_weights=False)
    model_only = {example.id: example for example in model_only_examples(store, version)}
    examples: set[Example] = set()
    for target in targets:
        # A folder may be named like its product, so the files come first.
        found = _find_examples_of_files(store, Path(target), model_only)
        examples.update(found or _find_examples_of_product(store, target, index, model_only))
    if only_sales:
        examples = {example for example in examples if example.source is not ExampleSource.TAUGHT}
    remove_examples(store, examples, author)
    return len(examples)


def _find_examples_of_files(store: Store, path: Path, model_only: Mapping[str, Example]) -> list[Example]:
    """Find examples by their files' content, or by name for the store's own copies, which may be missing."""

    def find_by_id(example_id: str) -> Example | None:
        return find_example(store, example_id) or model_only.get(example_id)

    def find_by_name(file: Path) -> Example | None:
        return find_by_id(file.stem) if file.stem.isascii() else None

    def find_by_content(file: Path) -> Example | None:
        try:
            return find_by_id(photo_id(read_photo_file(file)))
        except PhotoError:
            return None

    files = find_photos(path) if path.is_dir() else [path]
    found = [find_by_name(file) or find_by_content(file) for file in files]
    return [example for example in found if example]


def _find_examples_of_product(
    store: Store, target: str, index: ProductIndex, model_only: Mapping[str, Example]
) -> list[Example]:
    """Return the examples of the product with this code or name. If there is none, the error says what `target` is."""
    try:
        code = index.find(target).code
    except UserError:
        path = Path(target)
        if path.is_file() and path.suffix.lower() not in PHOTO_SUFFIXES:
            raise UserError(f"{target} is not a photo. Name a product, a photo or a folder of them.") from None
        if path.exists():
            raise UserError(f"Nothing in {target} was taught to this store.") from None
        raise
    return read_examples(store, code) + [example for example in model_only.values() if example.product == code]
