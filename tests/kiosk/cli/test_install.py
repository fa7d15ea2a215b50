"""The package as others get it, used outside the checkout."""

import shutil
import site
import subprocess
import sys

import pytest

from testkit.paths import ROOT


def run(*command, **options):
    return subprocess.run(list(map(str, command)), check=True, capture_output=True, text=True, **options).stdout


@pytest.mark.slow
@pytest.mark.parametrize("source", ["wheel", "git"])
def test_an_installed_copy_runs_the_demo(source, greengrocer, tmp_path, backbone):
    copy = tmp_path / "source"
    for name in run("git", "ls-files", "--cached", "--others", "--exclude-standard", cwd=ROOT).splitlines():
        if (ROOT / name).exists():
            (copy / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, copy / name)
    if source == "wheel":
        run(sys.executable, "-m", "build", "--no-isolation", "--outdir", tmp_path / "dist", copy)
        (package,) = (tmp_path / "dist").glob("*.whl")
    else:
        for step in ("init", "add .", "-c user.name=test -c user.email=test@example.com commit -m test"):
            run("git", *step.split(), cwd=copy)
        package = f"git+{copy.as_uri()}"
    target = tmp_path / "installed"
    run(sys.executable, "-m", "pip", "install", "--no-deps", "--no-build-isolation", "--target", target, package)
    shutil.rmtree(copy)

    # -S leaves out the editable install, and with it the checkout.
    greengrocer.environment["PYTHONPATH"] = ":".join([str(target), *site.getsitepackages()])
    (played,) = greengrocer.json("demo", "--shoppers", "3", before=(sys.executable, "-S", target / "bin/greengrocer"))
    assert played["labels"] == 3
