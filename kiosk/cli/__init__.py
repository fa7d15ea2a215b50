"""The `greengrocer` command: one module for each group of commands.

`main` registers them all, and `common` has what they share. A command only parses its options, calls a function of a
feature's package and prints the result. It imports that package late, so that `--help` stays quick.
"""
