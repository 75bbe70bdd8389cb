"""The order in which windows were opened, which neither system keeps."""

from collections.abc import Sequence

from desklane.desktop.protocol import Window


class Ages:
    """Of those that are first seen together, the lower one counts as the older."""

    def __init__(self) -> None:
        self.oldest_first: list[int] = []

    def learn(self, stack: Sequence[Window]) -> None:
        present = [window.id for window in stack if not window.is_popup]
        known = [number for number in self.oldest_first if number in present]
        self.oldest_first = list(dict.fromkeys([*known, *present]))
