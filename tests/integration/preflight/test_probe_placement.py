"""The preflight clicks its probe where the window manager has put it, however late that is."""

from contextlib import closing

import psutil
from PIL import Image
from support.projects import wait_for
from Xlib.xobject.drawable import Window

from desklane.config.model import DesktopConfig
from desklane.desktop import start_desktop
from desklane.preflight.probe import await_window


def test_a_probe_that_is_placed_while_the_windows_are_listed(tmp_path, monkeypatch):
    before = set(psutil.Process().children(recursive=True))
    with closing(start_desktop(DesktopConfig(), tmp_path / "log")) as desktop:
        started = set(psutil.Process().children(recursive=True)) - before
        (manager,) = [process for process in started if process.name() == "openbox"]
        active = desktop.windows.active

        def then_placed(ask):
            def asking(*arguments):
                answer = ask(*arguments)
                manager.resume()
                wait_for(active)
                return answer

            return asking

        monkeypatch.setattr(Window, "query_tree", then_placed(Window.query_tree))
        monkeypatch.setattr(desktop.windows, "active", then_placed(active))
        manager.suspend()
        with desktop.open_probe(Image.new("RGB", (320, 200))) as probe:
            assert [await_window(desktop, probe).bounds] == [
                window.bounds for window in desktop.windows.stack()
            ]
