"""This package is the program that reads a workbook for `sheets`. `__main__` is its entry.

It runs as a process of its own, with limited memory. calamine allocates a whole sheet up to its farthest cell and ends
the process if it cannot, so one stray cell or damaged byte could otherwise end a kiosk. For a quick start, it imports
nothing from the rest of `kiosk`.

calamine gives the values, and says which sheets are hidden. `xlsx`, `xls` and `ods` read from the file itself what it
leaves out, which `formatting.Formatting` lists.
"""
