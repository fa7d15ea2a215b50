"""Teaching photos, and forgetting them."""

import hashlib
import uuid
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from kiosk.catalog.appearances import kind_of
from kiosk.catalog.lookup import ProductIndex
from kiosk.errors import UserError
from kiosk.messages import _
from kiosk.recognition.fitting import Fitter, Progress, no_progress
from kiosk.recognition.folders import LabelledPhotos, find_photos
from kiosk.recognition.live_model import live_trained_version, model_only_examples
from kiosk.selling.product import Product
from kiosk.storage.catalog import read_products
from kiosk.storage.disk import delete_oldest_sale_photos, spare_bytes
from kiosk.storage.photos import (
    Example,
    ExampleSource,
    example_photo,
    find_example,
    is_intact_photo,
    read_examples,
    remove_examples,
    save_example_photo,
    save_examples,
)
from kiosk.storage.store import Store
from models.backbone import Embedding, parallel_map
from models.errors import PhotoError
from models.images import PHOTO_SUFFIXES, decode_photo, encode_photo, read_photo_file
from models.recogniser import Recogniser

CONVINCED = 0.9


@dataclass(frozen=True)
class LookAlike:
    product: Product
    other: Product
    photos: list[Path]


@dataclass
class TeachResult:
    added: int = 0
    duplicates: int = 0
    skipped: list[tuple[Path, str]] = field(default_factory=list)
    look_alikes: list[LookAlike] = field(default_factory=list)


def photo_id(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def teach(fitter: Fitter, found: LabelledPhotos, author: str, progress: Progress = no_progress) -> TeachResult:
    store, lesson = fitter.store, TeachResult(skipped=list(found.skipped))
    # A running kiosk leaves the new photos to this process, and takes the result.
    with fitter.lock:
        before = Recogniser(fitter.backbone, fitter.update_classifier(progress))
        added = _keep_photos(store, found.photos, author, lesson)
        taken_for: dict[str, str] = {}

        def second_opinion(example: str, embedding: Embedding) -> None:
            seen = before.rank(embedding)
            if seen.ranking and example in added:
                guessed = before.classifier.same_appearance(seen.ranking[0][0])
                if added[example][1].code not in guessed and seen.probability_of(guessed) >= CONVINCED:
                    taken_for[example] = guessed[0]

        fitter.update_classifier(progress, second_opinion)
    lesson.look_alikes = _look_alikes(store, before, added, taken_for)
    return lesson


def _keep_photos(
    store: Store, photos: Sequence[tuple[Path, Product]], author: str, lesson: TeachResult
) -> dict[str, tuple[Path, Product]]:
    """Store the photos as examples, and return the new ones by id. If the disk fills, no photo is left behind."""
    batch = str(uuid.uuid4())
    added: dict[str, tuple[Path, Product]] = {}
    examples: list[Example] = []
    created: list[Path] = []

    def read(photo: tuple[Path, Product]) -> tuple[str, Example | None, bytes | None] | PhotoError:
        """Return the photo's id, its example if it has one, and its JPEG unless the store has a sound one."""
        try:
            data = read_photo_file(photo[0])
            example_id = photo_id(data)
            is_stored = is_intact_photo(example_photo(store, example_id))
            return example_id, find_example(store, example_id), None if is_stored else encode_photo(decode_photo(data))
        except PhotoError as error:
            return error

    try:
        for (path, product), result in zip(photos, parallel_map(read, photos), strict=True):
            if isinstance(result, PhotoError):
                lesson.skipped.append((path, str(result)))
                continue
            example_id, known, jpeg = result
            owner = added[example_id][1].code if example_id in added else known and known.product
            if owner and owner != product.code:
                lesson.skipped.append((path, f"it is already taught as product {owner}; forget it first"))
                continue
            if example_id in added or (known and not jpeg):
                lesson.duplicates += 1
                continue
            if jpeg:
                _require_room(store, len(jpeg))
                created.append(example_photo(store, example_id))
                save_example_photo(store, example_id, jpeg)
            added[example_id] = path, product
            # One whose photo was damaged is written too, as that tells a running kiosk.
            examples.append(known or Example(example_id, product.code, ExampleSource.TAUGHT, batch, store.now()))
        save_examples(store, examples, author)
    except BaseException:
        for file in created:
            if not find_example(store, file.stem):
                file.unlink(missing_ok=True)
        raise
    lesson.added = len(added)
    return added


def _require_room(store: Store, size: int) -> None:
    """Make room for a photo. Sale photos give way to it, but the room that is kept for the ledger does not."""
    delete_oldest_sale_photos(store.folder, lambda _: spare_bytes(store.folder) >= size)
    if spare_bytes(store.folder) < size:
        raise UserError(_("The disk is nearly full, so nothing was taught. Make room, and try again."))


def _look_alikes(
    store: Store, before: Recogniser, added: dict[str, tuple[Path, Product]], taken_for: dict[str, str]
) -> list[LookAlike]:
    pairs = defaultdict(list)
    for example, (path, product) in added.items():
        if example in taken_for:
            pairs[product, taken_for[example]].append(path)
    products = {product.code: product for product in read_products(store)} if pairs else {}
    classifier, language = before.classifier, store.settings.store.language
    taught = {
        code for codes, count in zip(classifier.products, classifier.photos, strict=True) if count for code in codes
    }

    def is_news(product: Product, other: Product) -> bool:
        """That a Gala is taken for another apple is none, while both are known only by name."""
        ours, theirs = kind_of(product, language), kind_of(other, language)
        return other.code in taught or not (ours and theirs and ours.family == theirs.family)

    found = (LookAlike(product, products[code], paths) for (product, code), paths in pairs.items())
    return [each for each in found if is_news(each.product, each.other)]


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
    """Each target is a product, a taught photo or a folder of them. Returns how many photos went."""
    index = ProductIndex(read_products(store))
    borrowed = {each.id: each for each in model_only_examples(store, live_trained_version(store, verify_weights=False))}
    doomed: set[Example] = set()
    for target in targets:
        path = Path(target)
        found = _examples_in(store, path, borrowed)
        # A folder may be named like its product, so this goes by what the files are.
        if not found:
            try:
                code = index.find(target).code
                found = read_examples(store, code) + [each for each in borrowed.values() if each.product == code]
            except UserError:
                if path.is_file() and path.suffix.lower() not in PHOTO_SUFFIXES:
                    raise UserError(f"{target} is not a photo. Name a product, a photo or a folder of them.") from None
                if path.exists():
                    raise UserError(f"Nothing in {target} was taught to this store.") from None
                raise
        doomed.update(each for each in found if not only_sales or each.source is not ExampleSource.TAUGHT)
    remove_examples(store, doomed, author)
    return len(doomed)


def _examples_in(store: Store, path: Path, borrowed: Mapping[str, Example]) -> list[Example]:
    """Find examples by their files' content, or by name for the store's own copies, which may be missing."""
    files = find_photos(path) if path.is_dir() else [path]

    def find(example_id: str) -> Example | None:
        return find_example(store, example_id) or borrowed.get(example_id)

    def find_by_content(file: Path) -> Example | None:
        try:
            return find(photo_id(read_photo_file(file)))
        except PhotoError:
            return None

    def find_by_name(file: Path) -> Example | None:
        return find(file.stem) if file.stem.isascii() else None

    return list(filter(None, (find_by_name(file) or find_by_content(file) for file in files)))
