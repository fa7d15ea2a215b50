"""Every printer language, by the name that settings use."""

from hardware.printers import escpos, tspl, zpl

LANGUAGES = {language.name: language for language in (zpl.LANGUAGE, tspl.LANGUAGE, escpos.LANGUAGE)}
