"""The set-up's steps, and those that need no device."""

from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING
from zoneinfo import available_timezones

from babel import Locale

from kiosk.office.entries import read_name
from kiosk.regions import REGIONS
from kiosk.screens.application import Ending, end
from kiosk.screens.kit.buttons import Look
from kiosk.screens.setup.barcode import BarcodeStep
from kiosk.screens.setup.camera import CameraStep
from kiosk.screens.setup.devices import PrinterStep, ScaleStep
from kiosk.screens.setup.step import PATIENCE, Step
from kiosk.screens.staff.editor import TextEditor
from kiosk.screens.staff.files import SHEETS, choose_file
from kiosk.screens.staff.page import Action, Chooser, Entry, ListPage
from kiosk.screens.staff.price_import import preview_import
from kiosk.wording import LANGUAGES, language_name

if TYPE_CHECKING:
    from kiosk.screens.staff.screen import StaffScreen


class ShopStep(Step):
    def refresh(self) -> None:
        tr, store, words = self.wording.tr, self.office.settings.store, Locale.parse(self.wording.language)
        self.title, self.note = tr("Shop"), tr("The country sets the currency, the units and the language.")
        countries = [
            Entry(
                words.territories[each.country_code],
                tapped=partial(self.shell.work, partial(self.installer.set_country, each)),
            )
            for each in REGIONS.values()
        ]
        languages = {language_name(each): each for each in LANGUAGES}
        likely = [store.time_zone.key, *(each.time_zone for each in REGIONS.values() if each.locale == store.locale)]
        continents = {each.split("/")[0] for each in likely} - {"Etc"}
        zones = {each: each for each in sorted(available_timezones()) if each.split("/")[0] in continents}
        zone = self.choice(tr("Time zone"), "store", "time_zone", zones)
        if store.time_zone.key.endswith("UTC"):  # as a PC comes that nobody has set
            zone = replace(zone, remark=tr("Choose the shop's: days and markdowns follow it."), is_warning=True)
        currency = partial(
            TextEditor, self.shell, tr("Currency"), self.checked("store", "currency"), self.save, "", tr("Such as EUR")
        )
        name = partial(
            TextEditor, self.shell, tr("Name"), self.checked("store", "name", read_name), self.save, store.name
        )
        self.show_list(
            [
                Entry(
                    tr("Country"),
                    words.territories.get(store.locale[-2:], store.locale),
                    lambda: self.shell.open(Chooser(self.shell, tr("Country"), countries)),
                ),
                Entry(tr("Name"), store.name, lambda: self.shell.open(name())),
                Entry(tr("Currency"), store.currency, lambda: self.shell.open(currency())),
                self.choice(tr("Language"), "store", "language", languages),
                self.choice(tr("Second names are in"), "store", "second_language", {tr("None"): ""} | languages),
                zone,
            ]
        )
        self.offer(self.onwards())


class PriceListStep(Step):
    def refresh(self) -> None:
        shell, tr = self.shell, self.wording.tr
        self.title, self.note = tr("Price list"), tr("Products can also be added one by one later.")
        tapped = partial(choose_file, shell, SHEETS, partial(preview_import, shell))
        self.show_list(
            [
                Entry(tr("Import a price list"), "", tapped, icon="file"),
                Entry(tr("Products"), str(len(self.office.snapshot.products))),
            ]
        )
        self.offer(self.onwards())


class WizardPage(ListPage):
    patience = PATIENCE

    def __init__(self, shell: "StaffScreen") -> None:
        super().__init__(shell)
        self._has_begun = bool(self.office.settings.scale.port)

    def refresh(self) -> None:
        tr, settings = self.wording.tr, self.office.settings
        self.title, self.note = tr("Set-up"), tr("The scale and the printer are needed. The rest can wait.")
        scale, printer = settings.scale, settings.printer
        states = (
            (tr("Shop"), f"{settings.store.name}, {settings.store.currency}", "tag"),
            (tr("Scale"), scale.port and scale.protocol, "scale"),
            (tr("Printer"), printer.language if printer.destinations else "", "label"),
            (tr("Barcode"), settings.rules.barcodes.weighed[0].text, "keypad"),
            (tr("Camera"), tr("set") if settings.camera.source else "", "camera"),
            (tr("Price list"), str(len(self.office.snapshot.products) or ""), "file"),
        )
        self.show_list(
            [
                Entry(title, state or tr("not set"), partial(self._go_to, at), icon=icon)
                for at, (title, state, icon) in enumerate(states)
            ]
        )
        if not self._has_begun:
            self.offer(Action(tr("Begin"), partial(self._go_to, 0), Look.MAIN, "next"))
        else:
            self.offer(
                Action(tr("Start selling") if self.shell.sets_up else tr("Done"), self._finish, Look.MAIN, "check")
            )

    def _go_to(self, at: int) -> None:
        self._has_begun = True
        for step in (ShopStep, ScaleStep, PrinterStep, BarcodeStep, CameraStep, PriceListStep)[at : at + 1]:
            self.shell.open(step(self.shell, partial(self._go_to, at + 1)))

    def _finish(self) -> None:
        def finish(obstacles: list[str]) -> None:
            settings, tr = self.office.settings, self.wording.tr
            if not (settings.scale.port and settings.printer.destinations):
                self.shell.tell(tr("The scale and the printer are needed. The rest can wait."), is_trouble=True)
            elif obstacles:
                self.shell.tell(obstacles[0], is_trouble=True)
            elif self.shell.sets_up:
                end(Ending.SELL)
            else:
                self.shell.go_back()

        self.shell.work(self.office.installer.obstacles, finish)
