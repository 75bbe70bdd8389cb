"""Makes screens of pages in Chromium. Some have a tree; others are as Playwright leaves them."""

import shutil
from pathlib import Path

from layouts import LAYOUTS, PALETTES, style
from playwright.sync_api import Page, sync_playwright
from screens import BAD, GOOD, choices_for, save_screen, split_of
from variations import FAULTS, HARMLESS, Draft

from desklane.driver.page.dom import STYLES, read_document
from desklane.records.tree import Node, Rect
from desklane.records.vision import Sidecar

# Width, height and scale.
VIEWS = ((1280, 720, 1), (1280, 800, 1), (960, 640, 1), (1920, 1080, 1), (900, 600, 2))


def make_web_screens(top: Path, edition: str, splits: list[str]) -> None:
    """Render each variation of a page, and save the screens that fall in `splits`."""
    program = shutil.which("google-chrome") or shutil.which("chromium")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program)
        pages = {
            (w, h, scale): browser.new_page(
                viewport={"width": w, "height": h}, device_scale_factor=scale, offline=True
            )
            for w, h, scale in VIEWS
        }
        for label, kinds in ((GOOD, HARMLESS), (BAD, FAULTS)):
            for kind, (vary, count) in kinds.items():
                for number in range(count):
                    pick = choices_for(name := f"{label}.{kind}.web-{edition}{number}")
                    if split_of(name) not in splits:
                        continue
                    palette, (expectation, layout) = (
                        pick.choice(PALETTES),
                        pick.choice(list(LAYOUTS.items())),
                    )
                    page = pages[view := pick.choice(VIEWS)]
                    page.goto("about:blank")
                    draft = Draft(pick, palette, layout(pick), number)
                    page.set_content(f"{style(pick, palette)}<body>{vary(draft)}")
                    tree = _tree_of(page, view) if view[2] == 1 and pick.random() < 0.6 else None
                    # A look-alike gets no expectation, which could excuse it.
                    expected = expectation if label == BAD or kind == "plain" else ""
                    sidecar = Sidecar(expectation=expected, theme=palette.theme, tree=tree)
                    save_screen(top, name, page.screenshot(), sidecar)


def _tree_of(page: Page, view: tuple[int, int, int]) -> Node:
    session = page.context.new_cdp_session(page)
    snapshot = session.send("DOMSnapshot.captureSnapshot", {"computedStyles": list(STYLES)})
    ax_nodes = session.send("Accessibility.getFullAXTree")["nodes"]
    session.detach()
    area = Rect(0, 0, *view[:2])
    document, _ = read_document(snapshot, ax_nodes, area, area, "", view[2])
    return Node(role="application", name="", children=[document])
