import threading

import numpy as np

from hardware.speaker import DONE_CHIME, SAMPLE_RATE, Speaker


def play():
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
    heard = np.fromfile(tmp_path / "out", "<i2")[: SAMPLE_RATE // 10]
    assert abs(np.abs(np.fft.rfft(heard)).argmax() * 10 - DONE_CHIME[0]) < 15


def test_a_missing_player_is_only_logged(tmp_path, monkeypatch, caplog):
    monkeypatch.setenv("PATH", str(tmp_path))
    play()
    assert "alsa-utils" in caplog.text
