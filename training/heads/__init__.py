"""The small networks that read the backbone's 7×7 grid. Each paper has one file, with its network, loss and metrics.

- `ssgrl`: finds two kinds of goods on one platter.
- `ingredients`: ranks dishes and lists their ingredients.
- `hashing`: gives the codes of the photo search.

`base` has what they share, `inputs` and `trays` what they learn from, and `pipeline` trains those that a store needs.
"""
