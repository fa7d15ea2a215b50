"""Small networks that read the backbone's 7×7 grid of features. No head changes a price.

mixed        `MixedDetector` and `WindowDetector` find two kinds of goods on one platter
ingredients  `IngredientDetector` says which dish a tray holds, and what is in it
hashing      `PhotoHasher` gives a photo binary codes, for photo search
grid         `HeadSession`, which runs a head, and the geometry of heatmaps
"""
