"""The commands of recognition: `recognize`, `evaluate`, `teach`, `forget`, `doubtful` and `similar`."""

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from kiosk.cli.common import (
    AUTHOR,
    JsonOption,
    StoreOption,
    command_group,
    format_count,
    note,
    open_fitter,
    open_second_network,
    open_store,
    open_store_to_edit,
    print_json,
    print_table,
    report_skipped,
    show_progress,
)
from kiosk.errors import UserError

if TYPE_CHECKING:
    from kiosk.recognition.photo_search import SimilarGroup
    from kiosk.recognition.teaching import LookAlike
    from kiosk.selling.product import Product
    from kiosk.storage.photos import Example
    from kiosk.storage.store import Store
    from models.recogniser import Prediction, Recogniser

PhotoFolder = Annotated[
    Path, typer.Argument(metavar="FOLDER", help="One subfolder a product, named by its code or name.")
]
DoubtfulIds = Annotated[list[str], typer.Argument(metavar="ID...", help="As `doubtful list` shows them.")]

SHORT_ID_LENGTH = 8
MAX_FILES_IN_WARNING = 3

doubtful = command_group("Photos of sales that are not learned until staff have reviewed them.")


def _require_products(store: "Store") -> "list[Product]":
    """Return the store's products. Raise UserError if it has none."""
    from kiosk.storage.catalog import read_products

    products = read_products(store)
    if not products:
        raise UserError("This store has no products yet. Import a price list: greengrocer catalog import FILE")
    return products


def _report_count(verb: str, photo_count: int, as_json: bool) -> None:
    if as_json:
        print_json({verb: photo_count})
    else:
        print(f"{verb.title()} {format_count(photo_count, 'photo')}.")


# Recognising


def recognize(
    photos: Annotated[list[Path], typer.Argument(metavar="PHOTO...", help="Photos, or folders of them.")],
    maps: Annotated[
        Path | None, typer.Option(metavar="FOLDER", help="Save where it sees mixed goods or ingredients, as pictures.")
    ] = None,
    folder: StoreOption = None,
    as_json: JsonOption = False,
) -> None:
    """Show what the kiosk would offer for each photo."""
    from kiosk.recognition.evaluation import recognise_files
    from kiosk.recognition.folders import find_photos
    from kiosk.storage.user_files import refuse_store_path
    from models.errors import PhotoError

    paths = []
    for given in photos:
        paths += find_photos(given) if given.is_dir() else [given]
    if not paths:
        raise UserError(f"{photos[0]} holds no photos.")
    if maps:
        refuse_store_path(maps)
    with open_store(folder) as store:
        names = {product.code: product.name for product in _require_products(store)}
        recogniser = _build_recogniser(store, is_one_photo=len(paths) == 1)
    has_failed = False
    for path, prediction in zip(paths, recognise_files(recogniser, paths), strict=True):
        if isinstance(prediction, PhotoError):
            note(f"Error: {path}: {prediction}")
            has_failed = True
            continue
        if maps:
            _save_heatmaps(path, prediction, names, store.settings.label.font, maps)
        if as_json:
            print_json(_prediction_as_json(path, prediction, names))
        else:
            _print_prediction(path, prediction, names)
    if has_failed:
        raise typer.Exit(1)


def _build_recogniser(store: "Store", is_one_photo: bool) -> "Recogniser":
    """Return the store's recogniser. Several threads share one photo, but of many photos each gets one."""
    from models.backbone import THREADS

    threads = THREADS if is_one_photo else 1
    fitter = open_fitter(store, threads)
    fitter.second = open_second_network(store, threads, fetch=True)
    return fitter.build_recogniser(show_progress)


def _prediction_as_json(photo: Path, prediction: "Prediction", names: Mapping[str, str]) -> dict[str, object]:
    from kiosk.selling.state import MAX_TILES
    from models.heads.grid import bounding_box

    def describe(code: str, probability: float) -> dict[str, object]:
        return {"code": code, "name": names.get(code), "probability": round(probability, 4)}

    mixed = []
    for part in prediction.mixed:
        box = [round(edge, 3) for edge in bounding_box(part.heatmap)]
        mixed.append({**describe(part.product, part.probability), "box": box})
    return {
        "photo": photo,
        "suggestions": [describe(code, probability) for code, probability in prediction.ranking[:MAX_TILES]],
        "tiles": prediction.tiles,
        "unsure": prediction.unsure,
        "bag": prediction.in_bag,
        "mixed": mixed or None,
        "ingredients": prediction.tray.detected_ingredients if prediction.tray else None,
    }


