"""The variations of a faultless page: faults, and harmless things that look like faults."""

import html
import json
from random import Random
from typing import NamedTuple

from layouts import PROSE, Palette, shell


class Draft(NamedTuple):
    """A page to vary, with the random choices for it."""

    pick: Random
    palette: Palette
    content: str
    # Which of a variation's several forms.
    number: int

    def page(self, extra: str = "") -> str:
        return shell(self.pick, self.content) + extra

    def one_of(self, *forms: str) -> str:
        return forms[self.number % len(forms)]


_TRACES = (
    'Traceback (most recent call last):\n  File "/srv/shop/views.py", line 88, in checkout\n'
    "    total = cart[user.id]\nKeyError: 1042",
    "TypeError: Cannot read properties of null (reading 'map')\n    at List (main.4f2a.js:2:881)\n"
    "    at render (vendor.js:31:1207)\n    at commit (vendor.js:33:90)",
    "java.lang.IllegalStateException: pool is closed\n\tat org.shop.Pool.take(Pool.java:71)\n"
    "\tat org.shop.Orders.list(Orders.java:24)",
    "panic: runtime error: index out of range [3] with length 3\n\ngoroutine 1 [running]:\n"
    "main.render()\n\t/app/render.go:42 +0x1d",
    "NoMethodError in OrdersController#index\nundefined method `each' for nil\n"
    "app/controllers/orders_controller.rb:12:in `index'",
    "System.NullReferenceException: Object reference not set to an instance of an object.\n"
    "   at Shop.Cart.Total() in C:\\src\\Cart.cs:line 19",
)
_CENTRE = "position: fixed; inset: 0; display: grid; place-content: center; text-align: center"
_SPINNER = (
    '<div style="width: 36px; height: 36px; margin: auto; border: 4px solid #8884; '
    'border-top-color: #48f; border-radius: 50%"></div>'
)


def _css(rules: str) -> str:
    return f"<style>{rules}</style>"


def _toast(d: Draft, text: str, *css: str) -> str:
    corner = d.pick.choice(
        ("top: 70px; right: 24px", "bottom: 24px; left: 30%", "top: 8px; left: 40%")
    )
    look = (
        f"position: fixed; {corner}; padding: 14px 20px; border-radius: 6px; {d.pick.choice(css)}"
    )
    return d.page(f'<div style="{look}">{text}</div>')


def _blank(d: Draft) -> str:
    return d.one_of("", d.page(_css("body > * { opacity: 0 }")), "<nav style='height: 30px'></nav>")


def _stuck(d: Draft) -> str:
    bars = '<div class=card style="margin: 20px; height: 40px"></div>' * 5
    return d.one_of(
        f'<div style="{_CENTRE}">{_SPINNER}</div>',
        f'<div style="{_CENTRE}">{_SPINNER}<p>Loading your workspace…</p></div>',
        shell(d.pick, f'<div style="{_CENTRE}">Loading...</div>'),
        bars,
        shell(d.pick, f'<div style="{_CENTRE}">{_SPINNER}<p>Please wait</p></div>'),
        "<p>Connecting to the server…</p>",
        shell(d.pick, f'<div style="{_CENTRE}">{_SPINNER}</div>'),
    )


def _error_page(d: Draft) -> str:
    text = d.one_of(
        "<h1>404</h1><p>This page could not be found.</p>",
        "<h1>502 Bad Gateway</h1><hr>proxy/1.22",
        "<h1>Oops!</h1><p>Something went wrong on our side.</p><button>Reload</button>",
        "<h2>We can't find that page</h2><p>The link may be out of date.</p>",
        "<p>Application error: a client-side exception has occurred.</p>",
        "<h1>Service Unavailable</h1><p>Try again in a few minutes.</p>",
        "<h1>403 Forbidden</h1><p>You don't have permission to view this resource.</p>",
        "<h2>This view crashed</h2><p>Our team has been told.</p><button>Go back</button>",
    )
    centred = f'<div style="{_CENTRE}">{text}</div>'
    return d.pick.choice((text, centred, shell(d.pick, text), shell(d.pick, centred)))


def _raw_json(d: Draft) -> str:
    body = (
        {"detail": "Not Found"},
        {"statusCode": 500, "message": "Internal server error"},
        {"error": {"code": "rate_limited", "retry": 30}},
        {"ok": False, "reason": "token expired"},
        {"timestamp": "2025-03-01T10:00:00Z", "status": 404, "error": "Not Found", "path": "/app"},
    )[d.number % 5]
    return f"<pre>{json.dumps(body, indent=d.pick.choice((None, 2)))}</pre>"


def _traceback(d: Draft) -> str:
    trace = f"<pre>{html.escape(d.one_of(*_TRACES))}</pre>"
    return d.pick.choice((trace, shell(d.pick, trace), shell(d.pick, trace + d.content)))


def _error_toast(d: Draft) -> str:
    text = d.one_of(
        "Failed to save your changes",
        "Error: request timed out",
        "We couldn't reach the server. Try again.",
        "Upload failed",
        "An unexpected error occurred",
        "Unable to load orders",
        "Your session could not be restored",
        "Network Error",
    )
    css = ("#d32f2f; color: #fff", "#fdecea; color: #611a15", "#555; color: #fff")
    return _toast(d, text, *(f"background: {look}" for look in css))


def _tofu(d: Draft) -> str:
    """Turn letters into code points that no font has. Only some fonts draw a box for those."""
    font = d.pick.choice(("Inter", "Lato", "DejaVu Sans", "DejaVu Serif"))
    return d.page(f"""<style>body {{ font-family: "{font}" }}</style><script>
    const root = document.querySelector("{d.one_of("body", "main")}");
    const walker = document.createTreeWalker(root, NodeFilter.SHOW_TEXT);
    for (let n = 0; walker.nextNode(); n++) {{
      const text = walker.currentNode;
      if (n % {d.pick.choice((1, 3))} || /SCRIPT|STYLE/.test(text.parentNode.tagName)) continue;
      text.data = text.data.replace(/[a-z]/gi, (c) =>
        String.fromCodePoint(0x10ff00 + c.charCodeAt()));
    }}</script>""")


