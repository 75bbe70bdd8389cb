"""A headless sway. Under root, which it refuses, it runs as a user of its own."""

import grp
import os
import pwd
import shutil
import sys
import tempfile
from contextlib import ExitStack
from pathlib import Path

from desklane.config.model import DesktopConfig
from desklane.desktop.linux.startup import await_line
from desklane.errors import NotReadyError
from desklane.system.process.managed import ManagedProcess

if sys.platform != "linux":
    raise ImportError("this is for Linux")

# Neither distributions nor systemd hand these out.
_UNUSED_IDS = range(60578, 61184)
# A capture waits for the next frame.
_HERTZ = 120
_CONFIG = """\
xwayland disable
swaybg_command -
swaynag_command -
output * mode --custom {width}x{height}@{hertz}Hz scale {scale}
default_border none
default_floating_border none
floating_minimum_size -1 x -1
for_window [shell="xdg_shell"] floating enable
focus_follows_mouse no
focus_on_window_activation focus
mouse_warping none
input * repeat_rate 0
seat seat0 fallback true
seat seat0 keyboard_grouping none
exec echo $WAYLAND_DISPLAY > ready
"""


class Compositor:
    """Starts sway, and waits until it is ready. `display` and `ipc` are its sockets' paths."""

    def __init__(
        self, appearance: DesktopConfig, scratch: Path, log: Path, stack: ExitStack
    ) -> None:
        # Its own user may not be let into root's TMPDIR.
        parent = "/tmp" if os.geteuid() == 0 else scratch
        self.folder = folder = Path(tempfile.mkdtemp(prefix="desklane-", dir=parent))
        stack.enter_context(ManagedProcess(remove=[folder]))
        width, height = appearance.pixels
        config = _CONFIG.format(width=width, height=height, hertz=_HERTZ, scale=appearance.scale)
        (folder / "config").write_text(config)
        os.mkfifo(folder / "ready")
        reader = os.open(folder / "ready", os.O_RDWR)
        stack.callback(os.close, reader)
        env = {
            "PATH": os.environ.get("PATH", os.defpath),
            **dict.fromkeys(("HOME", "XDG_RUNTIME_DIR"), str(folder)),
            "SWAYSOCK": str(folder / "ipc"),
            "WLR_BACKENDS": "headless",
            "WLR_RENDERER": "pixman",
            "WLR_LIBINPUT_NO_DEVICES": "1",
        }
        # It draws in memory, so the machine's graphics driver is nothing to it.
        sway = [shutil.which("sway") or "sway", "--unsupported-gpu"]
        command = [*_dropping_root(folder), *sway, "--config", str(folder / "config")]
        self.process = stack.enter_context(ManagedProcess(command, env=env, cwd=folder, log=log))
        name = await_line(reader, self.process, "the compositor (sway)", "sway")
        self.display, self.ipc = str(folder / name), str(folder / "ipc")


def _dropping_root(folder: Path) -> list[str]:
    """Give the folder to an unused user, and return the command that runs sway as that user."""
    if os.geteuid() != 0:
        return []
    taken = {user.pw_uid for user in pwd.getpwall()} | {group.gr_gid for group in grp.getgrall()}
    number = next(number for number in _UNUSED_IDS if number not in taken)
    try:
        for path in (*folder.iterdir(), folder):
            os.chown(path, number, number)
    except OSError as error:
        raise NotReadyError(
            f"sway refuses root, and user {number} can't be given its folder: {error.strerror}",
            fix="run desklane as an ordinary user",
        ) from None
    return ["setpriv", f"--reuid={number}", f"--regid={number}", "--clear-groups", "--no-new-privs"]