def _print_prediction(photo: Path, prediction: "Prediction", names: Mapping[str, str]) -> None:
    from kiosk.selling.state import MAX_TILES

    heading = str(photo)
    if prediction.in_bag:
        heading += " (in a bag)"
    if prediction.unsure:
        heading += ": not sure"
    print(heading)
    for code, probability in prediction.ranking[:MAX_TILES]:
        print(f"  {probability:4.0%}  {code}  {names.get(code)}")
    if prediction.mixed:
        print(f"  Mixed: {', '.join(names[part.product] for part in prediction.mixed)}")
    if prediction.tray and prediction.tray.detected_ingredients:
        print(f"  Ingredients seen: {', '.join(prediction.tray.detected_ingredients)}")


def _save_heatmaps(photo: Path, prediction: "Prediction", names: Mapping[str, str], font: str, folder: Path) -> None:
    from kiosk.files import is_png
    from kiosk.recognition.heatmaps import draw_heatmaps, tray_heatmaps
    from kiosk.storage.user_files import save_user_file
    from models.images import load_photo

    if prediction.tray:
        heatmaps = tray_heatmaps(prediction.tray, "Attention")
    elif prediction.mixed:
        heatmaps = [(names[part.product], part.heatmap) for part in prediction.mixed]
    else:
        note(f"{photo} has no maps, as it shows neither mixed goods nor a dish that was trained.")
        return
    folder.mkdir(parents=True, exist_ok=True)
    file = folder / f"{photo.absolute().parent.name}-{photo.stem}-maps.png"
    with save_user_file(file, is_png) as temp:
        draw_heatmaps(load_photo(photo), heatmaps, font).save(temp, "PNG")
    note(f"Saved {file}")


def evaluate(photos: PhotoFolder, folder: StoreOption = None, as_json: JsonOption = False) -> None:
    """Score the store's recogniser on photos that it was not taught."""
    from kiosk.recognition import evaluation
    from kiosk.recognition.folders import label_photos

    with open_store(folder) as store:
        labelled = label_photos(photos, _require_products(store))
        recogniser = _build_recogniser(store, is_one_photo=False)
        result = evaluation.evaluate(recogniser, labelled, show_progress)
    skipped = report_skipped(result.skipped)
    if as_json:
        metrics = result.metrics.model_dump()
        print_json({"photos": result.photos, **metrics, "unsure": result.unsure, "skipped": skipped})
    else:
        print(
            f"{format_count(result.photos, 'photo')}: {result.metrics.top1:.1%} right in the first tile, "
            f"{result.metrics.top4:.1%} on one of the four, {result.unsure:.1%} not sure."
        )


# Teaching


def teach(
    photos: PhotoFolder,
    product: Annotated[str | None, typer.Option(help="All the photos are of this product.")] = None,
    folder: StoreOption = None,
    as_json: JsonOption = False,
) -> None:
    """Learn products from photos. A running kiosk follows by itself."""
    from kiosk.recognition import teaching
    from kiosk.recognition.folders import label_photos

    with open_store_to_edit(folder) as store:
        labelled = label_photos(photos, _require_products(store), product)
        result = teaching.teach(open_fitter(store), labelled, AUTHOR, show_progress, lambda: open_second_network(store))
    skipped = report_skipped(result.skipped)
    for look_alike in result.look_alikes:
        _warn_of_look_alike(look_alike)
    if not result.added and not result.duplicates:
        raise UserError("No photo could be taught.")
    if as_json:
        look_alikes = [
            {"code": look_alike.product.code, "looks_like": look_alike.other.code, "photos": look_alike.photos}
            for look_alike in result.look_alikes
        ]
        print_json(
            {"added": result.added, "duplicates": result.duplicates, "skipped": skipped, "look_alikes": look_alikes}
        )
    else:
        added = format_count(result.added, "photo")
        print(f"Taught {added}; {result.duplicates} known already, {len(skipped)} skipped.")


def _warn_of_look_alike(look_alike: "LookAlike") -> None:
    files = [path.name for path in look_alike.photos[:MAX_FILES_IN_WARNING]]
    if len(look_alike.photos) > MAX_FILES_IN_WARNING:
        files.append("…")
    photos = f"{format_count(len(look_alike.photos), 'photo')} of {look_alike.product.name}"
    note(f"Warning: the camera takes {photos} for {look_alike.other.name}: {', '.join(files)}")


def forget(
    targets: Annotated[
        list[str],
        typer.Argument(metavar="WHAT...", help="A product's code or name, a taught photo, or a folder of them."),
    ],
    only_sales: Annotated[bool, typer.Option("--sales", help="Only what was learned from sales.")] = False,
    folder: StoreOption = None,
    as_json: JsonOption = False,
) -> None:
    """Unlearn photos. Results are then as if they had never been taught."""
    from kiosk.recognition import teaching

    with open_store_to_edit(folder) as store:
        photo_count = teaching.forget(store, targets, AUTHOR, only_sales)
    if as_json:
        print_json({"forgotten": photo_count})
    else:
        print(f"Forgot {format_count(photo_count, 'photo')}.")


