"""This package holds the shipped kinds of produce, and finds the kind that a shop's product name means.

Other packages use `table.Kind`, `table.all_kinds`, `matching.match_kind`, `matching.appearance_key` and `disk_cache`.

`matching` reads a name in each language: `lexicon` says what its words mean, and `grammar` finds the head noun among
them. All names and words are in the TOML files of `data/`.
"""
