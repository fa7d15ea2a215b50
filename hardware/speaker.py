"""Plays a short chime through ALSA's `aplay`, which also works under PulseAudio and PipeWire."""

import logging
import subprocess
import threading

import numpy as np

log = logging.getLogger(__name__)

# A chime is its notes, in Hz. These are low enough for older shoppers to hear.
DONE_CHIME = (784.0, 1046.5)
ATTENTION_CHIME = (659.3, 523.3, 659.3, 523.3)

SAMPLE_RATE = 22_050
NOTE_INTERVAL = 0.12  # seconds from one note's start to the next
RING_OUT = 0.3  # seconds added for the last note to fade
DECAY_RATE = 11  # per second
AMPLITUDE = 12_000  # of 32,767
PLAY_TIMEOUT = 3


class Speaker:
    """Plays one chime at a time, on a thread of its own. A machine without sound logs one warning."""

    def __init__(self) -> None:
        self._playing = threading.Lock()
        self._has_warned = False

    def play(self, notes: tuple[float, ...]) -> None:
        """Start a chime and return at once. It is dropped if another is playing."""
        if self._playing.acquire(blocking=False):
            threading.Thread(target=self._play, args=(notes,), name="Speaker", daemon=True).start()

    def _play(self, notes: tuple[float, ...]) -> None:
        command = ["aplay", "--quiet", "--file-type=raw", "--format=S16_LE", f"--rate={SAMPLE_RATE}"]
        try:
            subprocess.run(command, input=_synthesize(notes), capture_output=True, timeout=PLAY_TIMEOUT, check=True)
        except (OSError, subprocess.SubprocessError):
            if not self._has_warned:
                log.warning("There is no sound. It needs a speaker, and aplay from alsa-utils.")
            self._has_warned = True
        finally:
            self._playing.release()


def _synthesize(notes: tuple[float, ...]) -> bytes:
    """Return 16-bit samples of the notes, each a sine wave that fades."""
    duration = NOTE_INTERVAL * len(notes) + RING_OUT
    seconds = np.arange(round(SAMPLE_RATE * duration)) / SAMPLE_RATE
    wave = np.zeros_like(seconds)
    for index, frequency in enumerate(notes):
        age = np.maximum(seconds - NOTE_INTERVAL * index, 0)
        wave += np.sin(2 * np.pi * frequency * age) * np.exp(-DECAY_RATE * age)
    return (wave * AMPLITUDE).astype("<i2").tobytes()
