"""Faultless pages of made-up web apps, in several layouts, fonts and palettes."""

from pathlib import Path
from random import Random
from typing import NamedTuple

FIXTURE = Path(__file__).parents[1] / "lanes/apps/web/index.html"
FONTS = ("Inter", "Lato", "DejaVu Sans", "Nimbus Sans", "P052", "URW Gothic", "DejaVu Serif")


class Palette(NamedTuple):
    """The colours of a page."""

    theme: str
    page: str
    card: str
    ink: str
    quiet: str
    accent: str


PALETTES = (
    Palette("light", "#ffffff", "#f3f4f6", "#111827", "#9ca3af", "#2563eb"),
    Palette("light", "#f5f5f7", "#ffffff", "#333333", "#999999", "#c2185b"),
    Palette("light", "#fdf6e3", "#eee8d5", "#586e75", "#93a1a1", "#268bd2"),
    Palette("dark", "#0d1117", "#161b22", "#e6edf3", "#6e7681", "#238636"),
    Palette("dark", "#2b2b2b", "#3c3f41", "#bbbbbb", "#808080", "#4b6eaf"),
    Palette("dark", "#1e1b2e", "#2a2640", "#f0edff", "#77709a", "#7c5cff"),
)
_STYLE = """<!doctype html><meta charset=utf-8><style>
body {{ margin: 0; font: {size}px/1.5 "{font}"; background: {p.page}; color: {p.ink} }}
nav {{ display: flex; gap: 24px; padding: 12px 24px; background: {p.card} }}
aside {{ width: 170px; padding: 16px; background: {p.card}; min-height: 85vh; line-height: 2.4 }}
main {{ flex: 1; padding: 8px 28px; position: relative }} .row {{ display: flex; gap: 16px }}
.card {{ flex: 1; background: {p.card}; border-radius: 8px; padding: 14px; margin-bottom: 12px }}
small {{ color: {p.quiet}; display: block }} pre {{ font: 13px/1.45 "DejaVu Sans Mono" }}
button {{ font: inherit; background: {p.accent}; color: #fff; border: 0; border-radius: 5px;
  padding: 7px 16px; margin: 8px 8px 0 0 }}
button:disabled, input:disabled {{ background: {p.card}; color: {p.ink}; opacity: .38 }}
input {{ font: inherit; padding: 6px; margin: 4px 0 12px; border: 1px solid {p.quiet};
  background: {p.page}; color: {p.ink} }}
table {{ border-collapse: collapse; width: 100% }}
td, th {{ text-align: left; padding: 7px; border-bottom: 1px solid {p.card} }}
</style>"""
_GOODS = ("Oak shelf", "Desk lamp", "Wool blanket", "Tea kettle", "Garden hose", "Wall clock")
_PLACES = ("Lisbon", "Osaka", "Nairobi", "Tallinn", "Quito", "Perth")
PROSE = (
    "Changes are kept on this device until you connect an account.",
    "The delivery for Thursday has moved to the early afternoon.",
    "Everyone in the workspace can view and comment on shared boards.",
    "Invoices go out on the first working day of each month.",
    "Could you send over the notes from this morning?",
    "Archived projects stay searchable for twelve months.",
)


def style(pick: Random, palette: Palette) -> str:
    return _STYLE.format(p=palette, font=pick.choice(FONTS), size=pick.choice((13, 14, 15, 16)))


def shell(pick: Random, content: str) -> str:
    links = pick.sample(("Home", "Projects", "Reports", "Team", "Billing", "Inbox", "Help"), 5)
    nav = "<nav><b>Workbench</b>" + "".join(f"<span>{link}</span>" for link in links[:3]) + "</nav>"
    aside = "<aside>" + "".join(f"<div>{link}</div>" for link in links) + "</aside>"
    return f"{nav}<div class=row>{aside * pick.randint(0, 1)}<main>{content}</main></div>"


def _dashboard(pick: Random) -> str:
    tiles = "".join(
        f"<div class=card><small>{name}</small><h2>{pick.choice((404, 500, 1280, 37))}</h2></div>"
        for name in ("Orders", "Visitors", "Errors today")
    )
    points = " ".join(f"{x * 50},{pick.randint(10, 150)}" for x in range(12))
    chart = f'<svg height=160 width=560><polyline points="{points}" fill=none stroke=teal /></svg>'
    return f"<h1>Overview</h1><div class=row>{tiles}</div>{chart}<p>{pick.choice(PROSE)}</p>"


def _table(pick: Random) -> str:
    rows = "".join(
        f"<tr><td>{pick.choice(_GOODS)}<td>{pick.choice(_PLACES)}<td>{pick.randint(5, 900)}.00"
        f"<td>{pick.choice(('Shipped', 'Packed', 'Returned'))}"
        for _ in range(pick.randint(4, 14))
    )
    return f"<h2>Orders</h2><table><tr><th>Item<th>City<th>Total<th>Status{rows}</table>"


def _settings(pick: Random) -> str:
    fields = "".join(
        f"<div>{name}</div><small>{pick.choice(PROSE)}</small>"
        f'<input value="{pick.choice(_PLACES)}">'
        for name in ("Workspace name", "Home city", "Time zone")
    )
    return f"<h2>Settings</h2>{fields}<br><button>Save</button><button disabled>Discard</button>"


def _chat(pick: Random) -> str:
    messages = "".join(
        f"<div class=card><b>{pick.choice(_PLACES)} office</b><div>{text}</div></div>"
        for text in pick.sample(PROSE, 4)
    )
    return f'<h3>Messages</h3>{messages}<input placeholder="Write a reply"><button>Send</button>'


def _shop(pick: Random) -> str:
    cards = "".join(
        f'<div class=card><div style="height: 130px; background: linear-gradient(40deg, '
        f'hsl({pick.randint(0, 359)} 60% 50%), #345)"></div><h3>{name}</h3>'
        f"<small>Ships from {pick.choice(_PLACES)}</small><button>Add to cart</button></div>"
        for name in pick.sample(_GOODS, 3)
    )
    return f"<h1>New this week</h1><div class=row>{cards}</div>"


def _article(pick: Random) -> str:
    parts = (f"<h3>{name}</h3><p>{' '.join(pick.sample(PROSE, 4))}</p>" for name in _PLACES[:3])
    return f"<h1>Travel notes</h1><small>Five minutes to read</small>{''.join(parts)}"


LAYOUTS = {
    "A dashboard with three figures and a chart": _dashboard,
    "A table of orders, and no error": _table,
    "The settings form": _settings,
    "A conversation with a field for a reply": _chat,
    "Three products after loading": _shop,
    "An article": _article,
    "The fixture's main tab": lambda _: FIXTURE.read_text().replace("<style>", "<style media=not>"),
}
