"""The pages that start and follow a training, list the model versions, and show a version's report."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

from PySide6.QtCore import QRect
from PySide6.QtGui import QImage

from kiosk.i18n import Localizer
from kiosk.messages import ngettext
from kiosk.retraining import status, versions
from kiosk.retraining.summary import ConfusedPair, TrainingSummary, summarise_training
from kiosk.retraining.versions import VersionInfo, VersionStatus
from kiosk.screens.staff.common_pages import ListItem, ListPage, confirm
from kiosk.screens.staff.file_picker import choose_folder
from kiosk.screens.staff.navigator import Action, Navigator, StaffPage
from kiosk.screens.widgets import theme
from kiosk.screens.widgets.boxes import centred, place, split_columns, split_rows
from kiosk.screens.widgets.buttons import ButtonStyle
from kiosk.screens.widgets.display import Picture, Text
from kiosk.staff.permissions import Permission
from kiosk.staff.session import StaffSession
from kiosk.staff.training import TrainingOverview, can_go_live, permission_to_use
from models.training_record import TrainingRecord


def open_training(navigator: Navigator) -> None:
    def show(overview: TrainingOverview) -> None:
        navigator.open(TrainingPage(navigator, overview))

    navigator.run(Permission.TRAIN, navigator.session.training.overview, show)


def _version_title(localizer: Localizer, version: VersionInfo) -> str:
    if version.record:
        return localizer.tr("Training of {time}", time=localizer.date_and_time(version.record.time))
    if version.status is VersionStatus.PRETRAINED:
        return localizer.tr("The original model")
    return version.name


def _may_use(session: StaffSession, version: VersionInfo) -> bool:
    return can_go_live(version) and session.is_allowed(permission_to_use(version))


def _confirm_use(navigator: Navigator, version: VersionInfo, on_done: Callable[[], object] = lambda: None) -> None:
    """Ask whether to put a version live, and do so."""
    store = navigator.session.store
    author = navigator.session.author
    tr = navigator.localizer.tr

    def use() -> None:
        versions.use_version(store, versions.find_version(store, version.name), author, navigator.track_progress)

    def on_yes() -> None:
        navigator.run(permission_to_use(version), use, lambda _result: on_done())

    title = _version_title(navigator.localizer, version)
    if version.status is VersionStatus.REFUSED:
        confirm(navigator, title, tr("This model failed its checks. Use it anyway?"), on_yes, style=ButtonStyle.ALARM)
    else:
        confirm(navigator, title, tr("Use this model from now on?"), on_yes, style=ButtonStyle.PRIMARY)


class TrainingPage(ListPage):
    """Shows how far a training is, above the list of model versions."""

    def __init__(self, navigator: Navigator, overview: TrainingOverview) -> None:
        super().__init__(navigator, row_height=90)
        self.overview = overview
        self.status = Text(self, 30, bold=True, fill=theme.CARD)

    def refresh(self) -> None:
        navigator = self.navigator
        tr = self.localizer.tr
        overview = self.overview
        live = next(version for version in overview.versions if version.is_live)
        self.title = tr("Training")
        self.note = tr("In use: {model}", model=_version_title(self.localizer, live))
        message = self.localizer.translate(overview.message)
        if overview.is_running:
            lines = [message or tr("One moment…"), tr("The scale keeps selling. You can log out.")]
            self.status.set("\n".join(lines), theme.GREEN)
            main = Action(tr("Stop training"), self._stop, ButtonStyle.DANGER)
        elif overview.can_train:
            about = tr("Training learns from all of this shop's photos. Its model is used only if it is no worse.")
            self.status.set(message or about, theme.RED if message else theme.INK)
            caption = tr("Resume training") if overview.is_unfinished else tr("Start training")
            main = Action(caption, self._start, ButtonStyle.PRIMARY)
        else:
            advice = tr("This scale cannot train. Take its photos to another PC, and import the model.")
            self.status.set(advice, theme.INK)
            main = Action(
                tr("Export the photos"), partial(choose_folder, navigator, self._export_photos), ButtonStyle.PRIMARY
            )
        import_model = partial(choose_folder, navigator, self._import_model)
        self.set_actions(Action(tr("Import a model"), import_model, icon="folder"), main)
        self.show_list(overview.versions, self._version_item)

    def lay_out(self, box: QRect) -> None:
        top, rows = split_rows(box, self.px(150), 1.0, gap=self.px(10))
        self.status.setGeometry(top)
        super().lay_out(rows)

    def poll(self) -> bool:
        old_overview = self.overview
        self.overview = self.session.training.overview()
        return self.overview != old_overview

    def _version_item(self, version: VersionInfo) -> ListItem:
        tr = self.localizer.tr
        title = _version_title(self.localizer, version)
        status_names = {VersionStatus.REFUSED: tr("Refused"), VersionStatus.DAMAGED: tr("Damaged")}
        value = tr("In use") if version.is_live else status_names.get(version.status, "")
        record = version.record
        if record is None:
            use = partial(_confirm_use, self.navigator, version) if _may_use(self.session, version) else None
            return ListItem(title, value, on_tap=use, is_warning=version.status is VersionStatus.DAMAGED)
        new = f"{record.verdict.trained.top1:.1%}"
        old = f"{record.verdict.live.top1:.1%}"
        accuracy = tr("First suggestion right: {new} (was {old})", new=new, old=old)
        return ListItem(title, value, on_tap=partial(self._open_report, version, record), remark=accuracy)

    def _open_report(self, version: VersionInfo, record: TrainingRecord) -> None:
        def show(summary: TrainingSummary) -> None:
            self.navigator.open(ReportPage(self.navigator, version, summary))

        self.navigator.run(Permission.TRAIN, partial(summarise_training, self.session.store, record), show)

    def _start(self) -> None:
        author = self.session.author

        def start() -> None:
            self.session.training.start(author)
            self.poll()

        self.navigator.run(Permission.TRAIN, start)

    def _stop(self) -> None:
        def report(_result: object) -> None:
            self.navigator.show_message(self.localizer.tr("It will stop in a moment."))

        self.navigator.run(Permission.TRAIN, partial(status.request_stop, self.session.store), report)

    def _export_photos(self, parent_folder: Path) -> None:
        from kiosk.retraining.export_dataset import export_photos  # late, to keep it out of the kiosk's start

        navigator = self.navigator

        def report(folder: Path) -> None:
            navigator.show_message(self.localizer.tr("Saved as {file}. Its README says what to do next.", file=folder))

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

    def __init__(self, navigator: Navigator, version: VersionInfo, summary: TrainingSummary) -> None:
        super().__init__(navigator, row_width=440)
        self.verdict = Text(self, 28, fill=theme.CARD)
        self._version = version
        self._summary = summary

    def refresh(self) -> None:
        navigator = self.navigator
        localizer = self.localizer
        tr = localizer.tr
        summary = self._summary
        self.title = _version_title(localizer, self._version)
        self.note = self._version.name
        self.verdict.set("\n".join(localizer.translate(line) for line in summary.sentences))
        advice = [ListItem(name, remark=localizer.translate(text)) for name, text in summary.advice]
        confused = [self._pair_item(pair) for pair in summary.confusions]
        self.show_list(
            [
                self._section_item(tr("What to photograph next"), advice, "camera"),
                self._section_item(tr("Most confused"), confused, "warning"),
                self._section_item(tr("By product"), self._product_items(), "grid"),
                ListItem(tr("By iteration"), on_tap=self._open_chart, icon="sliders"),
            ]
        )
        use = partial(_confirm_use, navigator, self._version, navigator.close_page)
        self.set_actions(
            Action(tr("Save the report"), partial(self._save_to_folder, self._write_report)),
            Action(tr("Save the model"), partial(self._save_to_folder, self._write_model)),
            Action(tr("Use it"), use, enabled=_may_use(self.session, self._version)),
        )

    def lay_out(self, box: QRect) -> None:
        verdict, rows = split_rows(box, 1.0, 1.0, gap=self.px(10))
        self.verdict.setGeometry(verdict)
        super().lay_out(rows)

    def _section_item(self, title: str, items: list[ListItem], icon: str) -> ListItem:
        def open_section() -> None:
            self.navigator.open(ReportSectionPage(self.navigator, title, items))

        return ListItem(title, str(len(items)), on_tap=open_section, icon=icon)

    def _product_items(self) -> list[ListItem]:
        tr = self.localizer.tr
        items = []
        for name, product in self._summary.products:
            if score := product.score:
                precision = f"{score.precision:.0%}"
                recall = f"{score.recall:.0%}"
                figures = ngettext(
                    "Precision {precision}, recall {recall}, on {count} photo",
                    "Precision {precision}, recall {recall}, on {count} photos",
                    score.held_out,
                    precision=precision,
                    recall=recall,
                )
                remark = self.localizer.translate(figures)
            else:
                remark = tr("Not scored")
            items.append(ListItem(name, remark=remark))
        return items

    def _pair_item(self, pair: ConfusedPair) -> ListItem:
        def open_pair() -> None:
            self.navigator.open(ConfusedPairPage(self.navigator, pair))

        return ListItem(
            self.localizer.tr("{name} mistaken for {other}", name=pair.name, other=pair.taken_for),
            value=f"× {pair.times}",
            on_tap=open_pair if pair.photos else None,
            picture=pair.photos[0] if pair.photos else None,
        )

    def _open_chart(self) -> None:
        def draw() -> QImage:
            from kiosk.retraining.report import draw_training_chart

            return QImage.fromData(draw_training_chart(self.localizer, self._summary.record))

        self.navigator.run(Permission.TRAIN, draw, lambda chart: self.navigator.open(CurvesPage(self.navigator, chart)))

    def _save_to_folder(self, write: Callable[[Path], Path]) -> None:
        """Let staff choose a folder, call `write` with it, and say what was written."""
        navigator = self.navigator

        def save(folder: Path) -> None:
            navigator.run(Permission.TRAIN, partial(write, folder), navigator.show_saved)

        choose_folder(navigator, save)

    def _write_report(self, folder: Path) -> Path:
        from kiosk.retraining.report import write_report

        file = folder / f"{self._version.name}.html"
        write_report(self.session.store, self._version.name, self._summary.record, file)
        return file

    def _write_model(self, folder: Path) -> Path:
        return versions.export_version(versions.find_version(self.session.store, self._version.name), folder)


class ReportSectionPage(ListPage):
    """Lists one section of a report."""

    def __init__(self, navigator: Navigator, title: str, items: Sequence[ListItem]) -> None:
        super().__init__(navigator, row_height=84)
        self.title = title
        self._items = items

    def refresh(self) -> None:
        self.show_list(self._items, empty=self.localizer.tr("Nothing needs attention."))


class CurvesPage(StaffPage):
    """Shows a training's loss and accuracy by iteration."""

    def __init__(self, navigator: Navigator, chart: QImage) -> None:
        super().__init__(navigator)
        self.chart = Picture(self, chart)

    def refresh(self) -> None:
        self.title = self.localizer.tr("By iteration")

    def lay_out(self, box: QRect) -> None:
        self.chart.setGeometry(box)


