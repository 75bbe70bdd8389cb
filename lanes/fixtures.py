"""What every fixture app has in common: its widgets, and the journal that it keeps."""

from desklane import App, Locator, expect

UNICODE = "Café Привет 日本語 😀"


def button(app: App, name: str) -> Locator:
    return app.get_by_role("button", name=name, exact=True)


def note(app: App) -> Locator:
    return app.get_by_role("textbox", name="Note", exact=True)


def centre_of(locator: Locator) -> tuple[int, int]:
    box = locator.bounding_box()
    return box["x"] + box["width"] // 2, box["y"] + box["height"] // 2


def written(app: App, name: str) -> str:
    return (app.home / ".local/state" / name).read_text(encoding="utf-8")


def journal(app: App) -> list[tuple[str, ...]]:
    return [tuple(line.split("\t")) for line in written(app, "journal.tsv").splitlines()]


def expect_entry(app: App, event: str, value: str) -> None:
    """The app's own journal ends in this entry, and its status line shows it."""
    expect.poll(lambda: journal(app)[-1]).to_equal((event, value))
    expect(app.get_by_text(f"{event}: {value}", exact=True)).to_be_visible()
