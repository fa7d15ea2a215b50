"""Tell the original of a store from a copy, which must use neither the original's backup folder nor its hub.

`origin.state` notes where the store was last opened, as three facts: the machine's id, the folder's path and the inode
of the database. One of them changes when the folder is renamed, the machine is set up again, or a FAT disk is mounted
again. Copying the folder changes at least two. Device numbers are left out, because they can change at any boot.
A container shows the same store with another machine and path, so unchanged inodes of folder and database also suffice.
If a store is renamed and then copied back, each of the two has one changed fact. The one at the old path wins.

Cloning the whole disk changes none of the three. So the note also lists the built-in network cards that the store has
seen, and a store that finds only other cards is a copy. On a machine that shows no card, the three facts decide.

Being a copy is also flagged in the database's header, so it outlasts a lost `origin.state` and travels in a backup.
A store with neither note nor flag, such as one of release 0.4.0, is the original. So there can still be two originals;
the nightly backup and the hub notice that.
"""

import logging
import mmap
import os
import platform
import uuid
from contextlib import closing, suppress
from pathlib import Path
from urllib.parse import quote, unquote_to_bytes

import sqlalchemy as sa
from pydantic import BaseModel, Field

from kiosk.storage.database import Database, StorageError, has_content
from kiosk.storage.paths import StorePaths
from kiosk.storage.schema import changes, identity
from models.files import atomic_write

log = logging.getLogger(__name__)

MACHINE_ID = Path("/etc/machine-id")
NETWORK_INTERFACES = Path("/sys/class/net")
_PERMANENT_ADDRESS = "0"  # in `addr_assign_type`; other values mean a random address, or one that software has set
_LOCALLY_ADMINISTERED = 0x02  # a bit of an address's first byte
_HYPER_V_PREFIX = "00:15:5d:"  # its virtual machines, as in WSL, may get a new address at each start


class StoreLocation(BaseModel, frozen=True):
    """Where a store is, in facts that a move mostly keeps and a copy does not."""

    machine: str
    folder: str  # URL-encoded, as a path may hold bytes that are not text
    inode: int  # of the database
    folder_inode: int | None = None
    network_cards: frozenset[str] = frozenset()  # their permanent addresses

    @property
    def path(self) -> Path:
        return Path(os.fsdecode(unquote_to_bytes(self.folder)))

    def is_same_store(self, other: "StoreLocation") -> bool:
        """Return whether the hardware may be the same, and the inodes or two of the three facts are the same."""
        if self.network_cards and other.network_cards and self.network_cards.isdisjoint(other.network_cards):
            return False
        if self.inode == other.inode and self.folder_inode == other.folder_inode:
            return True
        matches = [self.machine == other.machine, self.folder == other.folder, self.inode == other.inode]
        return matches.count(True) >= 2


class Origin(BaseModel, frozen=True):
    """The content of `origin.state`."""

    location: StoreLocation
    scale: str
    instance: str = Field(default_factory=lambda: uuid.uuid4().hex)  # each copy has its own, and signs its backups
    is_copy: bool = False
    is_replacement: bool = False  # it took over from an original, and inherits that one's backups
    originals_backups: str = ""  # the setting backup.folder, as it was when the copy was made

    def as_replacement(self, scale: str) -> "Origin":
        """Return the note of this copy once it has taken over."""
        return Origin(location=self.location, scale=scale, instance=self.instance, is_replacement=True)


def refresh_origin(database: Database, scale: str, backup_folder: str) -> Origin:
    """Find out whether a store is a copy, and bring its note and its flag up to date."""
    folder = database.path.parent
    here = _locate(folder)
    noted = _read_origin(folder)
    with database.read() as connection:
        is_flagged = first_change_of_copy(connection) is not None

    has_been_copied = noted is not None and _has_been_copied(folder, noted)
    if noted and not has_been_copied and (noted.is_copy or not is_flagged):
        # The note still holds. A card that is missing now may only be switched off, or slow to start.
        cards = here.network_cards | noted.location.network_cards
        location = here.model_copy(update={"network_cards": cards})
        origin = noted.model_copy(update={"location": location, "scale": scale})
    elif has_been_copied or is_flagged:
        origin = Origin(location=here, scale=scale, is_copy=True, originals_backups=backup_folder)
    else:
        origin = Origin(location=here, scale=scale)

    try:
        if origin.is_copy and not is_flagged:
            flag_as_copy(database)
        if origin != noted:
            write_origin(folder, origin)
    except (OSError, StorageError) as error:  # a store on a full disk must open, and the next start finds the same
        log.debug("The store's origin was not saved: %s", error)
    return origin


