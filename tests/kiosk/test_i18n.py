"""Formatting in the store's locale, and the translations."""

import ast
import subprocess
import sys
from datetime import date
from decimal import Decimal
from pathlib import Path
from string import Formatter

import pytest
from babel.messages.pofile import read_po

from kiosk.errors import UserError, describe_error
from kiosk.i18n import Localizer
from kiosk.messages import LANGUAGES, STAFF_LANGUAGES, TRANSLATIONS_FOLDER, Domain, _, join_messages, ngettext
from kiosk.selling.notices import Notice
from models.errors import PhotoError, PhotoProblem
from testkit.paths import ROOT
from testkit.products import product, with_settings

DAY = date(2030, 1, 31)
CATALOGS = [(language, Domain.SHOPPER) for language in LANGUAGES[1:]]
CATALOGS += [(language, Domain.STAFF) for language in STAFF_LANGUAGES[1:]]


def read_messages(path):
    """Return a .po or .pot file's messages by their English, or by its singular."""
    with path.open("rb") as file:
        messages = [message for message in read_po(file) if message.id]
    return {message.id[0] if message.pluralizable else message.id: message for message in messages}


def placeholders(template):
    return {field for _text, field, _format, _conversion in Formatter().parse(template) if field}


def first_argument_of_translation(node):
    """Return the English of a call such as tr("..."), or None for any other node."""
    if not (isinstance(node, ast.Call) and node.args and isinstance(node.args[0], ast.Constant)):
        return None
    function = getattr(node.func, "id", None) or getattr(node.func, "attr", None)
    return node.args[0].value if function in ("tr", "say", "_", "N_", "ngettext") else None


@pytest.fixture(scope="module")
def extracted(tmp_path_factory):
    """What pybabel finds in the source, for each domain."""
    pybabel = Path(sys.executable).with_name("pybabel")
    template = tmp_path_factory.mktemp("translations") / "messages.pot"
    found = {}
    for domain in Domain:
        mapping = TRANSLATIONS_FOLDER / f"{domain}.toml"
        command = [
            pybabel,
            "--quiet",
            "extract",
            "-F",
            mapping,
            "--no-default-keywords",
            "-k",
            "N_",
            "-o",
            template,
            ".",
        ]
        subprocess.run(command, cwd=ROOT, check=True)
        found[domain] = read_messages(template)
    return found


def test_money_weights_and_dates_follow_the_locale(make_store):
    localizer = Localizer(make_store(edit=lambda text: text.replace("en_IE", "de_DE")).settings, "en")
    assert localizer.money(Decimal("1250.00")) == "1.250,00\u00a0€"
    assert localizer.weight(Decimal("0.500")) == "0,500 kg"
    assert localizer.date(DAY) == "31.01.2030"
    assert localizer.notice(Notice.TOO_LIGHT) == "Too light. The minimum is 40\u00a0g."
    assert all(map(localizer.notice, Notice))


def test_translations_are_complete(extracted):
    for language, domain in CATALOGS:
        translated = read_messages(TRANSLATIONS_FOLDER / language / "LC_MESSAGES" / f"{domain}.po")
        assert translated.keys() == extracted[domain].keys(), "Run `./run translations`."
        for message in translated.values():
            english = message.id[-1] if message.pluralizable else message.id
            forms = message.string if message.pluralizable else [message.string]
            assert all(forms), (language, english)
            assert placeholders(forms[-1]) == placeholders(english), (language, english)


def test_pybabel_finds_every_message(extracted):
    """It misses a call inside an f-string, or one that is nested deeply in another message's values."""
    found = extracted[Domain.SHOPPER].keys() | extracted[Domain.STAFF].keys()
    missed = []
    for package in ("kiosk", "hardware", "models", "training"):
        for file in (ROOT / package).rglob("*.py"):
            for node in ast.walk(ast.parse(file.read_text())):
                english = first_argument_of_translation(node)
                if english and english not in found:
                    missed.append(f"{file.relative_to(ROOT)}:{node.lineno}")
    assert missed == []


def test_an_error_is_translated_with_all_its_parts(store):
    problem = _("{place}: {cause}", place=_("line {line}", line=3), cause=_("the price is zero"))
    error = UserError(join_messages("\n", [problem, "{as typed}"]))
    assert str(error) == "line 3: the price is zero\n{as typed}"
    assert Localizer(store.settings, "zh", for_staff=True).translate(error) == "第 3 行：价格为零\n{as typed}"


def test_an_error_of_the_models_package_is_translated(store):
    error = PhotoError(PhotoProblem.FILE_TOO_LARGE, limit=50)
    assert Localizer(store.settings, "en", for_staff=True).translate(error) == "it is over 50 MB"
    assert Localizer(store.settings, "zh", for_staff=True).translate(error) == "文件超过 50 MB"


def test_a_count_chooses_the_plural(store):
    messages = [ngettext("There is {count:,} more.", "There are {count:,} more.", count) for count in (0, 1, 2)]
    english = Localizer(store.settings, "en", for_staff=True)
    chinese = Localizer(store.settings, "zh", for_staff=True)
    assert messages == ["There are 0 more.", "There is 1 more.", "There are 2 more."]
    assert [english.translate(message) for message in messages] == messages
    assert [chinese.translate(message) for message in messages] == ["另有 0 项。", "另有 1 项。", "另有 2 项。"]


@pytest.mark.parametrize(
    ("language", "per", "expected"),
    [("zh", "500g", "€2.00/斤"), ("de", "each", "€2.00/Stück"), ("fr", "100g", "€2.00/100g"), ("es", "lb", "€2.00/lb")],
)
def test_a_price_is_per_what_the_product_says(store, language, per, expected):
    assert Localizer(store.settings, language).unit_price(product("1", "Any", "2.00", per)) == expected


def test_a_second_name_is_for_those_who_read_its_language(make_store):
    settings = make_store(edit=with_settings(store={"language": "de", "second_language": "zh"})).settings
    apples = product("1", "Äpfel", "2.00", second_name="苹果")
    shown = [Localizer(settings, language).names(apples)[0] for language in ("de", "zh", "fr")]
    assert shown == ["Äpfel", "苹果", "Äpfel"]


def test_a_missing_file_is_named_in_the_staffs_language(store, tmp_path):
    file = tmp_path / "{missing}.csv"
    with pytest.raises(FileNotFoundError) as raised:
        file.read_text()
    assert describe_error(raised.value) == f"{file}: No such file or directory"
    assert Localizer(store.settings, "zh", for_staff=True).translate(raised.value) == f"{file}：找不到该文件或文件夹"
