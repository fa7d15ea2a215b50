import os

from kiosk.office.watched_folder import WatchedFolder
from kiosk.storage.pins import set_pin
from tests.helpers import setting


def test_show_why_opens_a_list_whose_name_is_in_gbk(make_store, open_office, home):
    store = make_store(edit=setting(store={"code_page": "gb18030"}, price_list={"folder": str(home)}))
    (home / os.fsdecode("价格表.csv".encode("gbk"))).write_text("code,price\n3001,0\n")
    watcher = WatchedFolder(store)
    watcher.look()
    watcher.look()
    set_pin(store, "1234")
    clerk = open_office(store)
    clerk.log_in()
    clerk.until(clerk.shell.alert.isVisible)
    clerk.tap(clerk.shell.alert)
    clerk.tap(clerk.page.rows.cells[0])
    clerk.press("Show why")
    assert clerk.page.title == "价格表.csv"
    assert clerk.page.rows.cells[0].entry.title == "line 2: the price is zero"
