"""The chime, through the real aplay into a file."""

import threading

import numpy as np

from hardware.speaker import DONE_CHIME, SAMPLE_RATE, Speaker


def play():
    """Play a chime, and wait until it is over."""
    Speaker().play(DONE_CHIME)
    for thread in threading.enumerate():
        if thread.name == "Speaker":
            thread.join()


def test_the_chime_reaches_alsa(tmp_path, monkeypatch):
    (tmp_path / "alsa.conf").write_text(
        f'pcm.default {{ type file; file "{tmp_path}/out"; slave.pcm {{ type null }} }}'
    )
    monkeypatch.setenv("ALSA_CONFIG_PATH", str(tmp_path / "alsa.conf"))
    play()
    first_note = np.fromfile(tmp_path / "out", "<i2", count=SAMPLE_RATE // 10)
    spectrum = np.abs(np.fft.rfft(first_note))
    frequency = spectrum.argmax() * 10  # a tenth of a second gives steps of 10 Hz
    assert abs(frequency - DONE_CHIME[0]) < 15


def test_a_missing_player_is_only_logged(tmp_path, monkeypatch, caplog):
    monkeypatch.setenv("PATH", str(tmp_path))
    play()
    assert "alsa-utils" in caplog.text
