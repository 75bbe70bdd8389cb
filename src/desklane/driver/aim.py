"""Makes sure that the pointer is on its target, by evidence other than the target's box.

A control answers the pointer in two ways. It takes a state, such as "armed" or "pressed", which
names it. And it repaints itself, which shows where it is. A box that is wrong is corrected from the
control that answers in its place, and a click whose target can't be reached fails.
"""

import time

from desklane.desktop.protocol import Button
from desklane.driver import repaint
from desklane.driver.app_session import PAINT_INTERVAL, STILL_AFTER_ACTION, AppSession
from desklane.driver.covers import BUTTON_ROLES, CONTROL_ROLES, ROW_ROLES, Cover, control_in
from desklane.driver.query import find_again
from desklane.driver.repaint import Picture
from desklane.driver.scrolling import visible_part
from desklane.driver.targeting import Target
from desklane.driver.waiting import attempts
from desklane.errors import ActionError
from desklane.records.tree import SCROLLING_ROLES, Node, Point, Rect, opens_in_popup

__tracebackhide__ = True

_MENU_ITEM_ROLES = ("menuitem", "menuitemcheckbox", "menuitemradio")
_SELECTED_ROLES = (*ROW_ROLES, "tab", "cell", "row")
_HELD, _HOVERED = {"armed", "pressed"}, {"armed", "selected", "focused"}
_NEIGHBOURS, _MAX_CORRECTIONS = 24, 4
# How long an answer may take, in milliseconds. A press must end before it counts as a long one.
_HOVER_MS, _PRESS_MS, _DOUBTED_PRESS_MS, _SIGN_MS = PAINT_INTERVAL * 600, 100, 400, 1000
# The longest that toolkits wait for the next click of a double click, and how near it must be.
_DOUBLE_CLICK_SECONDS, _DOUBLE_CLICK_PIXELS = 0.55, 6
_BY_POINT = "if the app is right, click a point with app.mouse.click()"

States = dict[str, set[str]]


class BlockedError(ActionError):
    """The pointer can't reach the target now, and no control has been activated."""


class UnansweredError(ActionError):
    """The click was sent, and the app showed no sign of it."""


def move(session: AppSession, point: Point) -> None:
    """Move the pointer, and wait until the app knows."""
    session.desktop.input.move(point)
    session.app.catch_up()


def await_single_click(session: AppSession, point: Point) -> None:
    """Wait until a press at this point can't make a double click with the last one."""
    if session.last_click:
        last, when = session.last_click
        if max(abs(last.x - point.x), abs(last.y - point.y)) <= _DOUBLE_CLICK_PIXELS:
            time.sleep(max(when + _DOUBLE_CLICK_SECONDS - time.monotonic(), 0))