def is_original_of(folder: Path, scale: str, store_id: str, scale_name: str) -> bool:
    """Return whether a folder holds the original of that scale's store. Its database may be missing or damaged."""
    if noted := _read_origin(folder):
        return noted.scale == scale and not noted.is_copy and not _has_been_copied(folder, noted)
    file = StorePaths(folder).database
    if not has_content(file):
        return False
    with suppress(StorageError), closing(Database(file)) as database, database.read() as connection:
        return connection.scalar(sa.select(identity.c.scale)) == scale and first_change_of_copy(connection) is None
    # SQLite cannot read the file. It keeps a row's texts end to end, and only the identity row has these three.
    with file.open("rb") as stream, mmap.mmap(stream.fileno(), 0, access=mmap.ACCESS_READ) as content:
        return content.find(f"{scale}{store_id}{scale_name}".encode()) >= 0


def _has_been_copied(folder: Path, noted: Origin) -> bool:
    """Return whether the note was written for another store, or another original now stands where this one stood."""
    if not noted.location.is_same_store(_locate(folder)):
        return True
    old_folder = noted.location.path
    successor = _read_origin(old_folder)
    if successor is None or old_folder.samefile(folder):
        return False
    is_original = not successor.is_copy and successor.location.is_same_store(_locate(old_folder))
    return is_original and successor.scale == noted.scale


# The note


def _read_origin(folder: Path) -> Origin | None:
    """Return the note in a store's folder, or None if it is missing or damaged."""
    with suppress(OSError, ValueError):
        return Origin.model_validate_json(StorePaths(folder).origin_state.read_bytes())
    return None


def write_origin(folder: Path, origin: Origin) -> None:
    with atomic_write(StorePaths(folder).origin_state) as temp:
        temp.write_text(origin.model_dump_json(indent=2), "utf-8")


def mark_folder_as_copy(folder: Path) -> None:
    """Make a store open as a copy from now on, without opening its database, which may be damaged."""
    nowhere = StoreLocation(machine="", folder="", inode=0)
    write_origin(folder, Origin(location=nowhere, scale=""))


# The flag. It is SQLite's `user_version`, which migrations must leave alone.


def first_change_of_copy(connection: sa.Connection) -> int | None:
    """Return the id from which the logged changes are a copy's own, or None in an original."""
    return connection.exec_driver_sql("PRAGMA user_version").scalar_one() or None


def flag_as_copy(database: Database) -> None:
    """Flag a database as a copy's, whose own changes begin after those that it holds now."""
    with database.write() as connection:
        if first_change_of_copy(connection) is None:
            last_change = connection.scalar(sa.select(sa.func.max(changes.c.id))) or 0
            connection.exec_driver_sql(f"PRAGMA user_version={last_change + 1}")


def clear_copy_flag(connection: sa.Connection) -> None:
    connection.exec_driver_sql("PRAGMA user_version=0")


# The facts


def _locate(folder: Path) -> StoreLocation:
    machine_id = MACHINE_ID.read_text().strip() if MACHINE_ID.is_file() else ""
    database = StorePaths(folder).database
    return StoreLocation(
        machine=machine_id or platform.node(),
        folder=quote(os.fsencode(folder.resolve())),
        inode=database.stat().st_ino if database.exists() else 0,
        folder_inode=folder.stat().st_ino,
        network_cards=_read_network_cards(),
    )


def _read_network_cards() -> frozenset[str]:
    """Return the permanent addresses of this machine's built-in network cards. Linux shows them to every user."""
    addresses = set()
    for interface in NETWORK_INTERFACES.glob("*"):
        with suppress(OSError, ValueError):  # it has gone meanwhile, or has no address
            address = (interface / "address").read_text().strip()
            if _is_built_in(interface) and _is_permanent(interface, address):
                addresses.add(address)
    return frozenset(addresses)


def _is_built_in(interface: Path) -> bool:
    """Return whether a network interface is neither virtual, nor on USB, nor in a dock."""
    link = interface / "device"
    if not link.exists():
        return False
    device = link.resolve()
    for ancestor in (device, *device.parents):
        if (ancestor / "subsystem").resolve().name == "usb":
            return False
        removable = ancestor / "removable"
        if removable.is_file() and removable.read_text().strip() == "removable":
            return False
    return True


def _is_permanent(interface: Path, address: str) -> bool:
    """Return whether an address is the maker's. Some boards make up a local one at each boot, and call it permanent."""
    octets = bytes.fromhex(address.replace(":", ""))
    if not any(octets) or octets[0] & _LOCALLY_ADMINISTERED or address.startswith(_HYPER_V_PREFIX):
        return False
    return (interface / "addr_assign_type").read_text().strip() == _PERMANENT_ADDRESS
