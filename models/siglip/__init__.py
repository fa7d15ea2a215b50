"""The second network, SigLIP 2, which maps pictures and texts to vectors of one space. It is optional.

install   `install`, which downloads the weights and builds the graphs, and `is_installed`
encoders  `ImageEncoder` and `embed_texts`, which run the two towers
graphs    their ONNX graphs
worker    the process that does what takes much memory: installing, and running the text tower
"""
