"""Label printers: one file a printer language, with one driver for all of them.

A label arrives as a 1-bit image, so a printer needs no fonts.

- `printer`: `Printer`, `PrinterStatus` and `PrintResult`, which are all that selling sees; and `PrinterLanguage`.
- `driver`: `PrinterDriver`, `PngFolderPrinter`, and `LANGUAGES` by the names that settings use.

Only `driver` does I/O.
"""
