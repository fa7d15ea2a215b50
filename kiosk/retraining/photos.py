"""The photos that a training learns from: the store's, the live model's, and those of any folders."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from kiosk.catalog.appearances import group_by_appearance
from kiosk.errors import UserError, say
from kiosk.files import write_durably
from kiosk.learning.folders import label_photos
from kiosk.learning.live import borrowed_examples, live_trained_version, matching_codes
from kiosk.learning.teaching import photo_id
from kiosk.retraining.sheets import LABELS, LabelledPlatters, read_labels
from kiosk.selling.product import Product
from kiosk.storage.catalog import read_products
from kiosk.storage.examples import Example, Source, ever_taught, example_photo, read_examples
from kiosk.storage.store import Store
from models.backbone.preprocess import decode_photo, encode_photo, read_photo_file
from models.backbone.session import in_parallel
from models.errors import PhotoError
from training.job import Mixture, Photo, Shot

LARGEST_SITTING = 8  # a larger batch, or one of several products, came from a folder and not from the platter
MOST_CONTRADICTED = 0.2
ENOUGH_TO_REPLACE = 5  # photos of a product, in place of those that the live model was brought with


@dataclass
class Gathered:
    photos: dict[str, Photo] = field(default_factory=dict)
    mixtures: dict[str, Mixture] = field(default_factory=dict)
    skipped: list[tuple[Path, str]] = field(default_factory=list)


def usable_examples(store: Store) -> list[Example]:
    """With the live model's own photos, where the store has kept them."""
    borrowed = borrowed_examples(store, live_trained_version(store, thorough=False))
    own = [each for each in read_examples(store) if each.source is not Source.DOUBTFUL]
    return own + [each for each in borrowed if example_photo(store, each.id).exists()]


def gather(store: Store, folders: Sequence[Path], into: Path) -> Gathered:
    """As copies, since the store's own may be forgotten meanwhile."""
    products, examples, found = read_products(store), usable_examples(store), Gathered()
    labelled = [(folder, _labelled(store, folder, products)) for folder in folders]
    taught, sittings = ever_taught(store), _sittings(examples)
    into.mkdir(parents=True, exist_ok=True)

    def copy(example: Example) -> Photo | PhotoError:
        batch = example.batch if example.batch in sittings else ""
        photo = Photo(example.id, into / example.id, example.product, batch, "")
        try:
            decode_photo(jpeg := read_photo_file(example_photo(store, example.id)))
        except PhotoError as error:
            return error
        photo.file.write_bytes(jpeg)
        return photo

    for example, photo in zip(examples, in_parallel(copy, examples), strict=True):
        if isinstance(photo, PhotoError):
            found.skipped.append((example_photo(store, example.id), str(photo)))
        else:
            found.photos[photo.id] = photo
    _add_mixtures(found, kept_mixtures(store), into, lambda path, _: path.stem)
    for folder, each in labelled:
        _add_mixtures(found, each.mixtures, into, lambda _, data: photo_id(data))
        found.skipped += each.skipped
        _add_folder(found, folder, each.photos, taught, into)
    require_enough(store, Counter(photo.product for photo in found.photos.values()), set(found.photos))
    return found


def require_enough(store: Store, counts: Mapping[str, int], photos: set[str]) -> None:
    products = {each.code: each for each in read_products(store)}
    borrowed = borrowed_examples(store, live_trained_version(store, thorough=False))
    for code, lost in Counter(each.product for each in borrowed if each.id not in photos).items():
        if counts.get(code, 0) < min(lost, ENOUGH_TO_REPLACE):
            forgotten = say(
                "The model in use knows {name} from photos that are not here, and a new one would forget it. "
                "Teach it first, or train where that model was made.",
                name=products[code].name,
            )
            raise UserError(forgotten)
    pictured = group_by_appearance(products.values(), store.settings.store.language)
    pictured = [group for group in pictured if any(each.code in counts for each in group)]
    if not pictured:
        raise UserError(say("There are no photos to train on. Teach at least two products first."))
    if len(pictured) == 1:
        one = say(
            "Only {name} has photos. Training tells products apart, so it needs photos of at least two.",
            name=pictured[0][0].name,
        )
        raise UserError(one)


def kept_mixtures(store: Store) -> list[tuple[Path, tuple[str, ...]]]:
    """The live model's photos of several products, where the store has kept them."""
    live = live_trained_version(store, thorough=False)
    if not (live and live.record and (things := live.record.heads.things)):
        return []
    codes = matching_codes(store, live, read_products(store))
    found = ((example_photo(store, name), own) for name, own in things.mixtures.items() if codes.issuperset(own))
    return [(path, own) for path, own in found if path.exists()]


def keep_for_next_time(store: Store, photos: Sequence[Shot]) -> None:
    """A folder's photos are not taught, but the next training must not lose them."""
    for photo in photos:
        if not (kept := example_photo(store, photo.id)).exists():
            write_durably(kept, photo.file.read_bytes())


def _labelled(store: Store, source: Path, products: Sequence[Product]) -> LabelledPlatters:
    if not source.exists():
        raise UserError(f"There is no {source}.")
    if source.is_file() or (source / LABELS).is_file():
        return read_labels(store, source if source.is_file() else source / LABELS)
    return LabelledPlatters(**vars(label_photos(source, products)))


def _add_mixtures(
    found: Gathered, files: Sequence[tuple[Path, tuple[str, ...]]], into: Path, name_of: Callable[[Path, bytes], str]
) -> None:
    for path, codes in files:
        try:
            name = name_of(path, data := read_photo_file(path))
            (into / name).write_bytes(encode_photo(decode_photo(data)))
            found.mixtures[name] = Mixture(name, into / name, codes)
        except PhotoError as error:
            found.skipped.append((path, str(error)))


def _sittings(examples: Sequence[Example]) -> set[str]:
    sizes = Counter(each.batch for each in examples)
    products = Counter(batch for batch, _ in {(each.batch, each.product) for each in examples})
    return {batch for batch, size in sizes.items() if size <= LARGEST_SITTING and products[batch] == 1}


def _add_folder(
    found: Gathered, folder: Path, files: Sequence[tuple[Path, Product]], taught: set[str], into: Path
) -> None:
    def read(path: Path) -> tuple[str, bytes] | PhotoError:
        try:
            name = photo_id(data := read_photo_file(path))
            return name, b"" if name in found.photos else encode_photo(decode_photo(data))
        except PhotoError as error:
            return error

    contradicted = 0
    for (path, product), result in zip(files, in_parallel(read, (path for path, _ in files)), strict=True):
        if isinstance(result, PhotoError):
            found.skipped.append((path, str(result)))
            continue
        name, jpeg = result
        known = found.photos.get(name)
        if known and (name in taught or known.source):
            if known.product != product.code:
                contradicted += 1
                found.skipped.append((path, f"it is already a photo of product {known.product}"))
        elif name in taught:
            found.skipped.append((path, "it was forgotten; teach it to use it again"))
        else:  # new, or of an earlier training's folder, whose labels may have been mended since
            found.photos[name] = Photo(name, into / name, product.code, "", str(folder))
            if not known:
                (into / name).write_bytes(jpeg)
    if contradicted > max(1, MOST_CONTRADICTED * len(files)):
        raise UserError(
            f"{contradicted} of the {len(files)} photos in {folder} are already photos of other products. "
            "Check the names of its subfolders, or forget the photos that were taught wrongly."
        )
