"""The ways in which a training fails. It raises `ModelError` with one of these problems, which the kiosk translates."""

from enum import StrEnum

from models.errors import N_, ModelError


class TrainingProblem(StrEnum):
    """Why a training cannot go on."""

    NOTHING_HELD_OUT = N_(
        "No product has enough photos to test a new model. That needs three or more photos of one product, "
        "from at least two teachings or sales. Teach some products again, using different pieces."
    )
    UNEVEN_BATCH = N_("A batch of {batch_size} cannot be shared evenly by {world_size} processes.")
    DIVERGED = N_("The training diverged at iteration {iteration}. Train with a lower rate.")
    DAMAGED_CHECKPOINT = N_("{path} was damaged during the training. Train again.")
    BACKBONE_MISMATCH = N_("The exported model fails its check of {check}: {cosine}.")
    HEAD_MISMATCH = N_("The exported {file} differs from torch in its {output}.")


class NothingHeldOut(ModelError):
    """No product has enough photos to hold some out, so a result could not be evaluated."""

    def __init__(self) -> None:
        super().__init__(TrainingProblem.NOTHING_HELD_OUT)
