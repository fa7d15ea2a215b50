"""Look into stores and backups, to compare them."""

import shutil
import zipfile
from contextlib import closing

from kiosk.storage import origin
from kiosk.storage.store import Store


def read_store_files(folder):
    """Return the content of a store's settings, photos and models, by their path in it."""
    paths = [folder / "settings.toml", *folder.glob("photos/**/*"), *folder.glob("models/**/*")]
    return {path.relative_to(folder): path.read_bytes() for path in paths if path.is_file()}


def repack(file, edit):
    """Return a new zip file beside this one. `edit` takes and returns the members' content by their name."""
    repacked = file.with_name("repacked.zip")
    with zipfile.ZipFile(file) as old, zipfile.ZipFile(repacked, "w") as new:
        members = {name: old.read(name) for name in old.namelist()}
        for name, content in edit(members).items():
            new.writestr(name, content)
    return repacked


def opens_as_copy(folder):
    """Open a store and return whether it is a copy, checking that only an original gets its hub."""
    with closing(Store(folder)) as store:
        assert store.hub_url == ("" if store.is_copy else store.settings.hub.url)
        return store.is_copy


def clone_store(store, folder):
    """Copy a store so that the clone cannot tell, as when a disk is cloned onto a PC with no network card."""
    store.close()
    shutil.copytree(store.folder, folder)
    origin.write_origin(folder, store.origin.model_copy(update={"location": origin._locate(folder)}))
    return folder
