"""Runs the tests for Windows under Wine, with a Windows CPython, on a private X11 desktop.

Its arguments are the folder that keeps Python and Wine's prefix, and then any for pytest.
"""

import os
import shutil
import subprocess
import sys
import tomllib
from contextlib import closing
from pathlib import Path

from packaging.requirements import Requirement

from desklane.config.model import DesktopConfig
from desklane.desktop import start_desktop
from desklane.system.filesystem import scratch_folder
from desklane.system.process.managed import ManagedProcess

ROOT = Path(__file__).resolve().parents[2]
WINDOWS = {"sys_platform": "win32", "platform_system": "Windows", "os_name": "nt"}
PATIENCE = 1200


def pip_install(target, *arguments):
    command = [sys.executable, "-m", "pip", "install", "--quiet", "--upgrade", "--target", target]
    subprocess.run([*command, *arguments], check=True)


def install_packages(site):
    """pip judges a marker by the system that it runs on, so they are judged here."""
    listed = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]
    needed = [r for r in map(Requirement, listed) if not r.marker or r.marker.evaluate(WINDOWS)]
    # colorama is what pytest and nox add on Windows.
    names = [*(f"{each.name}{each.specifier}" for each in needed), "colorama"]
    stamp, wanted = site / "installed-from", str(names) + (ROOT / "constraints.txt").read_text()
    if not (stamp.exists() and stamp.read_text() == wanted):
        wheels = ("--platform=win_amd64", "--python-version=3.11", "--only-binary=:all:")
        pip_install(site, *wheels, "--constraint", ROOT / "constraints.txt", *names)
        stamp.write_text(wanted)
    pip_install(site, "--no-deps", "--no-build-isolation", ROOT)


def run(command, env):
    """Under a keeper, so that none of this prefix's processes outlives us."""
    reader, writer = os.pipe()
    # To Wine, a log that is open for appending is no stderr.
    merged = ["sh", "-c", 'exec "$@" 2>&1', "sh", *command]
    with ManagedProcess(merged, env=env, cwd=ROOT, stdout=writer) as process:
        os.close(writer)
        with subprocess.Popen(["cat"], stdin=reader):
            os.close(reader)
            status = process.wait(PATIENCE)
            # It saves the registry as it ends.
            subprocess.run(["wineserver", "--kill"], env=env)
            process.is_empty(10)
            process.stop()
        if status != 0:
            sys.exit(f"{' '.join(command)} {process.describe_exit()}")


def main(folder, *arguments):
    folder = Path(folder).resolve()
    install_packages(folder / "python/Lib/site-packages")
    shutil.rmtree(results := folder / "results", ignore_errors=True)
    with (
        scratch_folder() as scratch,
        closing(start_desktop(DesktopConfig(size="800x600"), scratch / "desktop.log")) as desktop,
    ):
        env = desktop.environment(scratch / "home") | {
            "WINEPREFIX": str(folder / "prefix"),
            "WINEDEBUG": "-all",
            # Nothing is to be downloaded, and nothing added to the user's menus.
            "WINEDLLOVERRIDES": "mscoree,mshtml,winemenubuilder.exe=",
            "PYTHONPATH": f"Z:{ROOT}/tests/wine",
        }
        if not (made := folder / "prefix/made").exists():
            run(["wine", "winecfg", "-v", "win10"], env)
            made.touch()
        pytest = ["wine", str(folder / "python/python.exe"), "-m", "pytest", "-v", "--tb=short"]
        pytest += ["--confcutdir=tests/wine", "-p", "no:cacheprovider", f"--basetemp=Z:{results}"]
        run([*pytest, "tests/integration/desktop/test_backends.py", "tests/wine", *arguments], env)
    print(f"the bundles are under {results}; for what Wine can't run, see docs/platforms.md")


if __name__ == "__main__":
    main(*sys.argv[1:])
