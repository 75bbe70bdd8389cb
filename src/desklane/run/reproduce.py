"""Running the cells of a downloaded bundle again, at the same commit, on this machine.

Anybody may have made the bundle. So it decides the commit, the lane, the desktop's appearance and
the cells, but never a command.
"""

import fnmatch
import platform
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from importlib.metadata import version
from pathlib import Path

import msgspec

from desklane.config.model import DesktopConfig
from desklane.config.options import LaneOptions
from desklane.desktop import PLATFORM
from desklane.errors import ExitCode, UsageError
from desklane.records.jsonfiles import UnreadableError, require_file
from desklane.records.rules import is_object_id, outcome_of
from desklane.report.terminal import say
from desklane.run import stages
from desklane.run.archive import unpack
from desklane.run.cells.runner import matches_test
from desklane.run.source import home_folder
from desklane.system.filesystem import expand_user, scratch_folder
from desklane.system.git import Checkout
from desklane.system.machine import describe_machine
from desklane.text import counted, listed, one_line, shorten, suggest
from desklane.validation.bundle import Bundle
from desklane.validation.merge import find_bundles
from desklane.validation.validate import validate_bundle

_MOST_DIFFERENCES = 40


@dataclass
class Rerun:
    """A lane to run again, from one bundle or its shards. With `cell_ids` None, all of it runs."""

    lane: str
    sha: str
    appearance: dict[str, object]
    cell_ids: list[str] | None
    bundles: list[Bundle] = field(default_factory=list)


def plan_reruns(bundles: list[Bundle], glob: str | None) -> list[Rerun]:
    """Return a rerun for each red lane, narrowed to the cells that match the glob."""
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
    """Return the cells that failed. One with no result or with bad evidence counts too."""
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
        by_test = {
            result.cell_id for result in bundle.results if matches_test(result.node_id or "", glob)
        }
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


def _sha_of(bundle: Bundle) -> str:
    if not (bundle.sha and is_object_id(bundle.sha)):
        raise _unusable(bundle, f"names no full commit id, but {bundle.sha!r}")
    return bundle.sha


def _appearance_of(bundle: Bundle) -> dict[str, object]:
    """Return the desktop's settings. What an older bundle lacks is left to the config."""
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


def repro(download: str, options: LaneOptions, artifact_dir: str | None) -> int:
    """Rerun what failed in a downloaded folder or zip, and return the exit code."""
    given = expand_user(download).resolve()
    with _opened(given) as top:
        bundles = [validate_bundle(folder) for folder in find_bundles(top)]
    if not bundles:
        raise UsageError(f"{given} holds no bundle; give a lane's archive from CI, or its folder")
    reruns = plan_reruns(bundles, options.cell_glob)
    if not reruns:
        lanes = listed(dict.fromkeys(_brief(bundle.lane) for bundle in bundles))
        say(f"nothing failed in {lanes}, so there is nothing to rerun; --cell picks any cell")
        return ExitCode.GREEN
    home = home_folder()
    downloaded = [given] if given.is_file() else [bundle.folder.resolve() for bundle in bundles]
    folders = {}
    for sha in dict.fromkeys(rerun.sha for rerun in reruns):
        _require_commit(home, sha)
        folders[sha] = _output_folder(home, sha, artifact_dir, downloaded)
    codes = []
    for rerun in reruns:
        codes.append(_run(rerun, options, folders[rerun.sha]))
        if codes[-1] > 128:
            break
    return max(codes)


@contextmanager
def _opened(given: Path) -> Iterator[Path]:
    if given.is_dir():
        yield given
        return
    try:
        require_file(given)
    except UnreadableError as error:
        raise UsageError(f"{given} {error}; give a bundle's folder or zip") from None
    with scratch_folder() as scratch:
        # A bundle without a lane.json goes by its folder's name.
        unpack(given, folder := scratch / given.stem)
        yield folder


