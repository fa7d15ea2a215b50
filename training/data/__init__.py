"""The data of a training.

- `dataset`: the input (`TrainJob`), and its split into trained and held-out photos.
- `augment`: random views of a photo, and mixed platters composed of several.
- `activations`: the frozen part of the pretrained network, and a cache of its outputs.
"""
