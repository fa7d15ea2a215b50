"""The regions of a picture to which the second network gives vectors of their own.

They are 16 overlapping squares of patches. The network's pooling head is applied to each, so they cost almost nothing.
"""

from itertools import product

import numpy as np
from numpy.typing import NDArray

PATCHES_PER_SIDE = 14
REGION_SIZE = 5  # patches
REGION_STRIDE = 3


def _region_masks() -> NDArray[np.bool_]:
    starts = range(0, PATCHES_PER_SIDE - REGION_SIZE + 1, REGION_STRIDE)
    masks = []
    for top, left in product(starts, repeat=2):
        mask = np.zeros((PATCHES_PER_SIDE, PATCHES_PER_SIDE), bool)
        mask[top : top + REGION_SIZE, left : left + REGION_SIZE] = True
        masks.append(mask.ravel())
    return np.array(masks)


REGION_MASKS = _region_masks()  # for each region, whether each patch lies in it; both run row by row
