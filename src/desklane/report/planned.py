"""Which lane a run must hold on which system."""

from collections.abc import Iterator, Mapping, Sequence

from desklane.report.bundle import Bundle


def expected_places(
    lanes: Sequence[str],
    named: Mapping[str, Sequence[str]],
    bundles: Sequence[Bundle],
    systems: Sequence[str],
) -> Iterator[tuple[str | None, str]]:
    """A lane that names its platforms is due on those among `systems`.

    The others are due wherever any of them ran, and at least somewhere.
    """
    unnamed = [bundle.platform for bundle in bundles if bundle.lane not in named]
    wherever: list[str | None] = [*dict.fromkeys(filter(None, unnamed))]
    for lane in lanes:
        if lane in named:
            yield from ((system, lane) for system in systems if system in named[lane])
        else:
            yield from ((system, lane) for system in wherever or [None])


def tell_systems_apart(bundles: Sequence[Bundle]) -> None:
    for bundle in bundles:
        systems = {other.platform for other in bundles if other.lane == bundle.lane} - {None}
        bundle.shows_platform = len(systems) > 1
