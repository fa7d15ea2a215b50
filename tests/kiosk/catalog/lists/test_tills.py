"""Each till's own export is imported, on the command line and through the watched folder."""

import shutil
from decimal import Decimal

import pytest
from typer.testing import CliRunner

from kiosk.catalog.import_export import (
    save_price_list_settings,
)
from kiosk.catalog.watched_folder import WatchedFolder
from kiosk.cli.main import app
from kiosk.errors import UserError
from kiosk.selling.pricing import Load, price
from kiosk.storage.alerts import read_open_alerts
from testkit.price_lists import brief, read_list, settings_of
from testkit.products import product
from testkit.till_samples import NAMES, SAMPLES, on_sale


@pytest.mark.parametrize("sample", SAMPLES, ids=NAMES)
def test_a_sample_on_the_command_line(sample, shared, make_store):
    store = sample.store(make_store)
    command = ["catalog", "import", str(shared / "catalogs/tills" / sample.file), "--store", str(store.folder)]
    if sample.asks:
        refusal = CliRunner().invoke(app, command).exception
        assert sample.asks in str(refusal)
        assert "staff screen" in str(refusal)
        assert on_sale(store) == []
    command += [f"--column={key}={field}" for key, field in sample.columns.items()]
    CliRunner().invoke(app, [*command, "--per", sample.per], catch_exceptions=False)
    assert on_sale(store) == sample.on_sale


@pytest.mark.parametrize("sample", SAMPLES, ids=NAMES)
def test_a_sample_in_the_watched_folder(sample, shared, make_store, tmp_path):
    store = sample.store(make_store)
    folder = tmp_path / "till"
    folder.mkdir()
    save_price_list_settings(store, folder=str(folder))
    watcher = WatchedFolder(store)

    def arrive():
        shutil.copyfile(shared / "catalogs/tills" / sample.file, folder / sample.file)
        watcher.poll()
        watcher.poll()

    arrive()
    if sample.asks:
        assert (on_sale(store), [alert.kind for alert in read_open_alerts(store)]) == ([], ["import_refused"])
        save_price_list_settings(store, columns=sample.columns, per=sample.per)
        arrive()
    assert (on_sale(store), read_open_alerts(store)) == (sample.on_sale, [])


def test_square_has_branches_variations_and_units():
    content = (
        "Token,Item Name,Variation Name,Unit and Precision,SKU,Price,Archived,Enabled Mill St,Price Mill St\n"
        "T1,Pears,Bosc,lb (.00),4413,2.29,N,Y,\n"
        "T2,Pears,Anjou,lb (.00),4416,2.29,N,Y,2.59\n"
        "T3,Lime,Regular,,4048,0.39,N,Y,\n"
        "T4,Quince,Regular,lb,4447,3.00,N,N,\n"
    )
    assert brief(read_list(content, "us").added) == [
        "4413 Pears Bosc 2.29/lb",
        "4416 Pears Anjou 2.59/lb",
        "4048 Lime 0.39/each",
    ]


def test_shopify_variants_inherit_title_and_status():
    content = (
        "Handle,Title,Option1 Name,Option1 Value,Variant SKU,Variant Grams,Variant Price,Variant Compare At Price,"
        "Variant Weight Unit,Cost per item,Status,Image Src\n"
        "onion,Onions,Colour,Red,21,1000,1.79,2.20,kg,0.70,active,a.jpg\n"
        "onion,,,White,22,1000,1.39,,kg,0.60,,\n"
        "onion,,,,,,,,,,,b.jpg\n"
        "date,Dates,Title,Default Title,23,1000,9.00,,kg,4.00,draft,\n"
    )
    assert brief(read_list(content, per="kg").added) == ["21 Onions Red 1.79/kg", "22 Onions White 1.39/kg"]


def test_each_loyverse_branch_has_its_own_prices_and_goods():
    content = (
        "Handle,SKU,Name,Sold by weight,Cost,Available for sale [Quay],Price [Quay],"
        "Available for sale [Hill],Price [Hill]\n"
        "beet,31,Beets,Y,0.50,Y,1.10,N,1.30\n"
        "kiwi,32,Kiwi,N,0.10,N,0.35,Y,0.45\n"
    )
    assert brief(read_list(content, columns={"Price [Quay]": "price"}).added) == ["31 Beets 1.10/kg"]
    assert brief(read_list(content, columns={"Price [Hill]": "price"}).added) == ["32 Kiwi 0.45/each"]


def test_a_row_that_is_marked_off_sale_takes_its_product_off_sale():
    content = "名称,条码,主单位,进货价,销售价,货号,称编码,商品状态\n"
    content += "茭白,41,斤,4,7.5,,,禁用\n莲藕,42,斤,3,6,,,启用\n冬瓜,43,斤,1,0,,,禁用"
    changes = read_list(content, "cn", present=[product("41", "茭白", "7.00", "500g")])
    assert [(gone.code, gone.on_sale) for gone in changes.withdrawn] == [("41", False)]
    assert (brief(changes.added), changes.not_for_sale) == (["42 莲藕 6.00/500g"], 1)


@pytest.mark.parametrize("barcode", ["0493205000003", "493205000003", "0493205000000", "0493205", "205"])
def test_the_till_code_comes_from_an_in_store_barcode(barcode):
    pattern = "0493IIIWWWWWC"
    (nuts,) = read_list(f"id;nom;code-barre;prix;unite\n7;Noix;{barcode};9,90;kg", barcode=pattern).added
    quote = price(settings_of("eu", pattern).rules, nuts, Load(Decimal("0.500"), is_net=True), None)
    assert (nuts.code, quote.barcode[:12]) == ("7", "049320500500")


def test_an_in_store_barcode_of_another_layout_is_refused():
    with pytest.raises(UserError, match="not laid out like this store's"):
        read_list("id;nom;code-barre;prix;unite\n7;Noix;0493205000003;9,90;kg")


def test_a_list_with_barcodes_alone_has_their_items_as_codes():
    content = "条码,品名,售价,单位\n2300051,山药,8,斤\n2300052000000,芋头,4,斤"
    assert brief(read_list(content, "cn").added) == ["00051 山药 8.00/500g", "00052 芋头 4.00/500g"]
