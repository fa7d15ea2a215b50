"""The wizard's overview, and its steps for the shop, the barcode and the price list."""

from collections.abc import Callable
from dataclasses import replace
from enum import StrEnum
from functools import partial
from zoneinfo import available_timezones

from babel import Locale

from kiosk.catalog import cells
from kiosk.catalog.lists import sheets
from kiosk.i18n import language_name
from kiosk.messages import LANGUAGES
from kiosk.screens.application import ExitAction, exit_event_loop
from kiosk.screens.staff.common_pages import ListItem, ListPage, QuestionPage
from kiosk.screens.staff.editors import DIGIT_KEYS, NumberEditor, TextEditor
from kiosk.screens.staff.file_picker import choose_file
from kiosk.screens.staff.navigator import Action, Navigator
from kiosk.screens.staff.price_import import open_import_preview
from kiosk.screens.staff.setup.device_steps import CameraStep, PrinterStep, ScaleStep
from kiosk.screens.staff.setup.step import SETUP_IDLE_TIMEOUT, WizardStep
from kiosk.screens.widgets.buttons import ButtonStyle
from kiosk.selling.barcodes import BarcodePattern, find_patterns, validate_barcode
from kiosk.selling.units import DISPLAY_DECIMALS
from kiosk.settings.regions import REGIONS
from kiosk.setup import installer
from kiosk.staff.parsing import parse_amount, parse_name
from kiosk.staff.permissions import Permission


class WizardPage(ListPage):
    """Lists the steps with what each has set. A tap opens a step, which then leads on to the next.

    With `starts_selling`, the program was started for the set-up, and turns into the kiosk when that is done.
    """

    idle_timeout = SETUP_IDLE_TIMEOUT

    def __init__(self, navigator: Navigator, starts_selling: bool) -> None:
        super().__init__(navigator)
        self._starts_selling = starts_selling
        self._has_begun = bool(self.session.settings.scale.port)
        self._steps = (ShopStep, ScaleStep, PrinterStep, BarcodeStep, CameraStep, PriceListStep)

    def refresh(self) -> None:
        tr = self.localizer.tr
        self.title = tr("Set-up")
        self.note = tr("The scale and the printer are needed. The rest can wait.")
        settings = self.session.settings
        product_count = len(self.session.snapshot.products)
        rows = (  # in the order of the steps
            (tr("Shop"), f"{settings.store.name}, {settings.store.currency}", "tag"),
            (tr("Scale"), settings.scale.protocol if settings.scale.port else "", "scale"),
            (tr("Printer"), settings.printer.language if settings.printer.destinations else "", "label"),
            (tr("Barcode"), settings.rules.barcodes.weighed[0].text, "keypad"),
            (tr("Camera"), tr("set") if settings.camera.source else "", "camera"),
            (tr("Price list"), str(product_count) if product_count else "", "file"),
        )
        self.show_list(
            [
                ListItem(title, state or tr("not set"), on_tap=partial(self._open_step, index), icon=icon)
                for index, (title, state, icon) in enumerate(rows)
            ]
        )
        if self._has_begun:
            caption = tr("Start selling") if self._starts_selling else tr("Done")
            self.set_actions(Action(caption, self._find_blockers, ButtonStyle.PRIMARY, icon="check"))
        else:
            self.set_actions(Action(tr("Begin"), partial(self._open_step, 0), ButtonStyle.PRIMARY, icon="next"))

    def _open_step(self, index: int) -> None:
        """Open a step. After the last one, this page shows again."""
        self._has_begun = True
        if index < len(self._steps):
            self.navigator.open(self._steps[index](self.navigator, on_next=partial(self._open_step, index + 1)))

    def _find_blockers(self) -> None:
        self.navigator.run(Permission.SET_UP, partial(installer.find_blockers, self.session.store), self._finish)

    def _finish(self, blockers: list[str]) -> None:
        settings = self.session.settings
        if not (settings.scale.port and settings.printer.destinations):
            self.navigator.show_error(self.localizer.tr("The scale and the printer are needed. The rest can wait."))
        elif blockers:
            self.navigator.show_error(blockers[0])
        elif self._starts_selling:
            exit_event_loop(ExitAction.SELL)
        else:
            self.navigator.close_page()


