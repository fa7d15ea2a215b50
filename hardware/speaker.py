"""Plays a short chime through ALSA's player, which PulseAudio and PipeWire also serve."""

import logging
import subprocess
import threading

import numpy as np

log = logging.getLogger(__name__)

RATE = 22_050
DONE = (784.0, 1046.5)  # the notes, in Hz; low enough for old ears
ATTENTION = (659.3, 523.3, 659.3, 523.3)


class Speaker:
    def __init__(self) -> None:
        self._playing = threading.Lock()
        self._has_complained = False

    def play(self, notes: tuple[float, ...]) -> None:
        """Returns at once."""
        if self._playing.acquire(blocking=False):
            threading.Thread(target=self._play, args=(notes,), name="Speaker", daemon=True).start()

    def _play(self, notes: tuple[float, ...]) -> None:
        seconds = np.arange(round(RATE * (0.12 * len(notes) + 0.3))) / RATE
        ages = np.maximum(seconds - 0.12 * np.arange(len(notes))[:, None], 0)
        wave = (np.sin(2 * np.pi * np.array(notes)[:, None] * ages) * np.exp(-11 * ages)).sum(axis=0)
        command = ["aplay", "--quiet", "--file-type=raw", "--format=S16_LE", f"--rate={RATE}"]
        try:
            subprocess.run(
                command, input=(wave * 12_000).astype("<i2").tobytes(), capture_output=True, timeout=3, check=True
            )
        except (OSError, subprocess.SubprocessError):
            if not self._has_complained:
                log.warning("There is no sound. It needs a speaker, and aplay from alsa-utils.")
            self._has_complained = True
        finally:
            self._playing.release()
