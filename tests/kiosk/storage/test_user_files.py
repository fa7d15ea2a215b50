"""The guard on files that users name."""

import os
from pathlib import Path

import pytest

from kiosk.errors import UserError
from kiosk.files import is_png
from kiosk.storage.user_files import refuse_store_path, save_user_file


@pytest.fixture
def shop(tmp_path):
    folder = tmp_path / "shop"
    (folder / "photos").mkdir(parents=True)
    (folder / "store.sqlite").write_bytes(b"the ledger")
    return folder


def save(path, is_same_type=lambda _: True):
    with save_user_file(path, is_same_type) as draft:
        draft.write_bytes(b"new")


@pytest.mark.parametrize(
    "name",
    [
        "store.sqlite",
        "STORE.SQLITE",
        "store.sqlite-wal",
        "store-0003.sqlite",
        "settings.toml",
        "ledger.head",
        "clock.state",
        "kiosk.lock",
        "cache",
        "photos/new.png",
        "photos/../store.sqlite",
        "models/version/manifest.json",
    ],
)
def test_a_stores_own_names_are_refused_whether_or_not_they_exist(shop, name, monkeypatch):
    monkeypatch.chdir(shop)
    for path in (shop / name, Path(name)):
        with pytest.raises(UserError, match="belongs to the store"):
            save(path)
    assert sorted(path.name for path in shop.rglob("*")) == ["photos", "store.sqlite"]
    assert (shop / "store.sqlite").read_bytes() == b"the ledger"


def test_links_do_not_lead_round_the_guard(shop, tmp_path):
    (tmp_path / "file.png").symlink_to(shop / "store.sqlite")
    (tmp_path / "dangling.png").symlink_to(shop / "store.sqlite-wal")
    (tmp_path / "folder").symlink_to(shop / "photos")
    (tmp_path / "disk").mkdir()
    (shop / "models").symlink_to(tmp_path / "disk")
    for name in ("file.png", "dangling.png", "folder/new.png", "shop/models/new.png"):
        with pytest.raises(UserError, match="belongs to the store"):
            refuse_store_path(tmp_path / name)
    os.link(shop / "store.sqlite", tmp_path / "hard.png")
    with pytest.raises(UserError, match="another type"):
        save(tmp_path / "hard.png", is_png)
    assert (shop / "store.sqlite").read_bytes() == b"the ledger"


def test_only_an_empty_file_or_one_of_the_same_type_is_replaced(shop):
    file = shop / "label.png"
    for earlier in (b"", b"\x89PNG\r\n\x1a\nearlier"):
        file.write_bytes(earlier)
        save(file, is_png)
        assert file.read_bytes() == b"new"
    file.write_bytes(b"a letter")
    with pytest.raises(UserError, match="another type"):
        save(file, is_png)
    assert file.read_bytes() == b"a letter"


def test_a_link_to_an_earlier_file_stays_a_link(tmp_path):
    (tmp_path / "real").write_bytes(b"old")
    (tmp_path / "link").symlink_to(tmp_path / "real")
    save(tmp_path / "link")
    assert (tmp_path / "link").is_symlink()
    assert (tmp_path / "real").read_bytes() == b"new"


def test_a_pipe_or_a_folder_is_not_replaced(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    with pytest.raises(UserError, match="another type"):
        save(tmp_path / "pipe")
    with pytest.raises(UserError, match="is a folder"):
        save(tmp_path)
