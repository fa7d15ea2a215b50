"""List the sample exports in ../shared/catalogs/tills, with the right result of each."""

from dataclasses import dataclass, field

from kiosk.storage.catalog import read_products
from testkit.price_lists import brief
from testkit.products import with_settings


@dataclass
class Sample:
    """A till's export, the answers that it needs, and what is on sale once it is imported."""

    file: str
    region: str
    on_sale: list[str]
    asks: str = ""  # part of the refusal, if the file lacks an answer
    columns: dict[str, str] = field(default_factory=dict)
    per: str = ""
    barcode: str = ""

    def store(self, make_store):
        edit = with_settings(label={"barcode": self.barcode, "piece_barcode": "23IIIIIPPPPPC"}) if self.barcode else str
        return make_store(self.region, products=[], edit=edit)


SAMPLES = [
    Sample("odoo.csv", "eu", ["101 Leek 2.49/kg", "102 Mango 1.49/each"]),
    Sample("odoo-fr.csv", "eu", ["103 Mangue 2.08/each"]),
    Sample("erpnext.csv", "eu", ["104 Leek 2.49/kg", "105 Mango 1.49/each"]),
    Sample("shopify.csv", "eu", ["106 Leek 2.49/kg"], asks="--per", per="kg"),
    Sample("square.csv", "us", ["3283 Apples Honeycrisp 3.49/lb", "4131 Apples Fuji 1.99/lb"]),
    Sample("loyverse.csv", "eu", ["10001 Leek 2.00/kg"], asks='"Price [South]"', columns={"Price [North]": "price"}),
    Sample("foodsoft.csv", "eu", ["11 Walnuts 10.00/kg"], asks="net price", columns={"Price (net)": "price"}),
    Sample("pospal.csv", "cn", ["10021 菠菜 5.80/500g"]),
    Sample("chinese-chain.csv", "cn", ["107 菠菜 2.49/kg"]),
    Sample("dahua.csv", "cn", ["127 Cabbage 5.80/kg", "128 Lettuce 2.50/kg"]),
    Sample(
        "two-sheets.xlsx",
        "eu",
        ["101 Lauch 2.49/kg", "102 Möhren 1.29/kg", "201 Birnen 2.99/kg", "202 Mango 1.49/Stück"],
    ),
    Sample("item-in-barcode.csv", "eu", ["32 Amandes 16.05/kg", "640 Chou kale 2.42/kg"], barcode="0493IIIWWWWWC"),
    Sample("article-number.csv", "eu", ["8 APPLE FUJI 4.99/kg"]),
    Sample("no-unit.csv", "eu", ["8 Fuji apples 4.99/kg", "9 Leek 1.39/kg"], asks="--per", per="kg"),
    Sample(
        "no-header.csv",
        "us",
        ["4011 BANANAS 0.69/lb", "4062 CUCUMBER 0.99/lb"],
        asks="by their position",
        columns={"1": "code", "3": "price", "2": "name"},
        per="lb",
    ),
    Sample("ITENSMGV.TXT", "eu", ["101 ALHO PORO 6.99/kg"]),
]
NAMES = [sample.file for sample in SAMPLES]


def on_sale(store):
    return brief(product for product in read_products(store) if product.on_sale)
