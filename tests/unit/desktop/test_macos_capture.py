"""The macOS screen, over fakes of Apple's frameworks. They have no legacy capture call."""

import contextlib
import runpy
import sys
import threading
from types import SimpleNamespace as Bag
from unittest.mock import Mock

import pytest
from support.projects import REPOSITORY

from desklane.desktop.protocol import Window
from desklane.errors import NotReadyError
from desklane.records.tree import Rect

SOURCES = REPOSITORY / "src/desklane/desktop/macos"
COLOURS = {"display": b"\x01\x02\x03\xff", "window": b"\x04\x05\x06\xff"}
PADDING = 8


class Frameworks:
    """A Retina display of 4x3 points, with a window of 2x1. Handlers run on another thread."""

    def __init__(self):
        self.refusal = None
        self.quartz = Bag(
            CGMainDisplayID=lambda: 1,
            CGDisplayCopyDisplayMode=lambda _: "mode",
            CGDisplayModeGetPixelWidth=lambda _: 8,
            CGDisplayModeGetPixelHeight=lambda _: 6,
            CGDisplayModeGetWidth=lambda _: 4,
            CGEventCreate=lambda _: None,
            CGEventGetLocation=lambda _: Bag(x=1, y=2),
            CGImageGetWidth=lambda image: image.width,
            CGImageGetHeight=lambda image: image.height,
            CGImageGetBitsPerPixel=lambda _: 32,
            CGImageGetBytesPerRow=lambda image: image.width * 4 + PADDING,
            CGImageGetDataProvider=lambda image: image.data,
            CGDataProviderCopyData=bytes,
        )
        self.kit = kit = Mock()
        lister, filters = kit.SCShareableContent, kit.SCContentFilter.alloc()
        listing = "getShareableContentExcludingDesktopWindows_onScreenWindowsOnly_"
        setattr(lister, f"{listing}completionHandler_", self._list)
        filters.initWithDisplay_excludingWindows_ = lambda display, _: display.kind
        filters.initWithDesktopIndependentWindow_ = lambda window: window.kind
        kit.SCScreenshotManager.captureImageWithFilter_configuration_completionHandler_ = self._take

    def _list(self, _no_desktop, _on_screen, handler):
        displays = [Bag(displayID=lambda: 2, kind=None), Bag(displayID=lambda: 1, kind="display")]
        frame = Bag(size=Bag(width=2, height=1))
        window = Bag(windowID=lambda: 7, frame=lambda: frame, kind="window")
        self._answer(handler, Bag(displays=lambda: displays, windows=lambda: [window]))

    def _take(self, kind, settings, handler):
        settings.setShowsCursor_.assert_called_with(False)
        width, height = settings.setWidth_.call_args[0][0], settings.setHeight_.call_args[0][0]
        data = (COLOURS[kind] * width + bytes(PADDING)) * height
        self._answer(handler, Bag(width=width, height=height, data=data))

    def _answer(self, handler, result):
        error = Bag(localizedDescription=lambda: self.refusal)
        answer = (None, error) if self.refusal else (result, None)
        threading.Thread(target=handler, args=answer).start()


@pytest.fixture
def mac():
    return Frameworks()


@pytest.fixture
def new_screen(mac):
    with pytest.MonkeyPatch.context() as patch:
        patch.setitem(sys.modules, "Quartz", mac.quartz)
        patch.setitem(sys.modules, "ScreenCaptureKit", mac.kit)
        patch.setitem(sys.modules, "objc", Bag(autorelease_pool=contextlib.nullcontext))
        patch.setattr(sys, "platform", "darwin")
        return runpy.run_path(str(SOURCES / "screen.py"))["ScreenGrabber"]


def window(number, width):
    place = Rect(0, 0, width, 2)
    return Window(id=number, pid=1, bounds=place, is_popup=False, outer_id=number, outer=place)


def test_the_screen_and_a_window_come_in_real_pixels(new_screen):
    screen = new_screen()
    assert screen.grab().image().getcolors() == [(8 * 6, (3, 2, 1))]
    assert screen.window_image(window(7, 4)).getcolors() == [(4 * 2, (6, 5, 4))]


def test_a_window_that_went_or_changed_its_size_has_no_image(new_screen):
    assert [new_screen().window_image(each) for each in (window(8, 4), window(7, 6))] == [
        None,
        None,
    ]


def test_a_refusal_and_an_old_system_are_told(new_screen, mac):
    screen, mac.refusal = new_screen(), "The user declined"
    for capture in (screen.grab, new_screen):
        with pytest.raises(NotReadyError, match=r"(?s)The user declined.*Screen Recording"):
            capture()
    del mac.kit.SCScreenshotManager
    with pytest.raises(NotReadyError, match="macOS 14 or newer"):
        new_screen()
