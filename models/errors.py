"""The errors of this package that users are shown.

Each has a `problem`, whose value is its English template, and the `values` to fill in. The kiosk translates them.
"""

from enum import StrEnum
from pathlib import Path


def N_(template: str) -> str:
    """Mark a template for `pybabel extract`, without translating it."""
    return template


class PhotoProblem(StrEnum):
    """Why a file is not a usable photo. The words follow the file's name and a colon."""

    NOT_A_PICTURE = N_("it is not a picture")
    DAMAGED = N_("it is damaged ({cause})")
    WRONG_CHECKSUM = N_("it is damaged (its checksum is wrong)")
    FILE_TOO_LARGE = N_("it is over {limit} MB")
    SIDE_TOO_LONG = N_("it is over {limit} pixels wide or high")
    TOO_MANY_PIXELS = N_("it has over {limit} megapixels")
    TOO_MANY_PIXELS_FOR_FORMAT = N_("it has over {limit} megapixels, the limit for {format}")
    OUT_OF_MEMORY = N_("there is not enough memory to read it")


class ModelProblem(StrEnum):
    """Why a model cannot be fetched, built, imported or run."""

    DAMAGED_FILE = N_("{path} is damaged or missing. Import the model again, or choose another.")
    OTHER_FORMAT = N_("The model in {folder} is for another version of Greengrocer.")
    NO_RUNTIME = N_("The model does not run on this machine.")
    HEAD_DOES_NOT_RUN = N_("{path} does not run on this machine: {cause}")
    NOT_A_NUMBER = N_("The model {name} gave a result that is not a number.")

    # Importing a trained model
    INCOMPLETE_EXPORT = N_("{source} is not a trained model: it has no {file}.")
    EXPORT_TOO_LARGE = N_("{source} holds over {limit} GB, which is too much for a model.")
    DAMAGED_EXPORT = N_("{source} is damaged, or is not a model from `model export`: {cause}")

    # Fetching the pretrained model
    NO_LOCAL_WEIGHTS = N_("{variable} is set, but there is no {path}.")
    WRONG_WEIGHTS = N_("{path} is damaged, or is not the weights of {repository}. Delete it and fetch it again.")
    BUILD_FAILED = N_("The model could not be built in {folder}: {cause}")
    NO_ROOM = N_("The second network needs {size} GB of free disk in {folder}.")
    SECOND_NETWORK_FAILED = N_("The second network could not be prepared: {cause}")
    DOWNLOAD_FAILED = N_(
        "The model could not be downloaded: {cause}\n"
        "Check the network and try again, or do one of these:\n"
        "  - set HF_ENDPOINT to a mirror of Hugging Face, or give one to the scripts in deploy/ with --mirror;\n"
        "  - on another machine, download {url},\n"
        "    bring it here, and set {variable} to the folder that holds it."
    )


class TranslatableError(Exception):
    """An error made from a problem and its values, or from plain text, in which case `problem` is None."""

    def __init__(self, problem: StrEnum | str, **values: object) -> None:
        self.problem = problem if isinstance(problem, StrEnum) else None
        self.values = values
        super().__init__(problem.format(**values) if self.problem else problem)


class PhotoError(TranslatableError):
    """A file is not a usable photo."""


class ModelError(TranslatableError):
    """A model cannot be fetched, built, loaded or trained."""


class DamagedModelError(ModelError):
    """The file `path` of a model version is damaged or missing."""

    def __init__(self, path: Path) -> None:
        super().__init__(ModelProblem.DAMAGED_FILE, path=path)
        self.path = path
