"""Checks a ledger, and says what is wrong with it."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from kiosk.errors import Message, joined, say
from kiosk.office.backups import BackupDesk
from kiosk.reports.books import Books
from kiosk.storage.ledger.head import HEAD_FILE, read_head
from kiosk.storage.ledger.verification import Break, Problem, Verdict, verify
from kiosk.storage.store import Store

if TYPE_CHECKING:
    from kiosk.storage.hub.connection import Hub

HUB = "the hub"  # as a witness


@dataclass
class Audit(Verdict):
    notes: list[Message] = field(default_factory=list)  # what is no fault, but limits what the check shows


def audit(books: Books) -> Audit:
    """Check a ledger. A scale's is also held against the head noted beside it, its nightly backups and its hub."""
    if books.hub:
        books.hub.check_format()
        with books.hub.read() as connection:
            return Audit(**vars(verify(connection, None)))
    store = books.store
    head = read_head(store.folder)  # before the ledger, which may grow meanwhile
    witnesses = {HEAD_FILE: head} if head else {}
    backups = BackupDesk(store)
    survey = backups.survey(backups.folder)
    # One that has this store's signature and another ledger may be all that shows a change.
    signed = {file: m for file, m in survey.foreign.items() if m.instance in (store.origin.instance, "")}
    witnesses |= {str(file): manifest.head for file, manifest in (survey.own | signed).items()}
    with store.database.read() as connection:
        verdict = Audit(**vars(verify(connection, witnesses)))
    if others := [file for file in survey.conflicts if file not in signed]:
        verdict.notes.append(say("It was not compared with {file}, which another store wrote.", file=others[0]))
    if head is None:
        verdict.breaks.append(Break(Problem.NO_HEAD))
    if books.witness:
        _compare_with_hub(store, books.witness, verdict)
    elif store.is_copy and store.settings.hub.url:
        verdict.notes.append(say("It was not compared with the hub, as this store is a copy."))
    return verdict


def _compare_with_hub(store: Store, hub: "Hub", verdict: Audit) -> None:
    from kiosk.storage.hub.comparing import compare_ledgers
    from kiosk.storage.hub.connection import HubError

    try:
        hub.check_format()
        with hub.read() as connection:
            found = compare_ledgers(connection, store)
    except HubError as error:
        verdict.notes.append(
            say("It was not compared with the hub, so a cut tail may not show. {cause}", cause=str(error))
        )
        return
    breaks = []
    if found.first_altered:
        breaks.append(Break(Problem.ALTERED, found.first_altered, witness=HUB))
    if found.removed:
        breaks.append(Break(Problem.REMOVED, found.first_removed, found.first_removed + found.removed - 1, witness=HUB))
    verdict.breaks[:0] = [new for new in breaks if not any(known.covers(new) for known in verdict.breaks)]
    if found.only_at_hub:
        verdict.notes.append(
            say(
                "The hub has {count} more of this scale's entries, from before it was restored or joined.",
                count=found.only_at_hub,
            )
        )


def describe(found: Break) -> Message:
    entry, time = found.entry, (found.time or "")[:19]
    if found.problem is Problem.NO_HEAD:
        return say("{file} is missing or damaged, so a cut tail would not show.", file=HEAD_FILE)
    if found.problem is Problem.MISCOUNTED:
        return say("The totals of {day} are not those of its entries. `sales recount` mends them.", day=time)
    if found.problem is Problem.ALTERED:
        if found.witness:
            return say("Entry {entry} is not the one that {witness} noted.", entry=entry, witness=found.witness)
        about = joined(", ", [found.kind or "", time and f"{time} UTC", found.uuid or ""])
        return say("Entry {entry} was altered ({about}).", entry=entry, about=about)
    if found.last_entry is None:
        return say("The entry before {entry} ({uuid}) was removed or replaced.", entry=entry, uuid=found.uuid)
    removed = say("Entry {entry} was removed", entry=entry)
    if found.last_entry != entry:
        removed = say("Entries {entry} to {last} were removed", entry=entry, last=found.last_entry)
    if found.witness == HUB:
        return say("{removed} here after reaching the hub. An office still shows those sales.", removed=removed)
    if found.witness:
        return say("{removed} from the end, as {witness} shows.", removed=removed, witness=found.witness)
    return say("{removed}, before {time} UTC.", removed=removed, time=time)
