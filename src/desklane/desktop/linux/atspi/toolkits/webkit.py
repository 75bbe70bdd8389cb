"""WebKitGTK, whose pages a process of their own serves."""

from desklane.desktop.linux.atspi import roles
from desklane.desktop.linux.atspi.toolkit import State, Toolkit, Widget


class WebKit(Toolkit):
    """The corrections for a page of WebKitGTK. The window around it is GTK's."""

    posted_keys = "all"
    shows_pages = True

    def is_showing(self, widget: Widget, state: State) -> bool:
        # Once a modal dialog has closed, a combobox lists a dead menu, which has no states either.
        is_joint = self.is_joint(state) and widget.parent.role != "combobox"
        return is_joint or super().is_showing(widget, state)

    def may_be_scrolled_away(self, widget: Widget, holder: Widget, state: State) -> bool:
        may_be_a_frame = holder.role_number == roles.PANEL
        return may_be_a_frame or super().may_be_scrolled_away(widget, holder, state)

    def fills_its_holder(self, widget: Widget) -> bool:
        # The area of a frame has wrong bounds, and is never called showing.
        return widget.role_number == roles.SCROLL_PANE and not widget.is_plugged

    def is_out_of_view(self, widget: Widget) -> bool:
        # A document is called showing only while its first screen is.
        is_page = widget.node.role == "document" and widget.holder and widget.holder.is_showing
        return not (widget.is_showing or is_page)


WEBKIT = WebKit("WebKitGTK")