class ConfusedPairPage(StaffPage):
    """Shows photos of a product, above photos of the one that it was mistaken for."""

    def __init__(self, navigator: Navigator, pair: ConfusedPair) -> None:
        super().__init__(navigator)
        self._pair = pair
        self._caption = Text(self, 28, bold=True)
        self._other_caption = Text(self, 28, bold=True)
        self._photos = [Picture(self, file) for file in pair.photos]
        self._other_photos = [Picture(self, file) for file in pair.other_photos]

    def refresh(self) -> None:
        tr = self.localizer.tr
        self.title = tr("Most confused")
        self._caption.set(self._pair.name)
        self._other_caption.set(tr("mistaken for {other}", other=self._pair.taken_for))

    def lay_out(self, box: QRect) -> None:
        upper, lower = split_rows(box, 1.0, 1.0, gap=self.px(10))
        self._lay_out_half(upper, self._caption, self._photos)
        self._lay_out_half(lower, self._other_caption, self._other_photos)

    def _lay_out_half(self, box: QRect, caption: Text, photos: list[Picture]) -> None:
        gap = self.px(10)
        caption_box, row = split_rows(box, self.px(50), 1.0)
        caption.setGeometry(caption_box)
        if photos:
            side = min(row.height(), row.width() // 3 - gap)
            row = centred(row, len(photos) * (side + gap), side)
            place(photos, split_columns(row, *[1.0] * len(photos), gap=gap))
