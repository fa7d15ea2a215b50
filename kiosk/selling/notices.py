"""The messages that the kiosk may show a shopper. Their words are looked up in the shopper's language."""

from enum import Enum, auto


class Notice(Enum):
    """A message for the shopper, mostly why there is no label. The names are stored in alerts."""

    # The scale
    SCALE_UNAVAILABLE = auto()
    WRONG_UNIT = auto()
    CLEAR_PLATTER = auto()
    WIPE_PLATTER = auto()
    BELOW_ZERO = auto()
    TARE_LEFT = auto()
    # The load
    NO_GOODS = auto()
    TOO_LIGHT = auto()
    TOO_HEAVY = auto()
    TARE_TOO_HIGH = auto()
    CONTAINER_TOO_HEAVY = auto()
    TARE_REMOVED = auto()
    NOT_SETTLED = auto()
    LOAD_CHANGED = auto()
    ALREADY_LABELLED = auto()
    # The price
    OFF_SALE = auto()
    PRICE_CHANGED = auto()
    NO_COUNT = auto()
    ONE_A_LABEL = auto()
    NO_BARCODE = auto()
    # The label
    PAPER_OUT = auto()
    HEAD_OPEN = auto()
    PRINTER_UNAVAILABLE = auto()
    NOT_RECORDED = auto()
    PRINT_FAILED = auto()
    PRINT_UNKNOWN = auto()
    VOIDED = auto()
    NOT_VOIDED = auto()
