"""Which oracles a cell has earned by what it did, read and checked."""

from typing import ClassVar

from desklane.errors import ActionError
from desklane.records.cells import Oracle

HOW_TO_EARN: dict[Oracle, str] = {
    "fixture_state": (
        'add a check after the action, such as expect(app.get_by_role("textbox"))'
        '.to_have_text("42"), or a plain assert in a file of the lane'
    ),
    "ax_state": "after the action, expect() something of a locator, or assert on its text()",
    "pixels": "after the action, take a screenshot() and assert on it",
    "protocol": 'with targeting="page", expect() something of a locator after the action',
}


class RefusalError(ActionError):
    """A background action that has no clean route. Nothing was sent."""

    def __init__(self, code: str, tool: str, why: str) -> None:
        super().__init__(
            f"{tool} was refused with {code}: {why}",
            fix=f'run the cell in the foreground, or expect this with refuses=["{code}"]',
        )
        self.code = code


class Ledger:
    # That of the running cell, for the checks that have no locator to lead to it.
    current: ClassVar["Ledger | None"] = None

    def __init__(self) -> None:
        self.has_acted = False
        self.check_count = 0
        self.passed: set[Oracle] = set()
        self.routes: set[str] = set()
        self.refusals: list[RefusalError] = []
        self._read: set[Oracle] = set()

    def note_action(self, route: str | None) -> None:
        if not self.has_acted:
            self.passed.clear()  # What held before any action proves nothing about one.
        self.has_acted = True
        self.routes.update(filter(None, [route]))
        self._read.clear()

    def note_read(self, source: Oracle) -> None:
        self._read.add(source)

    @classmethod
    def note_check(cls) -> None:
        if ledger := cls.current:
            ledger.check_count += 1
            ledger.passed |= {"fixture_state", *ledger._read}