def _require_commit(home: Path, sha: str) -> None:
    checkout = Checkout(home)
    with suppress(UsageError):
        # A branch may be named like an id of the other length.
        if checkout.resolve(sha) == sha:
            return
    raise UsageError(
        f"the bundle ran at {sha}, which {checkout.top} doesn't have",
        fix=f"git fetch origin {sha}\n"
        "a pull request runs at a merge commit that is on no branch; if that fetch is refused: "
        "git fetch origin pull/NUMBER/merge",
    )


def _output_folder(home: Path, sha: str, artifact_dir: str | None, downloaded: list[Path]) -> Path:
    def overlaps(folder: Path) -> bool:
        return any(folder.is_relative_to(p) or p.is_relative_to(folder) for p in downloaded)

    if artifact_dir is None:
        names = (f"{sha[:12]}-{number}" for number in range(2, 101))
        choices = [home / "artifacts/repro" / name for name in (sha[:12], *names)]
    else:
        choices = [expand_user(artifact_dir)]
    for folder in choices:
        if not overlaps(folder.resolve()):
            return folder
    raise UsageError(f"{choices[0]} overlaps the download; choose another --artifact-dir")


def _run(rerun: Rerun, options: LaneOptions, folder: Path) -> int:
    _introduce(rerun)
    glob = options.cell_glob if rerun.cell_ids is None else None
    options = replace(options, cell_ids=rerun.cell_ids, cell_glob=glob, appearance=rerun.appearance)
    code = stages.lane(rerun.lane, options, rerun.sha, None, str(folder))
    if code == ExitCode.GREEN:
        say("it passed here; look at how the machines differ, or try `lane --repeat`", "yellow")
    return code


def _introduce(rerun: Rerun) -> None:
    bundle = rerun.bundles[0]
    if rerun.cell_ids is None:
        why = "wasn't ready" if any(b.environment_error for b in rerun.bundles) else "was red"
        what = f"the whole lane, which {why} and names no failed cell"
    else:
        what = f"{counted(len(rerun.cell_ids), 'cell')}: {listed(map(_brief, rerun.cell_ids))}"
    say(f"\nrerunning in lane {_brief(bundle.lane)} {what}", "bold")
    if rerun.appearance:
        say(
            "with " + ", ".join(f"{key} {_brief(value)}" for key, value in rerun.appearance.items())
        )
    if dirty := next((b.info for b in rerun.bundles if b.info and b.info.dirty), None):
        paths = listed(map(_brief, dirty.dirty_paths))
        say(
            f"the bundle ran on a dirty tree, and its commit lacks those changes: {paths}", "yellow"
        )
    for problem in [problem for each in rerun.bundles for problem in each.problems][:5]:
        say(f"the bundle is invalid: {shorten(one_line(str(problem)), 300)}", "yellow")
    found = differences(bundle)
    if found:
        say("how this machine differs:")
        say("\n".join(f"  {line}" for line in found[:_MOST_DIFFERENCES]))
    if not (bundle.info and bundle.info.machine):
        say("the bundle doesn't describe its machine, so there may be more that differs")
    elif not found:
        say("this machine differs in nothing that the bundle records")


def differences(bundle: Bundle) -> list[str]:
    """Return a line for each way in which this machine differs from the bundle's."""
    there = {"platform": bundle.platform or PLATFORM}
    here = {"platform": PLATFORM, "python": platform.python_version()}
    here |= {name: version(name) for name in ("desklane", "pytest")}
    machine = describe_machine()
    if info := bundle.info:
        there |= {name: number for name, number in info.versions.items() if name in here}
        # A package that only one of the two has is a difference too.
        there |= dict.fromkeys(machine if info.machine else (), "none") | info.machine
    here |= machine
    return [
        f"{_brief(key)}: {_brief(value)} there, {here.get(key, 'none')} here"
        for key, value in there.items()
        if value != here.get(key, "none")
    ]


def _brief(value: object) -> str:
    return shorten(one_line(str(value)), 100)
