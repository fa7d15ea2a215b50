"""`sales verify` compares a scale's ledger with the hub's copy, and in an office checks that copy."""

from kiosk.backup.archive import write_backup
from kiosk.backup.restore import restore_backup
from kiosk.storage.hash_chain import select_head, write_head
from kiosk.storage.tallies import recount_tallies
from testkit.hub import audit_messages, sync
from testkit.products import APPLE, BANANA
from testkit.sales import sell


def cut_ledger(store, keep):
    """Delete all but the first entries, and hide that from the tallies and the noted head."""
    with store.database.write() as transaction:
        transaction.exec_driver_sql("DROP TRIGGER IF EXISTS ledger_no_delete")
        transaction.exec_driver_sql(f"DELETE FROM ledger WHERE id > {keep}")
        recount_tallies(transaction)
        write_head(store.folder, select_head(transaction))


def test_verify_finds_entries_that_were_cut_after_they_were_sent(chain, scale):
    for _ in range(3):
        sell(scale, BANANA, None)
    sync(scale)
    assert audit_messages(scale) == ([], [])
    cut_ledger(scale, keep=2)
    for _ in range(3):  # the ledger grows longer than it was
        sell(scale, APPLE, None)
    sync(scale)
    (problem,), _notes = audit_messages(scale)
    assert problem.startswith("Entries 3 to 6 were removed here after reaching the hub.")


def test_verify_says_when_it_could_not_compare_with_the_hub(chain, scale):
    with chain.connect() as owner:
        owner.execute("UPDATE alembic_version SET version_num = '9999'")
    problems, (note,) = audit_messages(scale)
    assert problems == []
    assert note.startswith("It was not compared with the hub")


def test_verify_accepts_a_restored_store_and_still_finds_a_later_cut(chain, scale, tmp_path):
    sell(scale, BANANA, None)
    sync(scale)
    write_backup(scale, tmp_path / "old.zip")
    sell(scale, BANANA, None)
    sync(scale)
    restore_backup(tmp_path / "old.zip", tmp_path / "new")
    restored = chain.open(tmp_path / "new")
    assert audit_messages(restored) == ([], ["It was not compared with the hub, as this store is a copy."])
    restored.mark_original()
    sell(restored, APPLE, None)
    sync(restored)
    problems, (note,) = audit_messages(restored)
    assert problems == []
    assert note.startswith("The hub has 2 more")
    cut_ledger(restored, keep=2)
    problems, _notes = audit_messages(restored)
    assert problems[0].startswith("Entries 3 to 4 were removed")


def test_tampering_at_the_hub_is_named(chain, scale):
    office = chain.office()
    for _ in range(3):
        sell(scale, BANANA, None)
    sync(scale)
    with chain.connect() as owner:
        owner.execute("UPDATE hour_tallies SET total = 1")
        (miscounted,), _notes = audit_messages(office)
        assert "totals of" in miscounted
        owner.execute("ALTER TABLE ledger DISABLE TRIGGER append_only")
        owner.execute("UPDATE ledger SET total = 1 WHERE id = 3; DELETE FROM ledger WHERE id = 5")
    (altered, removed), _notes = audit_messages(office)
    assert altered.startswith("Entry 3 was altered")
    assert removed.startswith("The entry before 6")
