"""Which role may do what on the staff screens. `StaffSession.authorize` applies this table."""

from enum import Enum, auto

from kiosk.storage.pins import Role


class Permission(Enum):
    """One kind of action on the staff screens. Nobody has it until it is listed in `ALLOWED_ROLES`."""

    VIEW_CATALOG = auto()
    VIEW_CHANGE_LOG = auto()
    BROWSE_FILES = auto()
    EDIT_PRODUCTS = auto()
    EDIT_MARKDOWNS = auto()
    MANAGE_PRICE_LISTS = auto()
    MANAGE_PHOTOS = auto()
    PRE_PACK = auto()
    TRAIN = auto()
    RESOLVE_ALERTS = auto()
    SET_TIME = auto()

    VIEW_SALES = auto()
    MANAGE_SCALES = auto()
    MANAGE_BACKUPS = auto()
    MANAGE_PEOPLE = auto()
    USE_REFUSED_MODEL = auto()
    SET_UP = auto()
    QUIT = auto()


_EVERY_ROLE = frozenset({Role.STAFF, Role.MANAGER})
_MANAGERS = frozenset({Role.MANAGER})

ALLOWED_ROLES = {
    Permission.VIEW_CATALOG: _EVERY_ROLE,
    Permission.VIEW_CHANGE_LOG: _EVERY_ROLE,
    Permission.BROWSE_FILES: _EVERY_ROLE,
    Permission.EDIT_PRODUCTS: _EVERY_ROLE,
    Permission.EDIT_MARKDOWNS: _EVERY_ROLE,
    Permission.MANAGE_PRICE_LISTS: _EVERY_ROLE,
    Permission.MANAGE_PHOTOS: _EVERY_ROLE,
    Permission.PRE_PACK: _EVERY_ROLE,
    Permission.TRAIN: _EVERY_ROLE,
    Permission.RESOLVE_ALERTS: _EVERY_ROLE,
    Permission.SET_TIME: _EVERY_ROLE,
    Permission.VIEW_SALES: _MANAGERS,
    Permission.MANAGE_SCALES: _MANAGERS,
    Permission.MANAGE_BACKUPS: _MANAGERS,
    Permission.MANAGE_PEOPLE: _MANAGERS,
    Permission.USE_REFUSED_MODEL: _MANAGERS,
    Permission.SET_UP: _MANAGERS,
    Permission.QUIT: _MANAGERS,
}