# Doubtful photos


@doubtful.command("list")
def list_doubtful(folder: StoreOption = None, as_json: JsonOption = False) -> None:
    """Show each photo, and what the shopper said it was."""
    from kiosk.storage.catalog import read_products
    from kiosk.storage.photos import ExampleSource, read_examples

    with open_store(folder) as store:
        names = {product.code: product.name for product in read_products(store)}
        rows = [
            {
                "id": example.id[:SHORT_ID_LENGTH],
                "code": example.product,
                "name": names.get(example.product),
                "photo": store.paths.example_photo(example.id),
            }
            for example in read_examples(store, source=ExampleSource.DOUBTFUL)
        ]
    if as_json:
        for row in rows:
            print_json(row)
    else:
        print_table(("ID", "Code", "Sold as", "Photo"), [tuple(row.values()) for row in rows])


@doubtful.command()
def accept(
    ids: DoubtfulIds,
    product: Annotated[str | None, typer.Option(help="What they really show, if not what they were sold as.")] = None,
    folder: StoreOption = None,
    as_json: JsonOption = False,
) -> None:
    """Learn these photos."""
    from kiosk.catalog.lookup import ProductIndex
    from kiosk.recognition.teaching import accept_examples

    with open_store_to_edit(folder) as store:
        code = ProductIndex(_require_products(store)).find(product).code if product else None
        examples = _find_doubtful(store, ids)
        accept_examples(store, examples, AUTHOR, code)
    _report_count("accepted", len(examples), as_json)


@doubtful.command()
def reject(ids: DoubtfulIds, folder: StoreOption = None, as_json: JsonOption = False) -> None:
    """Drop these photos from the queue."""
    from kiosk.storage.photos import remove_examples

    with open_store_to_edit(folder) as store:
        examples = _find_doubtful(store, ids)
        remove_examples(store, examples, AUTHOR)
    _report_count("rejected", len(examples), as_json)


def _find_doubtful(store: "Store", short_ids: list[str]) -> "list[Example]":
    """Return the doubtful examples with these ids, each once. Raise UserError if an id names none."""
    from kiosk.storage.photos import ExampleSource, read_examples

    queue = {example.id[:SHORT_ID_LENGTH]: example for example in read_examples(store, source=ExampleSource.DOUBTFUL)}
    for short_id in short_ids:
        if short_id not in queue:
            raise UserError(f"No doubtful photo has the ID {short_id}.")
    return [queue[short_id] for short_id in dict.fromkeys(short_ids)]


# Photo search


def similar(
    photo: Annotated[str, typer.Argument(metavar="PHOTO", help="A photo, or a sale's ID.")],
    count: Annotated[int, typer.Option(min=1, max=1000, help="Photos for each kind of goods.")] = 8,
    folder: StoreOption = None,
    as_json: JsonOption = False,
) -> None:
    """Find taught photos and past weighings that hold the same things."""
    from kiosk.recognition.photo_search import find_similar
    from kiosk.storage.ledger_queries import find_sale
    from models.errors import PhotoError
    from models.heads.hashing import PhotoHasher

    with open_store(folder) as store:
        sale = find_sale(store, photo) if photo.isascii() else None
        path = store.paths.sale_photo(sale.id, sale.day) if sale else Path(photo)
        try:
            groups = find_similar(store, PhotoHasher(open_fitter(store).backbone), path, count, show_progress)
        except PhotoError as error:
            raise UserError(f"{path}: {error}") from None
        groups = [group for group in groups if group.matches]
        if not groups:
            note("Nothing was found. Only photos that were taught or weighed in this store are searched.")
        for group in groups:
            if as_json:
                _print_group_as_json(store, group)
            else:
                _print_group(group)


def _print_group(group: "SimilarGroup") -> None:
    print(f"{group.label or 'The photo as a whole'}:")
    rows = [
        (
            f"{match.similarity:.2f}",
            "sold as" if match.sale else "taught as",
            match.name,
            "!" if match.is_mismatch else "",
            "flagged" if match.is_flagged else "",
            match.photo,
        )
        for match in group.matches
    ]
    print_table(("Similarity", "", "Product", "", "", "Photo"), rows)


def _print_group_as_json(store: "Store", group: "SimilarGroup") -> None:
    for match in group.matches:
        print_json(
            {
                "photo": match.photo,
                "label": group.label or match.name,
                "similarity": round(match.similarity, 4),
                "distance": match.distance,
                "code": match.code,
                "name": match.name,
                "time": store.local(match.time).isoformat(),
                "sale": match.sale,
                "whole": group.label is None,
                "flagged": match.is_flagged,
                "mismatch": match.is_mismatch,
            }
        )
