"""The route that sends input straight into a page, over the Chrome DevTools Protocol."""

from functools import partial

from desklane.desktop.keys import keys_for
from desklane.desktop.protocol import DEADLINE, Button, NoRouteError, Send
from desklane.driver.app_session import PAINT_INTERVAL
from desklane.driver.page.pages import Page
from desklane.driver.routes import Click, Route, is_close_chord
from desklane.driver.targeting import Target
from desklane.errors import ActionError
from desklane.records.tree import Point

__tracebackhide__ = True

_PIXELS_A_NOTCH = 120
_DRAG_STEPS = 8
_RAISES = "Chromium comes to the front when a mouse button goes down in its page"
# Each script runs on an element, and returns what went wrong, if anything.
_CLICK = """function () {
    const element = this instanceof Element ? this : this.parentElement;
    element.focus({preventScroll: true});
    const likeARealOne = {bubbles: true, cancelable: true, composed: true};
    element.dispatchEvent(new MouseEvent("click", likeARealOne));
}"""
_FOCUS = """function (selectsAll) {
    const hadFocus = this.getRootNode().activeElement === this;
    this.focus();
    if (!this.contains(this.getRootNode().activeElement)) return "wouldn't take the focus";
    if (this.select && selectsAll) this.select();
    else if (selectsAll) getSelection().selectAllChildren(this);
    else if (!hadFocus) getSelection().modify("move", "forward", "documentboundary");
}"""
# On a busy machine, Chromium now and then drops a wheel event that comes over CDP.
_WHEEL = """function ([clientX, clientY, deltaX, deltaY]) {
    for (let frame = frameElement; frame; frame = frame.ownerDocument.defaultView.frameElement) {
        const {left, top} = frame.getBoundingClientRect();
        clientX -= left + frame.clientLeft;
        clientY -= top + frame.clientTop;
    }
    let element = this.getRootNode().elementFromPoint(clientX, clientY);
    if (!element) return "has nothing at the point of the wheel";
    const how = {bubbles: true, cancelable: true, composed: true, clientX, clientY, deltaX, deltaY};
    if (!element.dispatchEvent(new WheelEvent("wheel", how))) return;
    const distance = {left: deltaX, top: deltaY, behavior: "instant"};
    for (; element; element = element.parentElement ?? element.getRootNode().host) {
        if (!/auto|scroll/.test(getComputedStyle(element).overflow)) continue;
        const {scrollLeft, scrollTop} = element;
        element.scrollBy(distance);
        if (element.scrollLeft !== scrollLeft || element.scrollTop !== scrollTop) return;
    }
    scrollBy(distance);
}"""
_ANNOUNCE = """
    for (const name of ["input", "change"]) this.dispatchEvent(new Event(name, {bubbles: true}));
}"""
_SLIDE = """function (value) {
    if (!(this instanceof HTMLInputElement)) return "is no <input>; press() its arrow keys";
    const before = this.value;
    this.valueAsNumber = value;
    if (this.valueAsNumber !== value) { this.value = before; return `can't be set to ${value}`; }"""
_SELECT = """function (label) {
    if (!(this instanceof HTMLSelectElement)) return "is no <select>; click() its option";
    const options = [...this.options].filter((option) => !option.disabled);
    const chosen = options.find((option) => option.label.trim() === label);
    if (!chosen) return `has no option '${label}', only ${options.map((o) => o.label).join(", ")}`;
    this.selectedIndex = chosen.index;"""


class PageRoute(Route):
    """Acts on a page's elements through CDP's input events and through scripts."""

    def click(self, target: Target, click: Click) -> Send:
        if self._session.is_background:
            if not click.is_plain or target.node.role in ("combobox", "document"):
                raise NoRouteError(_RAISES)
            return partial(self._script, target, _CLICK, None)
        page = self._page(target)
        x, y = page.inside(target.point)

        def send() -> None:
            with page.only_modifiers(click.modifiers):
                clicks = page.mouse.click(
                    x, y, button=click.button, click_count=click.times, delay=click.delay_ms
                )
                page.run(clicks, DEADLINE + 2 * click.times * click.delay_ms / 1000)

        return send

    def hover(self, target: Target, modifiers: tuple[str, ...] | None) -> Send:
        def send() -> None:
            with self._page(target).only_modifiers(modifiers):
                self._move(target, _DRAG_STEPS if self._page(target).held_buttons else 1)

        return send

    def move(self, target: Target, steps: int = 1) -> Send:
        return partial(self._move, target, steps)

    def button(self, target: Target, button: Button, *, down: bool) -> Send:
        if self._session.is_background:
            raise NoRouteError(_RAISES)
        return partial(self._page(target).button, button, down=down)

    def focus(self, target: Target) -> Send:
        return partial(self._focus, target, selects_all=False)

    def key(self, target: Target, key: str, *, down: bool) -> Send:
        return partial(self._page(target).key, key, down=down)

    def wheel(self, target: Target, right: int, down: int) -> Send:
        def send() -> None:
            self._move(target)
            point = self._page(target).frame_of(target.node).inside(target.point)
            self._script(target, _WHEEL, [*point, right * _PIXELS_A_NOTCH, down * _PIXELS_A_NOTCH])

        return send

    def drag(self, target: Target, end: Point) -> Send:
        if self._session.is_background:
            raise NoRouteError(_RAISES)

        def send() -> None:
            page = self._page(target)
            self._move(target)
            page.run(page.mouse.down())
            page.run(page.mouse.move(*page.inside(end), steps=_DRAG_STEPS))
            page.run(page.mouse.up())

        return send

    def press(self, target: Target, modifiers: list[str], key: str, delay_ms: float) -> Send:
        if is_close_chord(modifiers, key):
            if self._session.is_background:
                raise NoRouteError("closing a window would change what is in front")
            return partial(self._session.desktop.windows.close, target.window)

        def send() -> None:
            self._focus(target, selects_all=False)
            page = self._page(target)
            page.press(modifiers, key, max(delay_ms, PAINT_INTERVAL * 1000))

        return send

    def type(self, target: Target, text: str, delay_ms: float = 0) -> Send:
        keys = keys_for(text)

        def send() -> None:
            self._focus(target, selects_all=False)
            with (page := self._page(target)).only_modifiers(()):
                for key in keys:
                    page.press([], key, delay_ms)

        return send

    def fill(self, target: Target, text: str) -> Send:
        def send() -> None:
            self._focus(target, selects_all=True)
            with (page := self._page(target)).only_modifiers(()):
                page.run(page.keyboard.insert_text(text) if text else page.keyboard.press("Delete"))

        return send

    def slide(self, target: Target, value: float) -> Send:
        return partial(self._script, target, _SLIDE + _ANNOUNCE, value)

    def select(self, target: Target, label: str) -> Send:
        return partial(self._script, target, _SELECT + _ANNOUNCE, label)

    def _page(self, target: Target) -> Page:
        return self._session.app.require_pages().holding(target.node)

    def _move(self, target: Target, steps: int = 1) -> None:
        page = self._page(target)
        page.run(page.mouse.move(*page.inside(target.point), steps=steps))

    def _focus(self, target: Target, *, selects_all: bool) -> None:
        if target.is_widget and target.node.role not in ("window", "document"):
            self._script(target, _FOCUS, selects_all)

    def _script(self, target: Target, script: str, argument: object) -> None:
        frame = self._page(target).frame_of(target.node)
        if problem := frame.call_on(target.node, script, argument):
            raise ActionError(f"{target.node} {problem}")
