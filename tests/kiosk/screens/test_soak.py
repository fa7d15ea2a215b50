import pytest
from PySide6.QtWidgets import QApplication

from testkit.soak import Soak


@pytest.mark.slow
def test_every_trouble_once_leaves_every_label_in_the_ledger(open_shop, tmp_path):
    soak = Soak(open_shop(camera="banana", printer="tspl"), tmp_path)
    assert len(list(soak.run(10, trouble_every=1))) == len(soak.happened) == 10
    soak.check()


def test_closed_staff_pages_are_freed(open_shop, tmp_path):
    soak, widgets = Soak(open_shop(), tmp_path), []
    for _ in range(2):
        soak.review_the_sales()
        soak.shop.pause(0.05)
        widgets.append(len(QApplication.allWidgets()))
    assert widgets[1] <= widgets[0]
