"""The set-up's steps, and those that need no device."""

from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING
from zoneinfo import available_timezones

from babel import Locale

from kiosk.i18n import language_name
from kiosk.messages import LANGUAGES
from kiosk.screens.application import ExitAction, exit_event_loop
from kiosk.screens.staff.common_pages import ChoicePage, ListItem, ListPage
from kiosk.screens.staff.editors import TextEditor
from kiosk.screens.staff.file_picker import SHEETS, choose_file
from kiosk.screens.staff.navigator import Action
from kiosk.screens.staff.price_import import open_import_preview
from kiosk.screens.staff.setup.barcode_step import BarcodeStep
from kiosk.screens.staff.setup.device_steps import CameraStep, PrinterStep, ScaleStep
from kiosk.screens.staff.setup.step import PATIENCE, Step
from kiosk.screens.widgets.buttons import ButtonStyle
from kiosk.settings.regions import REGIONS
from kiosk.staff.parsing import parse_name

if TYPE_CHECKING:
    from kiosk.screens.staff.screen import StaffScreen


class ShopStep(Step):
    def refresh(self) -> None:
        tr, store, words = self.localizer.tr, self.office.settings.store, Locale.parse(self.localizer.language)
        self.title, self.note = tr("Shop"), tr("The country sets the currency, the units and the language.")
        countries = [
            ListItem(
                words.territories[each.country_code],
                on_tap=partial(self.shell.work, partial(self.installer.set_country, each)),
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
            TextEditor, self.shell, tr("Name"), self.checked("store", "name", parse_name), self.save, store.name
        )
        self.show_list(
            [
                ListItem(
                    tr("Country"),
                    words.territories.get(store.locale[-2:], store.locale),
                    lambda: self.shell.open(ChoicePage(self.shell, tr("Country"), countries)),
                ),
                ListItem(tr("Name"), store.name, lambda: self.shell.open(name())),
                ListItem(tr("Currency"), store.currency, lambda: self.shell.open(currency())),
                self.choice(tr("Language"), "store", "language", languages),
                self.choice(tr("Second names are in"), "store", "second_language", {tr("None"): ""} | languages),
                zone,
            ]
        )
        self.set_actions(self.onwards())


class PriceListStep(Step):
    def refresh(self) -> None:
        shell, tr = self.shell, self.localizer.tr
        self.title, self.note = tr("Price list"), tr("Products can also be added one by one later.")
        tapped = partial(choose_file, shell, SHEETS, partial(open_import_preview, shell))
        self.show_list(
            [
                ListItem(tr("Import a price list"), "", tapped, icon="file"),
                ListItem(tr("Products"), str(len(self.office.snapshot.products))),
            ]
        )
        self.set_actions(self.onwards())


class WizardPage(ListPage):
    idle_timeout = PATIENCE

    def __init__(self, shell: "StaffScreen") -> None:
        super().__init__(shell)
        self._has_begun = bool(self.office.settings.scale.port)

    def refresh(self) -> None:
        tr, settings = self.localizer.tr, self.office.settings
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
                ListItem(title, state or tr("not set"), partial(self._go_to, at), icon=icon)
                for at, (title, state, icon) in enumerate(states)
            ]
        )
        if not self._has_begun:
            self.set_actions(Action(tr("Begin"), partial(self._go_to, 0), ButtonStyle.PRIMARY, "next"))
        else:
            self.set_actions(
                Action(
                    tr("Start selling") if self.shell.sets_up else tr("Done"),
                    self._finish,
                    ButtonStyle.PRIMARY,
                    "check",
                )
            )

    def _go_to(self, at: int) -> None:
        self._has_begun = True
        for step in (ShopStep, ScaleStep, PrinterStep, BarcodeStep, CameraStep, PriceListStep)[at : at + 1]:
            self.shell.open(step(self.shell, partial(self._go_to, at + 1)))

    def _finish(self) -> None:
        def finish(obstacles: list[str]) -> None:
            settings, tr = self.office.settings, self.localizer.tr
            if not (settings.scale.port and settings.printer.destinations):
                self.shell.tell(tr("The scale and the printer are needed. The rest can wait."), is_trouble=True)
            elif obstacles:
                self.shell.tell(obstacles[0], is_trouble=True)
            elif self.shell.sets_up:
                exit_event_loop(ExitAction.SELL)
            else:
                self.shell.go_back()

        self.shell.work(self.office.installer.obstacles, finish)
