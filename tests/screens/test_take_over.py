from dataclasses import replace

from kiosk.storage.pins import set_pin
from tests.helpers import APPLE, setting, stock


def test_a_manager_is_told_of_a_copys_edits_before_it_takes_over(make_store, open_office, measured, tmp_path):
    store = make_store(edit=setting(hub={"url": f"postgresql:///hub?host={tmp_path}"}))
    set_pin(store, "1234")
    store.mark_copy()
    stock(store, replace(APPLE, on_sale=False))
    clerk = open_office(store)
    clerk.log_in()
    clerk.press("Backups")
    clerk.press("This store is a copy")
    assert any("1 edits made in this copy will go to every scale" in text for text in clerk.texts)
    clerk.press("No")
    assert store.is_copy
    clerk.press("This store is a copy", "Take over")
    assert not store.is_copy
    assert "Restart" in clerk.message
    assert not clerk.find("This store is a copy")
