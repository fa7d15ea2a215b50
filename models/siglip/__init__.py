"""The second network, SigLIP 2, which maps pictures and texts to vectors of one space. It is optional.

files     where its files are, and `is_installed`
install   `install`, which downloads the weights and builds those files
encoders  `ImageEncoder` and `embed_texts`, which run the two towers
regions   `REGION_MASKS`, the parts of a picture that get a vector of their own
graphs    their ONNX graphs
worker    the process that does what takes much memory: installing, and running the text tower
"""
