"""The pretrained network, as every process of a team needs it."""

import tempfile
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from safetensors.numpy import load_file

from models.backbone.session import Backbone, Floats
from models.classifier.moments import RECIPE
from models.pretrained import pretrained_version, pretrained_weights
from training.courses import ClassifierCourse, StagesCourse, Syllabus
from training.data.cut import Cut
from training.data.looks import Looks
from training.recipe import Layers
from training.sgd import Course, descend
from training.team import Team


class Bench:
    def __init__(self, layers: Layers, team: Team, folder: Path) -> None:
        self.team = team
        self.weights: Mapping[str, Floats] = load_file(pretrained_weights())
        self.backbone = Backbone(pretrained_version(), threads=1)
        self.cut = Cut(self.backbone, layers, team.gpu)
        self.looks = Looks(self.cut, folder / f"looks-{layers}-{RECIPE}")

    def course(self, syllabus: Syllabus) -> Course:
        if syllabus.recipe.layers.stages:
            return StagesCourse(syllabus, self.weights, self.looks, self.team)
        return ClassifierCourse(syllabus)

    def call_for_help(self, syllabus: Syllabus) -> None:
        if self.team.size > 1:
            self.team.share((syllabus, {photo.id: photo.file.read_bytes() for photo in syllabus.photos}))


def assist(team: Team) -> None:
    """For each process but the first, which sends it the photos. It needs no store."""
    syllabus, jpegs = team.share()
    with tempfile.TemporaryDirectory() as scratch:
        photos = [replace(photo, file=Path(scratch, photo.id)) for photo in syllabus.photos]
        for photo in photos:
            photo.file.write_bytes(jpegs.pop(photo.id))
        course = Bench(syllabus.recipe.layers, team, Path(scratch)).course(replace(syllabus, photos=photos))
        for _ in descend(course, syllabus.recipe, team, Path(scratch, "unused")):
            pass
