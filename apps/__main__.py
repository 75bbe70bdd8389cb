"""The command behind `nox -s apps`."""

import argparse
import re
import sys
import time
from concurrent.futures import ThreadPoolExecutor

from apps import catalog
from apps.catalog import CHECKOUT, App
from apps.trial import Outcome, try_app
from compat.commands import CheckError

OUTPUT, PAGE = CHECKOUT / "artifacts/apps", CHECKOUT / "docs/apps.md"
_HEAD = "| App | Version | Toolkit | Result | Actions in the flow |\n|---|---|---|---|---|\n"


def main() -> int:
    """Try the apps that the arguments name, and return the exit code."""
    parser = argparse.ArgumentParser(prog="nox -s apps --", description="Test real apps.")
    parser.add_argument("names", nargs="*", help="folders in apps/ (default: all)")
    names = parser.parse_args().names
    try:
        apps = catalog.load(names)
        catalog.install(list(apps.values()))
        versions = [app.version() for app in apps.values()]
    except CheckError as error:
        print(f"apps: {error}", file=sys.stderr)
        return 2
    pool = ThreadPoolExecutor(2)
    try:
        outcomes = list(pool.map(_try_and_tell, apps, apps.values()))
    except KeyboardInterrupt:
        return 130
    finally:
        pool.shutdown(cancel_futures=True)
    table = _HEAD + "".join(map(_row, apps.values(), versions, outcomes))
    print(f"\n{table}\nThe logs and reports are in {OUTPUT}")
    if not names:
        PAGE.write_text(with_table(PAGE.read_text(encoding="utf-8"), table), encoding="utf-8")
    return int(any(outcome.fault for outcome in outcomes))


def with_table(page: str, table: str) -> str:
    """Return the page with its table of apps replaced."""
    return re.sub(rf"{re.escape(_HEAD)}(\|.*\n)*", lambda _: table, page)


def _try_and_tell(name: str, app: App) -> Outcome:
    began = time.monotonic()
    outcome = try_app(app, catalog.FOLDER / name, OUTPUT / name)
    verdict = f"FAILED: {outcome.fault}" if outcome.fault else "passed"
    print(f"{name} ({time.monotonic() - began:.0f} s): {verdict}", flush=True)
    return outcome


def _row(app: App, version: str, outcome: Outcome) -> str:
    result = "failed" if outcome.fault else "passed"
    return f"| {app.title} | {version} | {outcome.toolkit} | {result} | {outcome.actions} |\n"


if __name__ == "__main__":
    sys.exit(main())
