"""A short run of the soak test. `benchmarks/soak.py` is the long one."""

import pytest
from PySide6.QtWidgets import QApplication

from testkit.soak import Soak


@pytest.mark.slow
def test_every_label_is_in_the_ledger_after_each_kind_of_disturbance(open_shop, tmp_path):
    soak = Soak(open_shop(camera="banana", printer="tspl"), tmp_path)
    assert len(list(soak.run(10, disturb_every=1))) == len(soak.disturbance_counts) == 10
    soak.check_ledger()


def test_closed_staff_pages_are_freed(open_shop, tmp_path):
    soak = Soak(open_shop(), tmp_path)
    widget_counts = []
    for _ in range(2):
        soak.review_the_sales()
        soak.shop.pause(0.05)
        widget_counts.append(len(QApplication.allWidgets()))
    assert widget_counts[1] <= widget_counts[0]