class ShopStep(WizardStep):
    """Sets the shop's country, name, currency, languages and time zone."""

    def refresh(self) -> None:
        tr = self.localizer.tr
        self.title = tr("Shop")
        self.note = tr("The country sets the currency, the units and the language.")
        shop = self.session.settings.store
        country_code = shop.locale.split("_")[-1]
        languages = {language_name(language): language for language in LANGUAGES}
        second_languages = {tr("None"): ""} | languages
        self.show_list(
            [
                ListItem(tr("Country"), self._country_name(country_code) or shop.locale, on_tap=self._choose_country),
                ListItem(tr("Name"), shop.name, on_tap=self._ask_name),
                ListItem(tr("Currency"), shop.currency, on_tap=self._ask_currency),
                self.choice_item(tr("Language"), "store", "language", languages),
                self.choice_item(tr("Language of second names"), "store", "second_language", second_languages),
                self._time_zone_item(),
            ]
        )
        self.set_actions(self.next_action())

    def _country_name(self, code: str) -> str:
        return str(Locale.parse(self.localizer.language).territories.get(code, ""))

    def _choose_country(self) -> None:
        options = []
        for code, region in REGIONS.items():
            job = partial(installer.apply_region, self.store, region)
            options.append(ListItem(self._country_name(code), on_tap=partial(self.run, job)))
        self.open_choice(self.localizer.tr("Country"), options)

    def _ask_name(self) -> None:
        parse = self.setting_parser("store", "name", parse_name)
        name = self.session.settings.store.name
        self.navigator.open(TextEditor(self.navigator, self.localizer.tr("Name"), parse, self.save, text=name))

    def _ask_currency(self) -> None:
        tr = self.localizer.tr
        parse = self.setting_parser("store", "currency")
        self.navigator.open(TextEditor(self.navigator, tr("Currency"), parse, self.save, note=tr("Such as EUR")))

    def _time_zone_item(self) -> ListItem:
        """Return the time zone's row. It offers the zones in the areas of the present zone and of the country."""
        tr = self.localizer.tr
        shop = self.session.settings.store
        likely = [shop.time_zone.key]
        likely += [region.time_zone for region in REGIONS.values() if region.locale == shop.locale]
        areas = {installer.time_zone_area(zone) for zone in likely} - {"Etc"}
        zones = {zone: zone for zone in sorted(available_timezones()) if installer.time_zone_area(zone) in areas}
        item = self.choice_item(tr("Time zone"), "store", "time_zone", zones)
        if shop.time_zone.key.endswith("UTC"):  # as on a PC that nobody has set
            remark = tr("Choose the shop's time zone. Days and markdowns follow it.")
            return replace(item, remark=remark, is_warning=True)
        return item


class BarcodeSetting(StrEnum):
    """The three settings in [label] that hold a barcode pattern."""

    WEIGHED = "barcode"
    PIECES = "piece_barcode"
    MARKED_DOWN = "markdown_barcode"


