"""What a stranger's bundle may decide: a commit, a lane, a look and cells. Never a command."""

import fnmatch
from dataclasses import dataclass, field, replace

import msgspec

from desklane.config.model import DesktopConfig
from desklane.errors import UsageError
from desklane.records.cells import Result
from desklane.records.rules import is_object_id, outcome_of
from desklane.text import one_line, shorten, suggest
from desklane.validation.bundle import Bundle


@dataclass
class Rerun:
    """One lane, from one bundle or from its shards. With `cell_ids` None, all of it."""

    lane: str
    sha: str
    appearance: dict[str, object]
    cell_ids: list[str] | None
    bundles: list[Bundle] = field(default_factory=list)


def plan_reruns(bundles: list[Bundle], glob: str | None) -> list[Rerun]:
    chosen = [(bundle, _failed_ids(bundle) or None) for bundle in bundles if _is_red(bundle)]
    if glob is not None:
        chosen = _narrowed(chosen, bundles, glob)
    reruns: dict[object, Rerun] = {}
    for bundle, ids in chosen:
        sha, appearance = _sha_of(bundle), _appearance_of(bundle)
        rerun = reruns.setdefault(
            (bundle.lane, sha, *appearance.items()), Rerun(bundle.lane, sha, appearance, [])
        )
        rerun.bundles.append(bundle)
        is_whole = ids is None or rerun.cell_ids is None
        both = [*(rerun.cell_ids or []), *(ids or [])]
        rerun.cell_ids = None if is_whole else list(dict.fromkeys(both))
    return list(reruns.values())


def _is_red(bundle: Bundle) -> bool:
    # That an upload left out the recordings of passes is no failure to run again.
    problems = [problem for problem in bundle.problems if problem.code != "partial_upload"]
    return replace(bundle, problems=problems).verdict != "pass"


def _failed_ids(bundle: Bundle) -> list[str]:
    """A cell with no result or with bad evidence proved nothing, and so counts too."""
    if bundle.environment_error:
        return []
    failed = [result.cell_id for result in bundle.results if outcome_of(result) == "failed"]
    failed += [result.cell_id for result in bundle.flaky if bundle.fails_on_flaky]
    failed += [each.cell_id for each in bundle.captures if each.is_red and each.cell_id]
    return list(dict.fromkeys([*failed, *(p.cell_id for p in bundle.problems if p.cell_id)]))


def _narrowed(
    chosen: list[tuple[Bundle, list[str] | None]], bundles: list[Bundle], glob: str
) -> list[tuple[Bundle, list[str] | None]]:
    def matching(bundle: Bundle, ids: list[str]) -> list[str]:
        by_test = {result.cell_id for result in bundle.results if _test_matches(result, glob)}
        return [id for id in ids if id in by_test or fnmatch.fnmatchcase(id, glob)]

    every = [(bundle, [result.cell_id for result in bundle.results]) for bundle in bundles]
    for offered in (chosen, every):
        if found := [(b, matched) for b, ids in offered if (matched := matching(b, ids or []))]:
            return list(found)
    # These name no cells, so the lane itself must try the glob.
    if unlisted := [(bundle, ids) for bundle, ids in chosen if not bundle.results]:
        return [(bundle, None) for bundle, _ in unlisted]
    known = [id for _, ids in every for id in ids]
    raise UsageError(f'--cell "{glob}" matches no cell in the bundle; {suggest(glob, known)}')


def _test_matches(result: Result, glob: str) -> bool:
    node_id = result.node_id or ""
    name = node_id.partition("[")[0].rpartition("::")[2]
    return bool(node_id) and (
        glob == node_id or any(fnmatch.fnmatchcase(text, glob) for text in (name, node_id))
    )


def _sha_of(bundle: Bundle) -> str:
    if not (bundle.sha and is_object_id(bundle.sha)):
        raise _unusable(bundle, f"names no full commit id, but {bundle.sha!r}")
    return bundle.sha


def _appearance_of(bundle: Bundle) -> dict[str, object]:
    """What an older bundle doesn't say is left to the config."""
    if not (info := bundle.info):
        return {}
    said = {"size": info.screen, "locale": info.locale, "theme": info.theme, "scale": info.scale}
    appearance: dict[str, object] = {key: value for key, value in said.items() if value is not None}
    for key, value in appearance.items():
        try:
            msgspec.convert({key: value}, DesktopConfig)
        except msgspec.ValidationError:
            raise _unusable(bundle, f"has the {key} {value!r}, which no config may have") from None
    return appearance


def _unusable(bundle: Bundle, fault: str) -> UsageError:
    fault = shorten(one_line(f'lane "{bundle.lane}" {fault}'), 300)
    return UsageError(f"the bundle of {fault}; download it again, or use `desklane lane`")
