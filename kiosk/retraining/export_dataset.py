"""Exports a store's photos so that another PC can train on them, for a kiosk without torch.

The export is itself a small store. It has the products, their photos and the live model, and no sale, PIN or device
setting.
"""

import shutil
from collections.abc import Sequence
from contextlib import closing
from dataclasses import replace
from pathlib import Path

from kiosk.errors import UserError
from kiosk.files import disk_full_error, report_full_disk
from kiosk.messages import _
from kiosk.recognition.feature_cache import PHOTOS_PER_COMMIT
from kiosk.recognition.live_model import live_trained_version
from kiosk.recognition.progress import Progress, batched, no_progress
from kiosk.retraining.dataset import require_live_products, require_two_appearances, saved_mixed_photos, usable_examples
from kiosk.settings.file import edit_settings_text, new_settings_text
from kiosk.storage.catalog import edit_products, read_products
from kiosk.storage.model_choices import record_model_choice
from kiosk.storage.photos import Example, save_example_photo, save_examples
from kiosk.storage.store import Store
from kiosk.storage.user_files import refuse_store_path
from models.files import publish_folder, temp_folder
from models.versions import MANIFEST_FILE

AUTHOR = "export"
DATABASE_BYTES = 2 * 10**6  # room for a new store's database and its log
INSTRUCTIONS = """On a PC that has Greengrocer with its train extra, type in this folder:

    greengrocer train --store .

Then bring the folder back, and choose Training, Import a model at the scale.

在装有 Greengrocer（含 train 组件）的电脑上，进入本文件夹并输入上面的命令。
完成后把文件夹带回秤上，选择“训练”、“导入模型”。
"""


def export_photos(store: Store, parent: Path, progress: Progress = no_progress) -> Path:
    """Write the export as a new folder in `parent`, and return that folder."""
    refuse_store_path(parent)
    if parent.is_file():
        raise UserError(_("{path} is a file. Name a folder, such as a USB stick.", path=parent))
    examples = [example for example in usable_examples(store) if store.paths.example_photo(example.id).exists()]
    require_live_products(store, examples)
    require_two_appearances(store, examples)

    folder = parent / f"greengrocer-training-{store.local(store.now()):%Y-%m-%d-%H%M%S}"
    with report_full_disk(parent), temp_folder(parent) as temp:
        photo_bytes = sum(store.paths.example_photo(example.id).stat().st_size for example in examples)
        if shutil.disk_usage(parent).free < photo_bytes + DATABASE_BYTES:
            raise disk_full_error(parent)
        with closing(Store.create(temp, _export_settings(store))) as export:
            products = [replace(product, picture="") for product in read_products(store)]
            edit_products(export, lambda existing: products, AUTHOR)
            _copy_examples(store, export, examples, progress)
            _copy_live_version(store, export)
        (temp / "README.txt").write_text(INSTRUCTIONS, "utf-8-sig")
        publish_folder(temp, folder)
    return folder


def _export_settings(store: Store) -> str:
    """Return the text of a settings file that has only the store's name, language, locale and currency."""
    own = store.settings.store
    section = {"language": own.language, "locale": own.locale, "currency": own.currency}
    _settings, text = edit_settings_text(new_settings_text("eu", own.name), {"store": section})
    return text


def _copy_examples(store: Store, export: Store, examples: Sequence[Example], progress: Progress) -> None:
    for batch in batched(progress(iter(examples), len(examples)), PHOTOS_PER_COMMIT):
        for example in batch:
            save_example_photo(export, example.id, store.paths.example_photo(example.id).read_bytes())
        save_examples(export, batch, AUTHOR)


def _copy_live_version(store: Store, export: Store) -> None:
    """Copy the live trained version, if there is one, since the gate compares a new one with it."""
    live = live_trained_version(store)
    if not live:
        return
    folder = export.paths.model_version(live.name)
    folder.mkdir(parents=True)
    for name in (MANIFEST_FILE, *live.checksums):
        shutil.copyfile(live.folder / name, folder / name)
    for path, _products in saved_mixed_photos(store):
        save_example_photo(export, path.stem, path.read_bytes())
    record_model_choice(export, live.name, AUTHOR)
