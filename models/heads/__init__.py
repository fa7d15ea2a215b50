"""Small networks that read the backbone's 7×7 grid of features. No head changes a price.

regions      `RegionKinds` finds two kinds of produce on one platter by their names, with the second network
mixed        `MixedDetector` and `ProduceCheck` find two kinds of goods that a store has trained on
ingredients  `IngredientDetector` says which dish a tray holds, and what is in it
hashing      `PhotoHasher` gives a photo hash codes and a descriptor, for photo search
grid         `HeadSession`, which runs a head, and the geometry of heatmaps
"""
