from contextlib import ExitStack

import pytest

from tests.shop import Shop


@pytest.fixture
def open_shop(make_store, tmp_path, qapp, backbone):
    with ExitStack() as stack:
        yield lambda **options: Shop(stack, make_store, tmp_path, **options)
