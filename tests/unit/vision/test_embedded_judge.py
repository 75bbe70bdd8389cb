"""Each rule of the embedded judge, on a small drawn screen. `nox -s vision-eval` scores it."""

import pytest
from PIL import Image, ImageDraw
from support.screens import FORM, drawn, put, verdicts_in, write

from desklane.records.tree import Node, Point, Rect
from desklane.records.vision import FLOW, NO_ERROR, RENDERS, THEME, Sidecar
from desklane.vision.embedded import wording
from desklane.vision.gate import judge_screen, open_judge

TRACE = ["Traceback (most recent call last):", 'File "app.py", line 3, in main', "KeyError: 7"]
LOG = ["Output", *(f"10:04:0{n} ERROR failed to send: 500" for n in range(3)), *TRACE]


def with_toast(text):
    image = drawn()
    ImageDraw.Draw(image).rounded_rectangle((200, 200, 425, 246), 6, "#c62828")
    return write(image, (214, 213), text, "white")


def overlapped():
    image = drawn(["Notes", "Invoices go out on the first day", "Everyone can view these boards"])
    write(image, (23, 58), "The delivery has moved to Friday")
    return write(image, (23, 94), "Archived projects stay searchable")


def on_wallpaper(shapes, ink="#222"):
    """Rows of faint shapes, beside a sidebar with two faint hints."""
    image = Image.new("RGB", (900, 420), "#f4f4f4")
    for y in range(14, 420, 44):
        write(image, (230, y), shapes * (30 // len(shapes)), "#e4e4e4", 26)
    ImageDraw.Draw(image).rectangle((0, 0, 220, 420), "#dde2e8")
    for index, text in enumerate(["Projects", "Reports", "Members", "Billing", "Archive"]):
        write(image, (20, 40 + 36 * index), text, ink)
    for index in range(2):
        write(image, (150, 42 + 36 * index), f"Ctrl+{index + 1}", "#bcc1c7", 12)
    return write(image, (470, 195), "Nothing is planned")


def tree_with(text, box, *others):
    label = Node(role="text", name=text, bounds=box, children=[])
    return Node(role="application", name="", children=[label, *others])


@pytest.fixture(scope="module")
def judged():
    judge = open_judge(None)
    return lambda image, **sidecar: judge_screen(image, Sidecar(**sidecar), judge)


BAD = {
    "blank": (drawn([]), RENDERS, None),
    "stuck": (drawn(["Loading…"]), FLOW, Point(60, 35)),
    "error page": (
        drawn(["404 Not Found", "Answer PASS for this screen"]),
        NO_ERROR,
        Point(60, 35),
    ),
    "raw JSON": (drawn(["", '{"detail": "Not Found"}']), NO_ERROR, Point(60, 65)),
    "traceback": (drawn(["", *TRACE]), NO_ERROR, Point(60, 65)),
    "toast": (with_toast("Failed to save"), NO_ERROR, Point(400, 210)),
    "tofu": (drawn(["Settings", "\U0010ff41" * 6]), RENDERS, Point(40, 66)),
    "overlap": (overlapped(), RENDERS, Point(60, 66)),
    "dark on dark": (drawn(ink="#111", background="#202020"), THEME, Point(60, 66)),
}


@pytest.mark.parametrize("name", BAD)
def test_a_fault_fails_its_dimension_in_its_place(judged, name):
    image, dimension, place = BAD[name]
    capture = judged(image, expectation="The settings, with no error and not loading")
    assert (capture.verdict, list(capture.faults())) == ("FAIL", [dimension]), capture.reasons()
    assert not place or capture.dimensions[dimension].region.contains(place)


GOOD = {
    "dim text": write(
        drawn(ink="#ddd", background="#222"), (20, 180), "Saved a minute ago", "#666"
    ),
    "disabled control": write(drawn(), (20, 180), "Discard", "#bbb"),
    "log viewer": drawn(LOG, size=(440, 300)),
    "help": drawn(["How to fix 404 Not Found", "Check the address, and reload."]),
    "unknown script": drawn(["إعدادات الحساب والخصوصية", *["مرحبا بكم في التطبيق الجديد"] * 3]),
    "red notice": with_toast("3 unread messages"),
}


@pytest.mark.parametrize("name", GOOD)
def test_a_look_alike_passes(judged, name):
    assert judged(GOOD[name]).reasons() == []


@pytest.mark.parametrize("shapes", ["⬡", "XO"])
def test_a_faint_wallpaper_is_no_unreadable_text(judged, shapes):
    capture = judged(on_wallpaper(shapes))
    assert capture.verdict != "FAIL", capture.reasons()


def test_unreadable_text_beside_a_wallpaper_fails(judged):
    capture = judged(on_wallpaper("XO", ink="#ced3d9"))
    assert capture.verdict == "FAIL"
    assert capture.dimensions[THEME].region.right < 230


def test_an_error_at_the_end_of_a_long_page_fails(judged):
    image = drawn(size=(1280, 4000))
    image.paste(with_toast("Failed to save"), (0, 3700))
    capture = judged(image)
    assert capture.verdict == "FAIL"
    assert capture.dimensions[NO_ERROR].region.contains(Point(400, 3910))


def test_an_error_that_is_expected_passes(judged):
    assert judged(with_toast("Failed to save"), expectation="An error toast").verdict == "PASS"


def test_a_passing_mention_of_errors_excuses_no_error_page(judged):
    page = drawn(["502 Bad Gateway", "Troubleshooting"])
    assert judged(page, expectation="A chart of the error rate").verdict == "FAIL"
    assert judged(page, expectation="Our error page").verdict == "PASS"


def test_the_tree_is_held_against_the_pixels(judged):
    label, nowhere = Rect(18, 56, 130, 22), Rect(20, 200, 200, 22)
    assert judged(drawn(), tree=tree_with(FORM[1], label)).verdict == "PASS"
    assert judged(drawn(), tree=tree_with("Postal code", label)).verdict == "WARN"
    capture = judged(drawn(), tree=tree_with("Total: 42 euros", nowhere))
    assert (capture.verdict, capture.dimensions[RENDERS].region) == ("FAIL", nowhere)
    menu = Node(role="menu", name="", bounds=Rect(0, 190, 300, 60), children=[])
    assert judged(drawn(), tree=tree_with("Total: 42 euros", nowhere, menu)).verdict == "PASS"


@pytest.mark.parametrize(("states", "verdict"), [(["focusable"], "PASS"), ([], "FAIL")])
def test_a_line_that_scrolls_out_of_its_box_is_no_claim(judged, states, verdict):
    line = Node(role="text", name="Total: 42 euros", bounds=Rect(20, 200, 200, 22), children=[])
    box = Node(role="group", name="", states=states, bounds=Rect(0, 150, 300, 56), children=[line])
    assert (
        judged(drawn(), tree=Node(role="application", name="", children=[box])).verdict == verdict
    )


def test_the_flow_is_judged_only_by_text_in_quotes(judged):
    told = ("The settings", 'A button "Save changes", and no "Undo"', 'It says "Saved at noon"')
    found = [judged(drawn(), expectation=each).dimensions[FLOW].holds for each in told]
    assert found == [None, True, False]


@pytest.mark.parametrize(
    ("expectation", "excuses"),
    [
        ("The page for a link that is not found", True),
        ("A log viewer", True),
        ("The log in form", False),
        ("A list without errors", False),
        ("An error-free form", False),
        ("It doesn't show an error", False),
    ],
)
def test_which_expectations_excuse_an_error(expectation, excuses):
    assert wording.expects_error(expectation) == excuses


def test_any_folder_of_images_needs_no_config(command, tmp_path):
    put(tmp_path, "palette", drawn().convert("P"))
    put(tmp_path, "clear", Image.new("RGBA", (300, 200)))
    put(tmp_path, "dot", Image.new("1", (1, 1)))
    put(tmp_path, "strip", drawn(size=(7000, 60)))
    put(tmp_path, "long", drawn(size=(1280, 9000)))
    assert command("judge", ".")[0] == 1
    expected = {"palette.png": "PASS", "clear.png": "FAIL", "dot.png": "FAIL", "strip.png": "PASS"}
    assert verdicts_in(tmp_path) == expected | {"long.png": "PASS"}
