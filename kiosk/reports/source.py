"""Moved to figures.py."""

from typing import Any

from kiosk.reports import figures
from kiosk.reports.figures import ScaleInfo as ScaleInfo
from kiosk.reports.figures import scale_info as scale_info


class SalesSource(figures.SalesSource):  # TODO: goes when its users call kiosk.hub.sales_source.sales_source
    def __init__(self, store: Any, hub: Any = None) -> None:
        super().__init__(store)
        self.any_hub = hub
        self.hub = hub if store.settings.hub.office else None
        if self.hub:
            from kiosk.hub.sales_source import HubSalesSource

            self.database = hub
            self.is_chain_wide = True
            self.read_scales = HubSalesSource(store, hub).read_scales  # type: ignore[method-assign]