class BarcodeStep(WizardStep):
    """Works out the till's barcode pattern from a label that the till accepts.

    Staff type that label's digits, its item number and its amount. A test label is then printed in each pattern that
    fits them, until the till reads one correctly.
    """

    def __init__(self, navigator: Navigator, on_next: Callable[[], None]) -> None:
        super().__init__(navigator, on_next)
        # The answers so far.
        self._setting = BarcodeSetting.WEIGHED
        self._digits = ""
        self._item = ""

    def refresh(self) -> None:
        tr = self.localizer.tr
        self.title = tr("Barcode")
        self.note = tr("Take a scale label that the till accepts, and tap a row.")
        barcodes = self.session.settings.rules.barcodes
        pieces = tr("not set") if barcodes.pieces[0].has_field("W") else barcodes.pieces[0].text
        marked_down = barcodes.marked_down[0].text if barcodes.marked_down else ""
        rows = (
            (tr("Weighed goods"), barcodes.weighed[0].text, BarcodeSetting.WEIGHED),
            (tr("Goods by the piece"), pieces, BarcodeSetting.PIECES),
            (tr("Marked-down goods, if the others carry no price"), marked_down, BarcodeSetting.MARKED_DOWN),
        )
        self.show_list(
            [ListItem(title, text, on_tap=partial(self._ask_digits, setting)) for title, text, setting in rows]
        )
        self.set_actions(self.next_action())

    def _ask_digits(self, setting: BarcodeSetting) -> None:
        def parse(typed: str) -> str:
            return validate_barcode(cells.parse_code(typed))

        self._setting = setting
        title = self.localizer.tr("The digits under its bars")
        self.navigator.open(NumberEditor(self.navigator, title, parse, self._ask_item, layout=DIGIT_KEYS))

    def _ask_item(self, digits: str) -> None:
        self._digits = digits
        title = self.localizer.tr("Its item number at the till")
        self.navigator.open(NumberEditor(self.navigator, title, cells.parse_code, self._ask_field, layout=DIGIT_KEYS))

    def _ask_field(self, item: str) -> None:
        """Ask whether the barcode holds a price, a weight or a count."""

        def option(title: str, letter: str, decimals: int) -> ListItem:
            return ListItem(title, on_tap=partial(self._ask_amount, title, letter, decimals))

        self._item = item
        tr = self.localizer.tr
        rules = self.session.settings.rules
        options = [option(tr("Its total price"), "P", rules.currency_decimals)]
        if self._setting is BarcodeSetting.WEIGHED:
            options.append(option(tr("Its weight, in {unit}", unit=rules.unit), "W", DISPLAY_DECIMALS[rules.unit]))
        elif self._setting is BarcodeSetting.PIECES:
            options.append(option(tr("Its count"), "N", decimals=0))
        self.open_choice(self._digits, options, note=tr("What do its last digits hold?"))

    def _ask_amount(self, title: str, letter: str, decimals: int) -> None:
        def parse(typed: str) -> list[BarcodePattern]:
            patterns = find_patterns(self._digits, self._item, letter, parse_amount(typed), decimals)
            # An 18-digit barcode has a second field: a weight for weighed goods, and otherwise a count.
            unwanted = "N" if self._setting is BarcodeSetting.WEIGHED else "W"
            suitable = [pattern for pattern in patterns if not pattern.has_field(unwanted)]
            return suitable or patterns

        self.navigator.open(NumberEditor(self.navigator, title, parse, self._test_next, note=self._digits))

    def _test_next(self, patterns: list[BarcodePattern]) -> None:
        """Print a test label in the first of the patterns that are left."""
        if not patterns:
            self.navigator.show_error(self.localizer.tr("No other layout fits. Try a label of another item."))
            return
        pattern, *remaining = patterns
        for_pieces = self._setting is BarcodeSetting.PIECES
        job = partial(installer.print_barcode_test, self.store, pattern, self._item, for_pieces)
        self.run(job, partial(self._confirm_scan, pattern, remaining))

    def _confirm_scan(self, pattern: BarcodePattern, remaining: list[BarcodePattern], expected: str) -> None:
        tr = self.localizer.tr
        lines = [
            tr("Scan the test label at the till."),
            self.localizer.translate(expected),
            tr("Is that what it shows?"),
        ]
        no = Action(tr("No"), partial(self._test_next, remaining))
        yes = Action(tr("Yes"), partial(self.save, {"label": {self._setting.value: pattern.text}}), ButtonStyle.PRIMARY)
        page = QuestionPage(self.navigator, pattern.text, "\n".join(lines), no, yes)
        page.idle_timeout = SETUP_IDLE_TIMEOUT
        self.navigator.open(page)


class PriceListStep(WizardStep):
    """Imports the first price list."""

    def refresh(self) -> None:
        tr = self.localizer.tr
        self.title = tr("Price list")
        self.note = tr("Products can also be added one by one later.")
        self.show_list(
            [
                ListItem(tr("Import a price list"), on_tap=self._choose_file, icon="file"),
                ListItem(tr("Products"), str(len(self.session.snapshot.products))),
            ]
        )
        self.set_actions(self.next_action())

    def _choose_file(self) -> None:
        choose_file(self.navigator, sheets.SUFFIXES, partial(open_import_preview, self.navigator))
