"""Every command that writes where the user says."""

import inspect
import shutil
import typing
import zipfile
from contextlib import closing

import pytest
from typer.testing import CliRunner

from kiosk.backup.archive import write_backup
from kiosk.cli.common import StoreOption
from kiosk.cli.main import app
from kiosk.errors import UserError
from testkit.photos import save_scenes
from testkit.products import APPLE
from testkit.sales import record_random_sales
from testkit.small_disk import on_small_disk

# Each argument or option that is a path, apart from --store. A new one must be entered here.
WRITTEN = {
    "backup file": "backup {}.zip",
    "catalog export file": "catalog export {}.csv",
    "label out": "label --product 3001 --weight 1kg --out {}.png",
    "sales export file": "sales export {}.html",
    "scale watch record": "scale watch --port loop:// --protocol cas --seconds 0 --record {}.bin",
    "train export": "train --export {}",
}
WRITTEN_WITH_A_TRAINED_MODEL = {"model export arguments", "model report arguments", "recognize maps"}
READ = {
    "catalog import file",
    "catalog pictures source",
    "demo photos",
    "evaluate photos",
    "model import source",
    "recognize photos",
    "restore file",
    "scale decode capture",
    "teach photos",
    "train sources",
    "train unlabelled",
}
EXPORTS = ["catalog.csv", "catalog.xlsx", "sales.csv", "sales.xlsx", "sales.html"]


def run(store, *arguments):
    CliRunner().invoke(app, [*map(str, arguments), "--store", str(store.folder)], catch_exceptions=False)


def export(store, name, file):
    run(store, name.partition(".")[0], "export", file)


def path_parameters(group, words=()):
    for subgroup in group.registered_groups:
        yield from path_parameters(subgroup.typer_instance, (*words, subgroup.name))
    for command in group.registered_commands:
        for parameter in inspect.signature(command.callback).parameters.values():
            declared, *options = typing.get_args(parameter.annotation)
            is_path = "Path" in str(declared) or "FILE" in (options[0].metavar or "")
            if is_path and parameter.annotation is not StoreOption:
                yield " ".join([*words, command.name or command.callback.__name__, parameter.name])


def test_every_path_that_a_command_takes_is_listed_here():
    assert set(path_parameters(app)) == {*WRITTEN, *WRITTEN_WITH_A_TRAINED_MODEL, *READ}


@pytest.mark.parametrize("command", WRITTEN.values())
def test_nothing_is_written_among_another_stores_own_files(store, make_store, command):
    photos = make_store().folder / "photos"
    photos.mkdir()
    with pytest.raises(UserError, match="belongs to the store"):
        run(store, *command.format(photos / "new").split())
    assert list(photos.iterdir()) == []


def test_an_export_replaces_only_one_of_its_own_type(store, tmp_path):
    record_random_sales(store, 3)
    earlier = tmp_path / "earlier"
    earlier.mkdir()
    for name in EXPORTS:
        export(store, name, earlier / name)
    write_backup(store, earlier / "backup.zip")
    shutil.copyfile(store.folder / "settings.toml", earlier / "settings.toml")
    (earlier / "suppliers.csv").write_text("supplier,phone\nKim,123\n")
    (earlier / "index.html").write_text("<!DOCTYPE html><p>Our shop</p>")
    with closing(zipfile.ZipFile(earlier / "other.zip", "w")) as archive:
        archive.writestr("xl/worksheets/sheet1.xml", "")

    replaced = set()
    for name in EXPORTS:
        for other in earlier.iterdir():
            target = shutil.copyfile(other, store.folder / name)
            try:
                export(store, name, target)
                replaced.add((name, other.name))
            except UserError as error:
                assert "another type" in str(error)
                assert target.read_bytes() == other.read_bytes()
    sheets = {
        (f"{kind}.{one}", f"{kind}.{other}")
        for kind in ("catalog", "sales")
        for one in ("csv", "xlsx")
        for other in ("csv", "xlsx")
    }
    assert replaced == sheets | {("sales.html", "sales.html")}


def is_one_message(outcome):
    status, errors, left = outcome
    return (status, len(errors.splitlines()), left) == (1, 1, [])


def test_an_export_to_a_full_disk_gives_one_message_and_leaves_nothing(store, tmp_path):
    record_random_sales(store, 100)
    disk = tmp_path / "disk"
    commands = [[name.partition(".")[0], "export", disk / name, "--store", store.folder] for name in EXPORTS]
    outcomes = on_small_disk(disk, 1, 0, commands)
    assert outcomes == [[1, f"Error: {disk / name}: No space left on device\n", []] for name in EXPORTS]


@pytest.mark.parametrize("free_kilobytes", [16, 160])
def test_a_full_temporary_folder_is_named(store, tmp_path, free_kilobytes):
    record_random_sales(store, 100)
    disk = tmp_path / "disk"
    commands = [[kind, "export", tmp_path / f"{kind}.xlsx", "--store", store.folder] for kind in ("catalog", "sales")]
    outcomes = on_small_disk(disk, 1, free_kilobytes, commands, environment={"TMPDIR": str(disk)})
    assert outcomes == [[0, "", []], [1, f"Error: {disk}: No space left on device\n", []]]
    assert not (tmp_path / "sales.xlsx").exists()


def test_an_import_into_a_full_store_gives_one_message_and_leaves_nothing(tmp_path):
    rows = [f"{code},Apples {code},1.00,kg" for code in range(3001, 4001)]
    (tmp_path / "short.csv").write_text("\n".join(["code,name,price,per", rows[0]]))
    (tmp_path / "long.csv").write_text("\n".join(["code,name,price,per", *rows]))
    save_scenes(tmp_path / "pictures", "apple", [0])[0].rename(tmp_path / "pictures" / f"{APPLE.code}.jpg")
    store = ["--store", tmp_path / "disk" / "store"]
    prepare = [["init", "--region", "eu", *store], ["catalog", "import", tmp_path / "short.csv", *store]]
    commands = [
        ["catalog", "import", tmp_path / "long.csv", *store],
        ["catalog", "pictures", tmp_path / "pictures", *store],
    ]
    outcomes = on_small_disk(tmp_path / "disk", 2, 40, commands, prepare)
    assert all(map(is_one_message, outcomes)), outcomes
