"""The route to a tray icon, and to the menu that the tray shows for one."""

from desklane.desktop.protocol import NoRouteError, Send
from desklane.driver.routes import Click, Route
from desklane.driver.targeting import Target

__tracebackhide__ = True


class TrayRoute(Route):
    """Tells the app of a click, as a desktop's tray does, or clicks an icon that the app draws."""

    def click(self, target: Target, click: Click) -> Send:
        session, node = self._session, target.node
        icon = session.app.tray.icon_of(node)
        if node.bounds and session.is_background:
            raise NoRouteError("an icon that its app draws takes only the real pointer")
        if click.modifiers or click.delay_ms:
            raise NoRouteError("the tray tells an app of neither modifiers nor a delay")
        tell = icon.plan(node, click.button)

        def send() -> None:
            session.app.tray.in_use, session.app.tray.awaits_menu = icon, click.button == "right"
            for _ in range(1 if node.bounds else click.times):
                tell()
            if node.bounds:
                session.move_pointer(target.point)
                with session.clicking(target.point):
                    session.desktop.input.click(click.button, click.times)

        return send
