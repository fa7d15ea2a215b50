"""The one table of regions: the settings that a shop in each country most likely needs.

The set-up wizard offers every row of `REGIONS`. `greengrocer init --region` offers the three of `INIT_REGIONS`.
"""

from dataclasses import dataclass, replace


@dataclass(frozen=True, kw_only=True)
class Region:
    """The default settings for a shop in one country."""

    locale: str
    currency: str
    time_zone: str  # the most populous, where the country has several
    language: str = "en"
    second_language: str = ""
    barcode: str = "gs1"  # a preset's name, or a pattern
    unit: str = "kg"
    code_page: str = "cp1252"

    @property
    def country_code(self) -> str:
        """The two letters of ISO 3166, such as DE."""
        return self.locale.rpartition("_")[2]

    @property
    def store_settings(self) -> dict[str, str]:
        """The values for the [store] section, but for the shop's name and time zone."""
        return {
            "locale": self.locale,
            "language": self.language,
            "currency": self.currency,
            "second_language": self.second_language,
            "code_page": self.code_page,
        }

    @property
    def scale_settings(self) -> dict[str, str]:
        """The values for the [scale] section."""
        return {"unit": self.unit, "bag": "0.01 lb" if self.unit == "lb" else "2 g"}


_TABLE = (
    Region(
        locale="zh_CN",
        currency="CNY",
        time_zone="Asia/Shanghai",
        language="zh",
        second_language="en",
        barcode="cn",
        code_page="gb18030",
    ),
    Region(locale="de_DE", currency="EUR", time_zone="Europe/Berlin", language="de", barcode="de"),
    Region(locale="de_AT", currency="EUR", time_zone="Europe/Vienna", language="de"),
    Region(locale="de_CH", currency="CHF", time_zone="Europe/Zurich", language="de"),
    Region(locale="fr_FR", currency="EUR", time_zone="Europe/Paris", language="fr"),
    Region(locale="fr_BE", currency="EUR", time_zone="Europe/Brussels", language="fr"),
    Region(locale="es_ES", currency="EUR", time_zone="Europe/Madrid", language="es"),
    Region(locale="es_MX", currency="MXN", time_zone="America/Mexico_City", language="es"),
    Region(locale="en_GB", currency="GBP", time_zone="Europe/London", barcode="uk"),
    Region(locale="en_IE", currency="EUR", time_zone="Europe/Dublin"),
    Region(locale="en_US", currency="USD", time_zone="America/New_York", barcode="us", unit="lb"),
    Region(locale="en_CA", currency="CAD", time_zone="America/Toronto", barcode="us"),
    Region(locale="en_AU", currency="AUD", time_zone="Australia/Sydney"),
    Region(locale="en_NZ", currency="NZD", time_zone="Pacific/Auckland"),
    Region(locale="en_SG", currency="SGD", time_zone="Asia/Singapore"),
    Region(locale="it_IT", currency="EUR", time_zone="Europe/Rome"),
    Region(locale="nl_NL", currency="EUR", time_zone="Europe/Amsterdam"),
    Region(locale="pt_PT", currency="EUR", time_zone="Europe/Lisbon"),
    Region(locale="pl_PL", currency="PLN", time_zone="Europe/Warsaw", code_page="cp1250"),
    Region(locale="da_DK", currency="DKK", time_zone="Europe/Copenhagen", barcode="dk"),
    Region(locale="nb_NO", currency="NOK", time_zone="Europe/Oslo", barcode="no"),
    Region(locale="sv_SE", currency="SEK", time_zone="Europe/Stockholm", barcode="se"),
)
REGIONS = {region.country_code: region for region in _TABLE}

# `init` writes the barcode as a pattern, which whoever edits settings.toml can compare with the till's.
INIT_REGIONS = {
    "cn": replace(REGIONS["CN"], barcode="23IIIIIPPPPPC"),
    "eu": replace(REGIONS["IE"], barcode="23IIIIIPPPPPC"),
    "us": replace(REGIONS["US"], barcode="2IIIIIVPPPPC"),
}