class Aim:
    """One try at bringing the pointer onto a widget, and at clicking it.

    `may_probe` says whether a press may be spent on finding out if the target's cover takes it.
    """

    def __init__(self, session: AppSession, target: Target, *, may_probe: bool) -> None:
        self._session, self._node, self._may_probe = session, target.node, may_probe
        self._scale = session.desktop.appearance.scale
        self.point, self._cover = target.point, target.cover
        path = target.tree.path_to(target.node)
        self._control = control = control_in(path)
        self._above = path = target.tree.path_to(control) if control else path
        self._box = visible_part(path, session.screen)
        self._own = (
            [n for n in (control, *control.walk()) if n.ref][:_NEIGHBOURS] if control else []
        )
        self._rivals = _rivals_of(path, target.point) if control else []
        # A page has a hit test of its own, tells its states late, and may repaint anything.
        self._is_in_page = any(node.role == "document" for node in path[:-1])
        if any(node.role == "combobox" for node in path[:-1]):
            self._is_in_page = False  # The browser draws its options, and may misplace them.
        self._is_displaced = self._is_confirmed = False
        self._first_picture, self._states = session.picture(), self._read_states()

    def hover(self) -> None:
        """Move the pointer onto the target, as far as that can be told without a press."""
        move(self._session, self.point)
        if self._control and not self._is_in_page:
            if self._is_in_menu():
                self._follow_highlight()
            if not self._is_confirmed:
                self._look_at_highlight()
        if self._cover and self._is_confirmed:
            self._cover = None

    def require_free(self) -> None:
        """Raise unless the pointer is on the target, for input that can't be called off."""
        if self._is_displaced:
            raise self._misplaced()
        if self._cover and self._cover.is_solid:
            raise BlockedError(self._cover.reason)

    def click(self, button: Button, count: int) -> None:
        """Click, after `hover`. Raises ActionError if another control, or none, takes the click."""
        role = self._control.role if self._control else ""
        # A menu that opens under a held button may take the release for a choice.
        opens_menu = role in (*_MENU_ITEM_ROLES, "combobox") or "haspopup" in self._above[-1].states
        can_hold = (button, count) == ("left", 1) and not (opens_menu or self._is_in_page)
        is_button = role in BUTTON_ROLES or (role in ROW_ROLES and not self._has_known_view())
        if can_hold and role and self._cover and not self._may_probe:
            raise BlockedError(self._cover.reason)
        if can_hold and role and (is_button or self._cover):
            self._press_and_release()
        else:
            self.require_free()
            self._before_press(may_merge=count == 1 and role in (*BUTTON_ROLES, *_MENU_ITEM_ROLES))
            self._session.desktop.input.click(button, count)
        self._session.last_click = (self.point, time.monotonic())
        if role in (*_SELECTED_ROLES, "textbox") and not self._is_in_menu():
            self._require_not_on_neighbour()
        if can_hold and is_button and not self._is_confirmed:
            self._require_sign()

    def _is_in_menu(self) -> bool:
        is_item = self._above[-1].role in (*_MENU_ITEM_ROLES, "option")
        return is_item and any(map(opens_in_popup, self._above[:-1]))

    def _has_known_view(self) -> bool:
        return any(node.role in SCROLLING_ROLES for node in self._above)

    def _read_states(self) -> States:
        nodes = [*self._own, *self._rivals]
        with self._session.app.responding():
            states = self._session.desktop.accessibility.input_states(nodes) if nodes else []
        return {node.ref: its for node, its in zip(nodes, states, strict=True)}

    def _gained(self, node: Node, now: States) -> set[str]:
        return now[node.ref] - self._states[node.ref]

    def _follow_highlight(self) -> None:
        """Move on until the highlight of a menu is on the target, if the menu tells of it."""
        first, own = self.point, self._above[-1]
        siblings = {id(node) for node in self._above[-2].children}
        items = [rival for rival in self._rivals if id(rival) in siblings]
        has_moved = False
        for _ in range(_MAX_CORRECTIONS):
            # A menu may wait to see whether the pointer is on its way to a submenu.
            for _ in attempts(_DOUBTED_PRESS_MS):
                now = self._read_states()
                lit = [item for item in items if now[item.ref] & _HOVERED]
                if now[own.ref] & _HOVERED:
                    self._is_confirmed = not any(self._gained(item, now) & _HOVERED for item in lit)
                if self._is_confirmed or (not lit and self.point == first):
                    return
            gained = [item for item in lit if self._gained(item, now) & _HOVERED]
            has_moved, self._states = has_moved or bool(gained), now
            if not (gained or (lit and self.point == first)):
                break
            self._correct_from((gained or lit)[0])
        if has_moved:
            raise self._misplaced()
        # The other item is only the current choice, in a menu that tells nothing of the pointer.
        self.point = first
        move(self._session, first)

    def _correct_from(self, taker: Node) -> None:
        """Move the pointer by the distance from the control that is under it to the target."""
        if (found := taker.bounds) and (wanted := self._above[-1].bounds):
            right, down = wanted.centre.x - found.centre.x, wanted.centre.y - found.centre.y
            point = Point(self.point.x + right, self.point.y + down)
            if not any(window.bounds.contains(point) for window in self._session.app.windows()):
                raise self._misplaced(taker)
            self.point = point
            move(self._session, point)

    def _look_at_highlight(self) -> None:
        """Compare what the pointer lights up with the target's box."""
        if not self._cover:
            picture = self._await_repaint(self._first_picture, _HOVER_MS)
            if not (picture and self._shows_displaced(self._first_picture, picture)):
                return
        # Measured again from rest, since the control that the pointer has left repaints too.
        corner = Point(self._session.screen.right - 1, self._session.screen.bottom - 1)
        away, on, away_again = map(self._still_picture_at, (corner, self.point, corner))
        move(self._session, self.point)
        if repaint.has_changed(away, away_again, self._box):
            return  # It changes by itself.
        self._is_displaced = self._shows_displaced(away, on)
        if self._cover and not self._is_displaced:
            self._is_confirmed = self._is_own_highlight(away, on, self._cover)

    def _is_own_highlight(self, away: Picture, on: Picture, cover: Cover) -> bool:
        if cover.kind == "menu":
            return False  # A control may light up, and the menu still take the press.
        if not (cover.is_solid and cover.box):
            return repaint.has_changed(away, on, self._box)
        # The cover may light up itself, so the highlight must have the target's shape and not its.
        patch = repaint.repainted_at(away, on, self.point)
        return bool(patch and _fit(patch, self._box) > 0.6 > _fit(patch, cover.box))

    def _shows_displaced(self, before: Picture, after: Picture) -> bool:
        patch = repaint.repainted_at(before, after, self.point)
        is_slider = self._above[-1].role == "slider"  # Its handle sticks out at the ends.
        return bool(patch and not is_slider and repaint.is_displaced(patch, self._box, self._scale))

    def _picture(self) -> Picture:
        return self._session.picture(repaint.surroundings(self._box, self._scale))

    def _still_picture_at(self, point: Point) -> Picture:
        move(self._session, point)
        self._session.wait_until_still(STILL_AFTER_ACTION)
        return self._picture()

    def _await_repaint(self, before: Picture, timeout_ms: float) -> Picture | None:
        """Return the first picture in which the target's box has changed, if one comes in time."""
        pictures = (self._picture() for _ in attempts(timeout_ms, growth=1))
        return next((p for p in pictures if repaint.has_changed(before, p, self._box)), None)

    def _before_press(self, *, may_merge: bool) -> None:
        # A button acts on each click, whether or not the toolkit sees a double click in two.
        if not may_merge:
            await_single_click(self._session, self.point)
        self._session.note_aim(self.point)

    def _press_and_release(self) -> None:
        """Hold the button until a control answers, and release it there if that is the target."""
        for correction in range(_MAX_CORRECTIONS):
            is_doubted = bool(self._cover or self._is_displaced or correction)
            self._before_press(may_merge=self._above[-1].role in BUTTON_ROLES)
            self._states, taker = self._read_states(), None
            picture = self._picture()
            self._session.desktop.input.button("left", down=True)
            try:
                taker = self._await_taker(picture, is_doubted=is_doubted)
                if self._is_confirmed or not (taker or is_doubted or self._is_displaced):
                    return
                self._leave()
            finally:
                self._session.desktop.input.button("left", down=False)
            self._session.last_click = (self.point, time.monotonic())
            self._session.app.catch_up()
            if taker and self._gained(taker, self._read_states()) & {"selected", "checked"}:
                raise ActionError(f"the click on {self._node} landed on {taker}", fix=_BY_POINT)
            if self._cover and not correction:
                raise BlockedError(self._cover.reason)
            if not (taker and taker.bounds):
                break
            if not correction and taker.bounds.contains(self.point):
                raise BlockedError(f"is covered by {taker}")
            self._correct_from(taker)
        raise self._misplaced(taker)

    def _await_taker(self, before: Picture, *, is_doubted: bool) -> Node | None:
        """Return the other control that has taken the press, or note that the target has."""
        is_free = not (self._cover and self._cover.is_solid) and not self._is_displaced
        for _ in attempts(_DOUBTED_PRESS_MS if is_doubted else _PRESS_MS, growth=1.2):
            self._session.app.catch_up()
            now = self._read_states()
            if any(self._gained(node, now) for node in self._own):
                self._is_confirmed = True
                return None
            if taker := next((n for n in self._rivals if self._has_taken_press(n, now)), None):
                return taker
            if not is_doubted:
                picture = self._picture()
                if repaint.has_changed(before, picture, self._box):
                    self._is_displaced = self._shows_displaced(before, picture)
                    self._is_confirmed = not self._is_displaced
                    return None
        if is_free and self._cover:
            # A field or a row that had the focus or the selection already has nothing to gain.
            is_current = any(now[node.ref] & {"focused", "selected"} for node in self._own)
            self._is_confirmed = is_current and self._above[-1].role not in BUTTON_ROLES
        return None

    def _has_taken_press(self, rival: Node, now: States) -> bool:
        gained = self._gained(rival, now)
        # The focus alone may only have gone back to where the app likes it.
        is_alike = rival.role in BUTTON_ROLES and self._above[-1].role in BUTTON_ROLES
        return bool(gained & _HELD) or (is_alike and "focused" in gained)

    def _leave(self) -> None:
        """Move off the control, so that the release does nothing. Sideways would drag a switch."""
        bottom = self._session.screen.bottom - 1
        move(self._session, Point(self.point.x, 0 if self.point.y > bottom // 2 else bottom))

    def _require_not_on_neighbour(self) -> None:
        """Raise if the click has selected a widget like the target, and not the target."""
        role = self._own[-1].role if self._above[-1].role == "row" else self._above[-1].role
        sign = "focused" if role == "textbox" else "selected"
        self._session.app.catch_up()
        for _ in attempts(_DOUBTED_PRESS_MS):
            now = self._read_states()
            taken = [n for n in self._rivals if n.role == role and sign in self._gained(n, now)]
            if not taken or any(sign in now[n.ref] or self._gained(n, now) for n in self._own):
                return
        # The click may have filled or sorted the list anew, which puts other rows in the widgets.
        tree = self._session.app.tree()
        if all(_is_unchanged(node, tree) for node in (self._above[-1], taken[0])):
            raise ActionError(f"the click on {self._node} landed on {taken[0]}", fix=_BY_POINT)

    def _require_sign(self) -> None:
        """Raise if the control hasn't answered the pointer, and nothing else has changed."""
        control, first = self._above[-1], self._first_picture
        if "focusable" not in control.states and control.role not in ROW_ROLES:
            return
        for _ in attempts(_SIGN_MS):
            now = self._read_states()
            is_current = any(now[node.ref] & {"focused", "selected"} for node in self._own)
            has_gained = any(self._gained(node, now) for node in self._own)
            if has_gained or self._session.picture() != first:
                return
            if is_current and control.role in ROW_ROLES:
                return
        raise UnansweredError(
            f"{self._node} showed no sign of the click, and nothing on the screen changed: "
            "something that is in no tree may cover it or clip it",
            fix=_BY_POINT,
        )

    def _misplaced(self, taker: Node | None = None) -> ActionError:
        found = taker or "another control"
        return ActionError(
            f"{self._node} isn't where the app's tree puts it: {found} is there",
            fix="reach it with the keyboard, or click a point with app.mouse.click()",
        )


def _rivals_of(path: list[Node], point: Point) -> list[Node]:
    """Return the other controls of the window that are nearest to a point."""
    family = {id(node) for node in (*path, *path[-1].walk())}
    refs = {node.ref for node in path}
    others = [
        (_distance(point, node.bounds), node)
        for node in path[0].walk()
        if node.role in CONTROL_ROLES and node.bounds and id(node) not in family
        if node.ref and node.ref not in refs and "#" not in node.ref
    ]
    return [node for _, node in sorted(others, key=lambda other: other[0])[:_NEIGHBOURS]]


def _distance(point: Point, box: Rect) -> int:
    across = max(box.x - point.x, point.x - box.right, 0)
    return across + max(box.y - point.y, point.y - box.bottom, 0)


def _fit(one: Rect, other: Rect) -> float:
    return one.intersect(other).area / one.union(other).area


def _is_unchanged(node: Node, tree: Node) -> bool:
    now = find_again(node, tree)
    return bool(now and (now.name, now.bounds) == (node.name, node.bounds))
