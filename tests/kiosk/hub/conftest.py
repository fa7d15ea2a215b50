"""Stores that have joined the hub of the `chain` fixture."""

import pytest

from testkit.products import PRODUCTS


@pytest.fixture
def scale(chain):
    """A scale in High Street, which has brought the sample products."""
    return chain.add("One", products=PRODUCTS)


@pytest.fixture
def pair(chain, scale):
    """That scale, and one in another branch."""
    return scale, chain.add("Two", "Harbour")
