"""The pages that start and follow a training, list the model versions, and show a version's report."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

from PySide6.QtCore import QRect
from PySide6.QtGui import QImage

from kiosk.reports.training.findings import Findings, Pair, findings_of
from kiosk.retraining import status, versions
from kiosk.retraining.elsewhere import export_photos
from kiosk.retraining.versions import Listed, Standing
from kiosk.screens.kit import theme
from kiosk.screens.kit.boxes import across, centred, down, place
from kiosk.screens.kit.buttons import Look
from kiosk.screens.kit.widgets import Picture, Text
from kiosk.screens.staff.files import choose_folder
from kiosk.screens.staff.navigator import Action, Navigator, StaffPage
from kiosk.screens.staff.page import Entry, ListPage, confirm
from kiosk.staff.permissions import Permission
from kiosk.staff.session import StaffSession
from kiosk.staff.training import TrainingOverview, can_go_live, permission_to_use
from kiosk.wording import Wording
from models.record import Record


def open_training(navigator: Navigator) -> None:
    def show(overview: TrainingOverview) -> None:
        navigator.open(TrainingPage(navigator, overview))

    navigator.run(Permission.TRAIN, navigator.session.training.overview, show)


def _version_title(wording: Wording, version: Listed) -> str:
    if version.record:
        return wording.tr("Training of {time}", time=wording.moment(version.record.time))
    if version.standing is Standing.PRETRAINED:
        return wording.tr("The original model")
    return version.name


def _may_use(session: StaffSession, version: Listed) -> bool:
    return can_go_live(version) and session.is_allowed(permission_to_use(version))


def _confirm_use(navigator: Navigator, version: Listed, on_done: Callable[[], object] = lambda: None) -> None:
    """Ask whether to put a version live, and do so."""
    store = navigator.session.store
    author = navigator.session.author
    tr = navigator.wording.tr

    def use() -> None:
        versions.use_version(store, versions.find_version(store, version.name), author, navigator.track_progress)

    def on_yes() -> None:
        navigator.run(permission_to_use(version), use, lambda _result: on_done())

    title = _version_title(navigator.wording, version)
    if version.standing is Standing.REFUSED:
        confirm(navigator, title, tr("This model failed its checks. Use it anyway?"), on_yes, style=Look.ALARM)
    else:
        confirm(navigator, title, tr("Use this model from now on?"), on_yes, style=Look.MAIN)


class TrainingPage(ListPage):
    """Shows how far a training is, above the list of model versions."""

    def __init__(self, navigator: Navigator, overview: TrainingOverview) -> None:
        super().__init__(navigator, row_height=90)
        self.overview = overview
        self.status = Text(self, 30, bold=True, fill=theme.CARD)

    def refresh(self) -> None:
        navigator = self.navigator
        tr = self.wording.tr
        overview = self.overview
        live = next(version for version in overview.versions if version.is_live)
        self.title = tr("Training")
        self.note = tr("In use: {model}", model=_version_title(self.wording, live))
        message = self.wording.said(overview.message)
        if overview.is_running:
            lines = [message or tr("One moment…"), tr("The scale keeps selling. You can log out.")]
            self.status.set("\n".join(lines), theme.GREEN)
            main = Action(tr("Stop training"), self._stop, Look.DANGER)
        elif overview.can_train:
            about = tr("Training learns from all of this shop's photos. Its model is used only if it is no worse.")
            self.status.set(message or about, theme.RED if message else theme.INK)
            caption = tr("Resume training") if overview.is_unfinished else tr("Start training")
            main = Action(caption, self._start, Look.MAIN)
        else:
            advice = tr("This scale cannot train. Take its photos to another PC, and import the model.")
            self.status.set(advice, theme.INK)
            main = Action(tr("Export the photos"), partial(choose_folder, navigator, self._export_photos), Look.MAIN)
        import_model = partial(choose_folder, navigator, self._import_model)
        self.offer(Action(tr("Import a model"), import_model, icon="folder"), main)
        self.show_list(overview.versions, self._version_item)

    def lay_out(self, box: QRect) -> None:
        top, rows = down(box, self.px(150), 1.0, gap=self.px(10))
        self.status.setGeometry(top)
        super().lay_out(rows)

    def poll(self) -> bool:
        old_overview = self.overview
        self.overview = self.session.training.overview()
        return self.overview != old_overview

    def _version_item(self, version: Listed) -> Entry:
        tr = self.wording.tr
        title = _version_title(self.wording, version)
        status_names = {Standing.REFUSED: tr("Refused"), Standing.DAMAGED: tr("Damaged")}
        value = tr("In use") if version.is_live else status_names.get(version.standing, "")
        record = version.record
        if record is None:
            use = partial(_confirm_use, self.navigator, version) if _may_use(self.session, version) else None
            return Entry(title, value, tapped=use, is_warning=version.standing is Standing.DAMAGED)
        accuracy = tr(
            "First suggestion right: {new} (was {old})",
            new=f"{record.verdict.trained.top1:.1%}",
            old=f"{record.verdict.live.top1:.1%}",
        )
        return Entry(title, value, tapped=partial(self._open_report, version, record), remark=accuracy)

    def _open_report(self, version: Listed, record: Record) -> None:
        def show(findings: Findings) -> None:
            self.navigator.open(ReportPage(self.navigator, version, findings))

        self.navigator.run(Permission.TRAIN, partial(findings_of, self.session.store, record), show)

    def _start(self) -> None:
        author = self.session.author

        def start() -> None:
            self.session.training.start(author)
            self.poll()

        self.navigator.run(Permission.TRAIN, start)

    def _stop(self) -> None:
        def report(_result: object) -> None:
            self.navigator.show_message(self.wording.tr("It will stop in a moment."))

        self.navigator.run(Permission.TRAIN, partial(status.ask_to_stop, self.session.store), report)

    def _export_photos(self, parent_folder: Path) -> None:
        navigator = self.navigator

        def report(folder: Path) -> None:
            navigator.show_message(self.wording.tr("Saved as {file}. Its README says what to do next.", file=folder))

        export = partial(export_photos, self.session.store, parent_folder, navigator.track_progress)
        navigator.run(Permission.TRAIN, export, report)

    def _import_model(self, folder: Path) -> None:
        navigator = self.navigator
        author = self.session.author

        def import_model() -> str:
            _version, message = versions.import_version(self.session.store, folder, author, navigator.track_progress)
            self.poll()
            return message

        navigator.run(Permission.TRAIN, import_model, navigator.show_message)


class ReportPage(ListPage):
    """Shows a training's report, for a scale that has no browser."""

    def __init__(self, navigator: Navigator, version: Listed, findings: Findings) -> None:
        super().__init__(navigator, row_width=440)
        self.verdict = Text(self, 28, fill=theme.CARD)
        self._version = version
        self._findings = findings

    def refresh(self) -> None:
        navigator = self.navigator
        wording = self.wording
        tr = wording.tr
        findings = self._findings
        self.title = _version_title(wording, self._version)
        self.note = self._version.name
        self.verdict.set("\n".join(wording.said(line) for line in findings.verdict))
        advice = [Entry(name, remark=wording.said(text)) for name, text in findings.advice]
        confused = [self._pair_item(pair) for pair in findings.pairs]
        self.show_list(
            [
                self._section_item(tr("What to photograph next"), advice, "camera"),
                self._section_item(tr("Most confused"), confused, "warning"),
                self._section_item(tr("By product"), self._product_items(), "grid"),
                Entry(tr("By iteration"), tapped=self._open_chart, icon="sliders"),
            ]
        )
        use = partial(_confirm_use, navigator, self._version, navigator.close_page)
        self.offer(
            Action(tr("Save the report"), partial(self._save_to_folder, self._write_report)),
            Action(tr("Save the model"), partial(self._save_to_folder, self._write_model)),
            Action(tr("Use it"), use, enabled=_may_use(self.session, self._version)),
        )

    def lay_out(self, box: QRect) -> None:
        verdict, rows = down(box, 1.0, 1.0, gap=self.px(10))
        self.verdict.setGeometry(verdict)
        super().lay_out(rows)

    def _section_item(self, title: str, items: list[Entry], icon: str) -> Entry:
        def open_section() -> None:
            self.navigator.open(ReportSectionPage(self.navigator, title, items))

        return Entry(title, str(len(items)), tapped=open_section, icon=icon)

    def _product_items(self) -> list[Entry]:
        tr = self.wording.tr
        items = []
        for name, product in self._findings.products:
            if score := product.score:
                remark = tr(
                    "Precision {precision}, recall {recall}, on {count} photos",
                    precision=f"{score.precision:.0%}",
                    recall=f"{score.recall:.0%}",
                    count=score.held_out,
                )
            else:
                remark = tr("Not scored")
            items.append(Entry(name, remark=remark))
        return items

    def _pair_item(self, pair: Pair) -> Entry:
        def open_pair() -> None:
            self.navigator.open(ConfusedPairPage(self.navigator, pair))

        return Entry(
            " ".join([pair.name, self.wording.tr("taken for"), pair.taken_for]),
            value=f"× {pair.times}",
            tapped=open_pair if pair.photos else None,
            picture=pair.photos[0] if pair.photos else None,
        )

    def _open_chart(self) -> None:
        def draw() -> QImage:
            from kiosk.reports.training.chart import curves  # slow to import

            return QImage.fromData(curves(self.wording, self._findings.record))

        self.navigator.run(Permission.TRAIN, draw, lambda chart: self.navigator.open(CurvesPage(self.navigator, chart)))

    def _save_to_folder(self, write: Callable[[Path], Path]) -> None:
        """Let staff choose a folder, call `write` with it, and say what was written."""
        navigator = self.navigator

        def report(file: Path) -> None:
            navigator.show_message(self.wording.tr("Saved as {file}", file=file))

        choose_folder(navigator, lambda folder: navigator.run(Permission.TRAIN, partial(write, folder), report))

    def _write_report(self, folder: Path) -> Path:
        from kiosk.reports.training.page import write_report  # slow to import

        file = folder / f"{self._version.name}.html"
        write_report(self.session.store, self._version.name, self._findings.record, file)
        return file

    def _write_model(self, folder: Path) -> Path:
        return versions.export_version(versions.find_version(self.session.store, self._version.name), folder)


