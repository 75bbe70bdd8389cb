"""A baseline that a release stored is still found by its name, and still compared."""

from pathlib import Path
from types import SimpleNamespace

import pytest
from PIL import Image

from desklane.config.model import DesktopConfig
from desklane.driver.baselines import Baseline, MaskedImage, Tolerance

SAMPLE = Path(__file__).parents[2] / "samples/baselines-v1"


@pytest.mark.parametrize("changed", [0, 1])
def test_a_stored_baseline_holds_to_the_pixel(tmp_path, monkeypatch, changed):
    # Not a live app, whose fonts differ among machines.
    picture = Image.open(SAMPLE / "baselines/x11/calc/display-light.png").convert("RGB")
    picture.paste("blue", (0, 0, changed, 1))
    monkeypatch.setattr(Baseline, "_take_screenshot", lambda *_: MaskedImage(picture, []))
    session = SimpleNamespace(
        desktop=SimpleNamespace(appearance=DesktopConfig()),
        case=SimpleNamespace(display_server="x11"),
        app=SimpleNamespace(name="calc", project=SimpleNamespace(root=SAMPLE)),
        updates_baselines=False,
        folder=tmp_path,
    )
    baseline = Baseline(SimpleNamespace(_session=session), "display", [], Tolerance(0.1, 0, 0))
    mismatch = baseline.mismatch(1, "")
    assert mismatch.startswith("1 of ") if changed else mismatch is None
