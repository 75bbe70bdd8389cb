"""Fills an app's new home, and runs other programs in it."""

import shutil
import subprocess
from contextlib import ExitStack
from pathlib import Path

from desklane.config.model import locate
from desklane.errors import ActionError, NotReadyError, UsageError, describe_os_error
from desklane.system.filesystem import folder_for_keeper
from desklane.system.process.managed import ManagedProcess


def copy_into_home(folder: Path, home: Path) -> None:
    """Copy a folder's content. Links are followed, so that the app can't write through one."""
    if home.resolve().is_relative_to(folder.resolve()):
        raise UsageError(f"home can't be {folder}, which holds the new home; name a folder in it")
    try:
        shutil.copytree(folder, home, dirs_exist_ok=True)
    except OSError as error:
        is_list = isinstance(error, shutil.Error)
        why = error.args[0][0][2] if is_list else describe_os_error(error)
        raise NotReadyError(
            f"{folder} can't be copied into the app's home: {why}",
            fix="it must be a folder of readable files, with no broken link",
        ) from None
    finally:
        # It has just been given the mode of the folder.
        home.chmod(0o700)


def run_program(
    command: list[str], env: dict[str, str], cwd: Path, timeout_ms: float, cleanup: ExitStack
) -> tuple[subprocess.CompletedProcess[str], int]:
    """Run a program to its end, and return its result and its pid.

    What it leaves running ends with `cleanup`.
    """
    if not (program := locate(command[0], cwd, env)):
        has_words = " " in command[0]
        fix = "make each word an item of a list" if has_words else f"paths start from {cwd}"
        raise ActionError(f'there is no program "{command[0]}"', fix=fix)
    with folder_for_keeper() as folder, (folder / "stdout").open("wb") as stdout:
        process = ManagedProcess(
            [program, *command[1:]],
            env=env,
            cwd=cwd,
            log=folder / "stderr",
            stdout=stdout.fileno(),
            remove=[folder],
        )
    cleanup.callback(process.stop)
    if (status := process.wait(timeout_ms / 1000)) is None:
        stderr = process.last_output()
        process.stop()
        raise ActionError(
            f"{command[0]} was still running after {timeout_ms:g} ms, and was ended",
            stderr=stderr,
            fix="raise the timeout; a program that stays open needs an [apps] table of its own",
        )
    output = [(folder / name).read_text("utf-8", "replace") for name in ("stdout", "stderr")]
    if process.is_empty():
        process.stop()
    return subprocess.CompletedProcess(command, status, *output), process.pid
