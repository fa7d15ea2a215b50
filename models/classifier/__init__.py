"""Turns the backbone's embedding of a picture into a score for each appearance.

An *appearance* is one class of this classifier: a product, or several that look the same. It is recognised by two
kinds of evidence: the backbone's own ImageNet classes that show its kind, and the photos that the store has taught.

    classifier   `Classifier`, and `fit_classifier`, which fits one in closed form
    descriptors  what is kept of a taught photo: `embed_views`, and the running sums in `Moments`
    scoring      the formulas that turn evidence into probabilities
    augment      drawing a photo closer, in other light, on a bare platter or in a bag
"""