class ReportSectionPage(ListPage):
    """Lists one section of a report."""

    def __init__(self, navigator: Navigator, title: str, items: Sequence[Entry]) -> None:
        super().__init__(navigator, row_height=84)
        self.title = title
        self._items = items

    def refresh(self) -> None:
        self.show_list(self._items, empty=self.wording.tr("There is nothing to report."))


class CurvesPage(StaffPage):
    """Shows a training's loss and accuracy by iteration."""

    def __init__(self, navigator: Navigator, chart: QImage) -> None:
        super().__init__(navigator)
        self.chart = Picture(self, chart)

    def refresh(self) -> None:
        self.title = self.wording.tr("By iteration")

    def lay_out(self, box: QRect) -> None:
        self.chart.setGeometry(box)


class ConfusedPairPage(StaffPage):
    """Shows photos of a product, above photos of the one that it was taken for."""

    def __init__(self, navigator: Navigator, pair: Pair) -> None:
        super().__init__(navigator)
        self._pair = pair
        self._caption = Text(self, 28, bold=True)
        self._other_caption = Text(self, 28, bold=True)
        self._photos = [Picture(self, file) for file in pair.photos]
        self._other_photos = [Picture(self, file) for file in pair.other_photos]

    def refresh(self) -> None:
        tr = self.wording.tr
        self.title = tr("Most confused")
        self._caption.set(self._pair.name)
        self._other_caption.set(tr("taken for") + " " + self._pair.taken_for)

    def lay_out(self, box: QRect) -> None:
        upper, lower = down(box, 1.0, 1.0, gap=self.px(10))
        self._lay_out_half(upper, self._caption, self._photos)
        self._lay_out_half(lower, self._other_caption, self._other_photos)

    def _lay_out_half(self, box: QRect, caption: Text, photos: list[Picture]) -> None:
        gap = self.px(10)
        caption_box, row = down(box, self.px(50), 1.0)
        caption.setGeometry(caption_box)
        if photos:
            side = min(row.height(), row.width() // 3 - gap)
            row = centred(row, len(photos) * (side + gap), side)
            place(photos, across(row, *[1.0] * len(photos), gap=gap))
