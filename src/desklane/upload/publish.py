"""One upload from start to end: only what the destination lacks, and the manifest last."""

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
from desklane.upload.contents import Contents, Item, omitted_recordings
from desklane.upload.progress import Progress, amount
from desklane.upload.store import FolderStore, Store
from desklane.validation.merge import Run

# A file is held in memory on its way, so those above this size go one at a time.
_LARGE_BYTES = 32 * 2**20
_ONE_LARGE_FILE = threading.Lock()


def keep_copy(run: Run, top: Path, store: Store) -> None:
    """The quiet upload at the end of a run, whose reports were written a moment ago."""
    try:
        contents = Contents(run, top, [], None, reports_are_fresh=True)
        say(f"upload: {store.place(_deliver(contents, store).folder)}")
    except OSError as error:
        cause = describe_os_error(error)
    except transfers.GaveUpError as error:
        cause = error.trouble.cause
    else:
        return
    raise NotReadyError(
        f"the upload failed: {cause}",
        fix=f"make room or choose another folder, then: desklane upload {top} --to FOLDER",
    )


def upload(run: Run, top: Path, store: Store, *, only_failed: bool, public_url: str | None) -> None:
    if isinstance(store, FolderStore) and any(
        store.root.is_relative_to(bundle.folder) for bundle in run.bundles
    ):
        raise UsageError(f"--to {store.root} is inside a bundle; choose a folder outside")
    omitted = omitted_recordings(run, top, only_failed=only_failed)
    try:
        own_url = transfers.ask(store, store.connect)
        public_url = public_url or own_url
        contents = Contents(run, top, omitted, public_url, reports_are_fresh=False)
        delivery = _deliver(contents, store)
    except transfers.GaveUpError as error:
        cause, fix, _ = error.trouble
        resume = "then run the same command again: it sends only what is missing"
        raise NotReadyError(f"the upload failed: {cause}", fix=f"{fix}\n{resume}") from None
    except Interrupted:
        say("the upload is incomplete; the same command resumes it", "yellow", to_stderr=True)
        raise
    say(f"\n{delivery}")
    if omitted:
        cells = counted(len(omitted), "cell")
        say(f"partial upload: the recordings of clean passes are left out ({cells})", "yellow")
    elif only_failed:
        say("nothing is left out: no valid bundle has a clean pass")
    say(f"upload: {store.place(delivery.folder)}")
    if not public_url:
        say(f"report: {store.place(f'{delivery.folder}/{contents.front_page}')}")
        return
    base_url = f"{public_url}/{delivery.folder}"
    say(f"report: {base_url}/{contents.front_page}")
    left_out = frozenset((each.lane, each.cell_id) for each in omitted)
    outputs.write_step_summary(run, top, Links(top, base_url=base_url, omitted=left_out))


def _deliver(contents: Contents, store: Store) -> "_Delivery":
    """A complete upload that was altered since is left alone, and the run goes beside it."""
    name = contents.folder_name()
    folders = itertools.chain([name], (f"{name}-{number}" for number in itertools.count(2)))
    while not (delivery := _Delivery(contents, store, next(folders))).complete():
        pass
    return delivery


class _Delivery:
    def __init__(self, contents: Contents, store: Store, folder: str) -> None:
        self.folder, self._store = folder, store
        self._items = contents.items(folder)
        self._manifest = contents.manifest(self._items)
        self._listed = transfers.ask(store, partial(store.names_under, folder))
        # A folder with a manifest is only ever read.
        self._is_sealed = f"{folder}/{MANIFEST}" in self._listed
        self._lacking: list[Item] = []

    def complete(self) -> bool:
        progress = Progress(len(self._items) + 1, _size([*self._items, self._manifest]))
        for batch in (self._items, [self._manifest]):
            jobs = [transfers.Job(partial(self._bring, item), item.entry.size) for item in batch]
            transfers.run_all(self._store, jobs, progress)
        return not (self._is_sealed and self._lacking)

    def _bring(self, item: Item) -> None:
        name = f"{self.folder}/{item.entry.path}"
        with _ONE_LARGE_FILE if item.entry.size > _LARGE_BYTES else nullcontext():
            data = item.read()
            if name in self._listed and self._store.holds(name, data):
                return
            if not self._is_sealed:
                self._store.write(name, data)
        self._lacking.append(item)

    def __str__(self) -> str:
        if self._is_sealed:
            return "sent nothing: this run is there already, complete"
        sent = f"sent {amount(len(self._lacking), _size(self._lacking))}"
        found = len(self._items) + 1 - len(self._lacking)
        return f"{sent}; resumed, with {counted(found, 'file')} there already" if found else sent


def _size(items: list[Item]) -> int:
    return sum(item.entry.size for item in items)
