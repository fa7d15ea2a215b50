"""The script with which a hub's server dumps itself each night."""

import subprocess
from pathlib import Path

import pytest

SCRIPT = Path(__file__).parents[3] / "deploy" / "hub" / "back-up"


@pytest.mark.parametrize("year", [2001, 2999])
def test_the_new_dump_and_six_others_are_kept_whatever_their_dates(tmp_path, year):
    earlier = [tmp_path / f"hub-{year}-01-0{day}-030000.sql.gz" for day in range(1, 8)]
    for file in earlier:
        file.touch()
    script = SCRIPT.read_text().replace("/var/backups/greengrocer", str(tmp_path)).replace("pg_dumpall", "echo dump")
    subprocess.run(["bash", "-c", script], check=True)
    (new,) = set(tmp_path.iterdir()) - set(earlier)
    assert set(tmp_path.iterdir()) == {new, *earlier[1:]}
