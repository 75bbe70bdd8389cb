"""Playwright's names for what desklane has under another name. Using one says which."""

from typing import TYPE_CHECKING, NoReturn

_IN_EVERY_FRAME = 'the usual locators, which see into frames with targeting="page"'
_OURS = {
    "all_inner_texts": "[each.text() for each in locator.all()]",
    "all_text_contents": "[each.text() for each in locator.all()]",
    "content_frame": _IN_EVERY_FRAME,
    "drag_and_drop": "locator.drag_to(target)",
    "frame_locator": _IN_EVERY_FRAME,
    "get_by_alt_text": 'get_by_role("img", name=...)',
    "get_by_title": "get_by_role(role, description=...)",
    "inner_text": "text()",
    "input_value": "text(), or expect(locator).to_have_value(...)",
    "insert_text": "type()",
    "not_to_be_attached": "to_be_hidden()",
    "not_to_be_disabled": "to_be_enabled()",
    "not_to_be_hidden": "to_be_visible()",
    "press_sequentially": "type()",
    "reload": "app.restart()",
    "select_text": 'press("Control+A")',
    "set_input_files": "choose_file() on the file dialog",
    "set_viewport_size": "app.resize(width, height)",
    "tap": "click()",
    "text_content": "text()",
    "title": "expect(app).to_have_title(...)",
    "to_be_attached": "to_be_visible()",
    "wait_for_function": "expect.poll(function)",
    "wait_for_selector": "locator.wait_for()",
    "wait_for_timeout": "a check that waits, such as expect(locator).to_be_visible()",
}


class NamesOurs:
    """The base of the classes that are modelled on Playwright's."""

    # Type checkers don't see it, or they would accept any misspelt name.
    if not TYPE_CHECKING:

        def __getattr__(self, name: str) -> NoReturn:
            lacks = f"{type(self).__name__!r} object has no attribute {name!r}"
            if name in _OURS:
                raise AttributeError(f"{lacks}; in desklane, use {_OURS[name]}")
            raise AttributeError(lacks, name=name, obj=self)