def _overlap(d: Draft) -> str:
    above = "".join(f"<p>{text}</p>" for text in d.pick.sample(PROSE, 5))
    return d.one_of(
        d.page(_css("main * { line-height: 0.3; margin-block: 0; padding-block: 0 }")),
        d.page(_css("main { letter-spacing: -0.28em }")),
        shell(d.pick, f'<div style="position: absolute; top: 14px">{above}</div>{d.content}'),
        shell(
            d.pick, f'<div style="position: absolute; margin: 3px 9px">{d.content}</div>{d.content}'
        ),
    )


def _unreadable(d: Draft) -> str:
    inks = ("#000", "#222", "#1a1a40") if d.palette.theme == "dark" else ("#fff", "#e6edf3", "#ddd")
    where = d.one_of("body, body *", "main, main *", "main :is(p, td, small, div, h3, label)")
    return d.page(_css(f"{where} {{ color: {d.pick.choice(inks)} }}"))


FAULTS = {
    "blank": (_blank, 4),
    "stuck": (_stuck, 7),
    "error-page": (_error_page, 8),
    "raw-json": (_raw_json, 5),
    "traceback": (_traceback, 6),
    "error-toast": (_error_toast, 8),
    "tofu": (_tofu, 6),
    "overlap": (_overlap, 8),
    "unreadable": (_unreadable, 8),
}


def _log_viewer(d: Draft) -> str:
    events = ("INFO  listening on :8080", "ERROR failed to send mail: connection refused")
    events += (
        "WARN  GET /old 404 Not Found",
        "INFO  job 17 done",
        "ERROR 500 Internal Server Error",
    )
    stamp = d.one_of("2025-03-01 10:04:{:02}", "[10:04:{:02}]", "Mar  1 10:04:{:02} web")
    lines = [f"{stamp.format(second)} {d.pick.choice(events)}" for second in range(14)]
    lines = [f'<span style="color: #e5484d">{x}</span>' if "ERROR" in x else x for x in lines]
    lines.insert(5, html.escape(d.one_of(*_TRACES)))
    return shell(d.pick, f"<h2>{d.one_of('Logs', 'Output')}</h2><pre>{chr(10).join(lines)}</pre>")


def _help(d: Draft) -> str:
    title = d.one_of("Troubleshooting", "When a page shows 404 Not Found", "HTTP status codes")
    return shell(
        d.pick,
        f"""<h1>{title}</h1><p>Most of these messages go away by themselves. This guide lists the
        ones that people ask about, what causes each, and what you can do about it.</p>
        <h3>500 Internal Server Error</h3><p>The server ran into a problem. Wait a minute, and
        reload. Should the message stay, send us the text below it, which looks like this:</p>
        <pre class=card>{html.escape(d.one_of(*_TRACES))}</pre>
        <h3>Failed to save your changes</h3><p>Your connection dropped. {PROSE[0]}</p>""",
    )


def _disabled(d: Draft) -> str:
    names = ("Publish now", "Duplicate", "Move to archive", "Export as PDF")
    controls = "".join(f"<button disabled>{name}</button>" for name in names)
    return shell(d.pick, f"{controls}<input disabled value='Managed by your admin'>{d.content}")


def _dialog(d: Draft) -> str:
    shade = d.one_of("#0008", "#000b", "#fffa")
    return d.page(f"""<style>::backdrop {{ background: {shade} }}</style>
    <dialog style="background: {d.palette.card}; color: inherit; border: 0; padding: 24px">
    <h3>Delete this project?</h3><p>This cannot be undone.</p><button>Delete</button></dialog>
    <script>[...document.querySelectorAll("dialog")].at(-1).showModal()</script>""")


def _notice(d: Draft) -> str:
    text = d.one_of("Saved", "Import finished with 0 errors", "3 files moved to the bin")
    return _toast(d, text, "background: #2e7d32; color: #fff", "background: #555; color: #fff")


def _sparse(d: Draft) -> str:
    boxes = "<input size=1 style='margin: 3px; width: 24px; height: 30px'>" * 6
    text = d.one_of(
        "<h2>No messages yet</h2><small>New ones will show up here.</small>",
        f"<h2>Enter your code</h2><div>{boxes}</div><button disabled>Verify</button>",
        "<h1>Sign in</h1><input placeholder=Email><input placeholder=Password><button>Go</button>",
        "<h1 style='font-size: 90px'>12:00</h1>",
    )
    return f'<div style="{_CENTRE}">{text}</div>'


def _other_script(d: Draft) -> str:
    text = d.one_of(
        "Изменения хранятся на этом устройстве до входа",
        "入口和出口的日程已经更新，请查看项目列表",  # noqa: RUF001
        "يتم حفظ التغييرات على هذا الجهاز حتى تسجيل الدخول",
        "Änderungen bleiben auf diesem Gerät, bis Sie sich anmelden",
    )
    return shell(d.pick, f"<h2>{text[:12]}</h2>" + f"<p>{text}</p>" * 4 + d.content)


HARMLESS = {
    "plain": (Draft.page, 14),
    "log-viewer": (_log_viewer, 5),
    "help": (_help, 5),
    "disabled": (_disabled, 5),
    "dialog": (_dialog, 6),
    "notice": (_notice, 4),
    "sparse": (_sparse, 5),
    "other-script": (_other_script, 5),
}
