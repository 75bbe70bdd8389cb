"""A failure's capture and hostile text, to add to a test's bundle."""

import json
import shutil

from PIL import Image

from support.bundles import rewrite

HOSTILE = (
    "</script><img src=x onerror=alert(1)><!--<script> \x1b[31mred\x1b[0m \x1b]0;title\x07 \0 "
    "\udc80 \ud800 \uffff a|b ]]> &amp; {{ 1 + 1 }} 🙂\n::error::forged\n##[error]forged\n"
    "[[ATTACHMENT|elsewhere.txt]]"
)
# The first line of it, as a report must show it.
DEFUSED = (
    r"</script><img src=x onerror=alert(1)><!--<script> red \x1b]0;title\x07 \x00 \udc80 \ud800"
)


def widget(role, name="", *children, **fields):
    return {"role": role, "name": name, "children": list(children), **fields}


def editor(status, *more):
    save = widget("button", "Save", ref="2", bounds={"x": 40, "y": 20, "width": 80, "height": 30})
    status = widget("status", "", ref="3", text=status)
    return widget("application", "editor", widget("window", "Notes", save, status, *more, ref="1"))


def add_turns(bundle, cell_id="save"):
    """Two turns, at 300 and 700 ms. The second changes a text and opens a dialog."""
    first = bundle.turn(cell_id)
    second = shutil.copytree(first, first.with_name("turn-00002"))
    trees = [editor("ready"), editor("ready"), editor("disk full", widget("dialog", "Oh no"))]
    for index, (turn, start) in enumerate([(first, 300), (second, 700)]):
        rewrite(
            turn / "action.json",
            arguments={"pid": 7, "locator": f"button {index + 1}"},
            click_point={"x": 50, "y": 75},
            t_start_ms_from_session_start=start,
            t_ms_from_session_start=start + 150,
        )
        Image.new("RGB", (200, 100), "gray").save(turn / "before.png")
        (turn / "before_state.json").write_text(json.dumps(trees[index]))
        (turn / "after_state.json").write_text(json.dumps(trees[index + 1]))


def add_capture(bundle, cell_id="save", title="Notes", log=b"cannot write notes.txt"):
    folder = bundle.recording(cell_id) / "failure"
    folder.mkdir()
    Image.new("RGB", (400, 200), "gray").save(folder / "screenshot.png")
    (folder / "test.log").write_bytes(log)
    (folder / "driver.log").write_text("click on Save")
    place = folder.relative_to(bundle.folder)
    failure = {
        "schema": "desklane-failure/v1",
        "screenshot_path": f"{place}/screenshot.png",
        "failure_context": {
            "video_frame": 9,
            "video_time_ms": 900,
            "active_window": {"id": 4, "title": title},
            "pointer": {"x": 50, "y": 30},
            "processes": [{"app": "editor", "pid": 7, "state": "stopped"}],
        },
        "widget_state": editor(title),
        "logs": {"test": f"{place}/test.log", "driver": f"{place}/driver.log"},
        "source": {
            "path": "lanes/test_editor.py",
            "line": 12,
            "excerpt_start": 11,
            "excerpt": ["save.click()", 'expect(status).to_have_text("saved")', "done()"],
        },
        "expected": "saved",
        "actual": "disk full",
        "unavailable": {"focused_widget": "the app gave no answer"},
    }
    bundle.result(cell_id).update(failure=failure, node_id="lanes/test_editor.py::test_save")
    return failure
