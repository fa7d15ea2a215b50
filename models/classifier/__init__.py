"""Turns what the two networks make of a picture into a probability for each appearance.

An *appearance* is one class of this classifier: a product, or several that look the same. Each network gives two
kinds of evidence for it: from its name, and from the photos that the store has taught.

    classifier   `Classifier`, which draws the backbone's evidence, and `fit_classifier`
    image_text   `ImageTextClassifier`, which draws the second network's, and the prompts that describe goods to it
    descriptors  what is kept of a taught photo: `embed_views`, and the running sums in `Moments`
    lda          the space in which a picture is compared with taught photos
    scoring      the formula that turns all evidence into probabilities
    augment      drawing a photo closer, in other light, on a bare platter or in a bag
"""
