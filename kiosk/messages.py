"""Messages that are translated when they are shown, and the gettext catalogs that translate them.

Code that raises an error does not know who will read it. So `_()` and `ngettext()` return the English text as a
`LazyString`, which the command line prints as it is and a screen passes to `Localizer.translate`.

There are two gettext domains. "shopper" has the shopper's screen and the label, and "staff" has everything else.
`./run translations` extracts both from the source, and updates the .po files.
"""

import gettext
import io
from collections.abc import Iterable
from enum import StrEnum
from functools import cache
from pathlib import Path

TRANSLATIONS_FOLDER = Path(__file__).with_name("translations")


class Domain(StrEnum):
    """A set of messages with its own .po file."""

    SHOPPER = "shopper"
    STAFF = "staff"


class LazyString(str):
    """English text that remembers its template and values, so that it can be translated later."""

    template: str
    values: dict[str, object]
    plural_template: str | None = None  # if there is one, the value named "count" chooses the form

    def __str__(self) -> "LazyString":
        return self  # so that str(error) keeps the template


def _(template: str, **values: object) -> LazyString:
    """Return a translatable message. The template names its values in braces, as for `str.format`."""
    message = LazyString(template.format(**values))
    message.template = template
    message.values = values
    return message


def ngettext(singular: str, plural: str, count: int, **values: object) -> LazyString:
    """Return a translatable message whose form depends on a number, which the templates call `{count}`."""
    message = _(singular if count == 1 else plural, count=count, **values)
    message.template = singular
    message.plural_template = plural
    return message


def join_messages(separator: str, parts: Iterable[str]) -> LazyString:
    """Join the parts that are not empty into one message, in which each part stays translatable."""
    values = {f"part{number}": part for number, part in enumerate(parts) if part}
    template = separator.join(f"{{{name}}}" for name in values)
    return _(template, **values)


def _po_file(language: str, domain: Domain) -> Path:
    return TRANSLATIONS_FOLDER / language / "LC_MESSAGES" / f"{domain}.po"


def _find_languages(domain: Domain) -> tuple[str, ...]:
    translated = [folder.name for folder in TRANSLATIONS_FOLDER.iterdir() if _po_file(folder.name, domain).exists()]
    return ("en", *sorted(translated))


LANGUAGES = _find_languages(Domain.SHOPPER)
STAFF_LANGUAGES = _find_languages(Domain.STAFF)


@cache
def load_translations(language: str, domain: Domain) -> gettext.NullTranslations:
    """Return a language's catalog. The staff's falls back on the shopper's, and both on English."""
    if language == "en":
        return gettext.NullTranslations()
    from babel.messages.mofile import write_mo
    from babel.messages.pofile import read_po

    # Compiled in memory, so that no .mo file can be older than its source.
    compiled = io.BytesIO()
    with _po_file(language, domain).open("rb") as file:
        write_mo(compiled, read_po(file))
    compiled.seek(0)
    translations = gettext.GNUTranslations(compiled)
    if domain is Domain.STAFF:
        translations.add_fallback(load_translations(language, Domain.SHOPPER))
    return translations
