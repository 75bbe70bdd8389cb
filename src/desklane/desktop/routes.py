"""What the records call each way into an app."""

from typing import NamedTuple


class RouteNames(NamedTuple):
    input: str
    action: str
    value: str
    posted_keys: str
