"""Carries out an upload. It sends only what the destination lacks, and the manifest last."""

import itertools
import threading
from contextlib import nullcontext
from functools import partial
from pathlib import Path

from desklane.errors import Interrupted, NotReadyError, UsageError, describe_os_error
from desklane.github import outputs
from desklane.records.run import MANIFEST
from desklane.report.links import Links
from desklane.report.terminal import say
from desklane.text import counted
from desklane.upload import transfers
from desklane.upload.base import Destination, DestinationError, FolderDestination
from desklane.upload.contents import Contents, Item, omitted_recordings
from desklane.upload.transfers import Batch, Progress, Transfer
from desklane.validation.merge import Run

# A file is held in memory on its way, so those above this size go one at a time.
_LARGE_BYTES = 32 * 2**20
_ONE_LARGE_FILE = threading.Lock()


def keep_copy(run: Run, top: Path, destination: Destination) -> None:
    """Upload a run that has just ended, with the reports that it has just written."""
    try:
        contents = Contents(run, top, [], None, reports_are_fresh=True)
        say(f"upload: {destination.place(_deliver(contents, destination).folder)}")
    except (OSError, DestinationError) as error:
        cause = describe_os_error(error) if isinstance(error, OSError) else error
        raise NotReadyError(
            f"the upload failed: {cause}",
            fix=f"make room or choose another folder, then: desklane upload {top} --to FOLDER",
        ) from None


def upload(
    run: Run, top: Path, destination: Destination, *, only_failed: bool, public_url: str | None
) -> None:
    """Upload a run for `desklane upload`, with new reports whose links fit the copy."""
    if isinstance(destination, FolderDestination) and any(
        destination.root.is_relative_to(bundle.folder) for bundle in run.bundles
    ):
        raise UsageError(f"--to {destination.root} is inside a bundle; choose a folder outside")
    omitted = omitted_recordings(run, top, only_failed=only_failed)
    try:
        own_url = transfers.ask(destination, destination.connect)
        public_url = public_url or own_url
        contents = Contents(run, top, omitted, public_url, reports_are_fresh=False)
        delivery = _deliver(contents, destination)
    except DestinationError as error:
        resume = "then run the same command again: it sends only what is missing"
        raise NotReadyError(f"the upload failed: {error}", fix=f"{error.fix}\n{resume}") from None
    except Interrupted:
        say("the upload is incomplete; the same command resumes it", "yellow", to_stderr=True)
        raise
    say(f"\n{delivery}")
    if omitted:
        cells = counted(len(omitted), "cell")
        say(f"partial upload: the recordings of clean passes are left out ({cells})", "yellow")
    elif only_failed:
        say("nothing is left out: no valid bundle has a clean pass")
    say(f"upload: {destination.place(delivery.folder)}")
    if not public_url:
        say(f"report: {destination.place(f'{delivery.folder}/{contents.front_page}')}")
        return
    base_url = f"{public_url}/{delivery.folder}"
    say(f"report: {base_url}/{contents.front_page}")
    left_out = frozenset((each.lane, each.cell_id) for each in omitted)
    outputs.write_step_summary(run, top, Links(top, base_url=base_url, omitted=left_out))


def _deliver(contents: Contents, destination: Destination) -> "_Delivery":
    """Send the contents to their folder, or beside it if it holds an altered, finished upload."""
    name = contents.folder_name()
    folders = itertools.chain([name], (f"{name}-{number}" for number in itertools.count(2)))
    while not (delivery := _Delivery(contents, destination, next(folders))).complete():
        pass
    return delivery


class _Delivery:
    """Sends the contents to one folder of the destination."""

    def __init__(self, contents: Contents, destination: Destination, folder: str) -> None:
        self.folder, self._destination = folder, destination
        self._items = contents.items(folder)
        self._manifest = contents.manifest(self._items)
        self._listed = transfers.ask(destination, partial(destination.names_under, folder))
        # A folder with a manifest is only ever read.
        self._is_sealed = f"{folder}/{MANIFEST}" in self._listed
        self._missing: list[Item] = []

    def complete(self) -> bool:
        progress = Progress(len(self._items) + 1, _size([*self._items, self._manifest]))
        for batch in (self._items, [self._manifest]):
            calls = [Transfer(partial(self._send, item), item.entry.size) for item in batch]
            Batch(self._destination, calls, transfers.PAUSES_S, progress).run()
        return not (self._is_sealed and self._missing)

    def _send(self, item: Item) -> None:
        name = f"{self.folder}/{item.entry.path}"
        with _ONE_LARGE_FILE if item.entry.size > _LARGE_BYTES else nullcontext():
            data = item.read()
            if name in self._listed and self._destination.holds(name, data):
                return
            if not self._is_sealed:
                self._destination.write(name, data)
        self._missing.append(item)

    def __str__(self) -> str:
        if self._is_sealed:
            return "sent nothing: this run is there already, complete"
        sent = f"sent {counted(len(self._missing), 'file')} ({_size(self._missing) / 1e6:.1f} MB)"
        found = len(self._items) + 1 - len(self._missing)
        return f"{sent}; resumed, with {counted(found, 'file')} there already" if found else sent


def _size(items: list[Item]) -> int:
    return sum(item.entry.size for item in items)
