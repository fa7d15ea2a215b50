"""What a shop in each country most likely needs. Babel knows the currency and the country's name."""

from dataclasses import dataclass

from babel.numbers import get_territory_currencies


@dataclass(frozen=True)
class Country:
    locale: str
    language: str
    time_zone: str
    barcode: str = "gs1"
    unit: str = "kg"
    code_page: str = "cp1252"

    @property
    def territory(self) -> str:
        return self.locale.rpartition("_")[2]

    @property
    def currency(self) -> str:
        return get_territory_currencies(self.territory)[0]


COUNTRIES = (
    Country("zh_CN", "zh", "Asia/Shanghai", "cn", code_page="gb18030"),
    Country("de_DE", "de", "Europe/Berlin", "de"),
    Country("de_AT", "de", "Europe/Vienna"),
    Country("de_CH", "de", "Europe/Zurich"),
    Country("fr_FR", "fr", "Europe/Paris"),
    Country("fr_BE", "fr", "Europe/Brussels"),
    Country("es_ES", "es", "Europe/Madrid"),
    Country("es_MX", "es", "America/Mexico_City"),
    Country("en_GB", "en", "Europe/London", "uk"),
    Country("en_IE", "en", "Europe/Dublin"),
    Country("en_US", "en", "America/New_York", "us", "lb"),
    Country("en_CA", "en", "America/Toronto", "us"),
    Country("en_AU", "en", "Australia/Sydney"),
    Country("en_NZ", "en", "Pacific/Auckland"),
    Country("en_SG", "en", "Asia/Singapore"),
    Country("it_IT", "en", "Europe/Rome"),
    Country("nl_NL", "en", "Europe/Amsterdam"),
    Country("pt_PT", "en", "Europe/Lisbon"),
    Country("pl_PL", "en", "Europe/Warsaw", code_page="cp1250"),
    Country("da_DK", "en", "Europe/Copenhagen", "dk"),
    Country("nb_NO", "en", "Europe/Oslo", "no"),
    Country("sv_SE", "en", "Europe/Stockholm", "se"),
)
