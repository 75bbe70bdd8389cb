"""Decoding each distinct clip, image and state only once."""

import contextlib
import hashlib
import os
import threading
from collections.abc import Iterator, Sequence
from pathlib import Path

from desklane.records.cells import Result
from desklane.records.jsonfiles import UnreadableError, as_text, parse, read_bytes, require_file
from desklane.records.media import (
    MAX_IMAGE_BYTES,
    MAX_VIDEO_BYTES,
    Span,
    measure_video,
    require_image,
)
from desklane.validation.bundle_files import BundleFiles, normal_path

# For fewer cells, a thread saves less than it costs.
_CELLS_A_THREAD = 20
_MAX_THREADS = 3


class Decoded:
    """The digests of what proved sound. Several threads may share one.

    A file is hashed anew whenever it is asked about, so no change to it can go unseen.
    """

    def __init__(self) -> None:
        self._spans: dict[bytes, Span] = {}
        self._images: set[bytes] = set()
        self._states: set[bytes] = set()

    def video(self, path: str) -> Span:
        require_file(path, MAX_VIDEO_BYTES)
        digest = _digest_of(path)
        if span := self._spans.get(digest):
            return span
        span = measure_video(path)
        if _digest_of(path) == digest:
            self._spans[digest] = span
        return span

    def image(self, path: str) -> None:
        data = read_bytes(path, MAX_IMAGE_BYTES)
        if (digest := hashlib.sha256(data).digest()) not in self._images:
            require_image(data)
            self._images.add(digest)

    def state(self, path: str) -> None:
        data = read_bytes(path)
        if (digest := hashlib.sha256(data).digest()) not in self._states:
            # Each tool has its own shape of tree.
            if not isinstance(parse(as_text(data)), dict | list):
                raise UnreadableError("holds no state: it is neither an object nor a list")
            self._states.add(digest)

    def warm(self, bundle_folder: Path, result: Result) -> None:
        """Decode a result's recordings ahead of validation, which tells what is wrong with them."""
        files = BundleFiles(bundle_folder)
        for evidence in (result.evidence, *(each.evidence for each in result.attempts or [])):
            if evidence.screenshot:
                files.read(evidence.screenshot, None, self.image)
            if not evidence.video:
                continue
            files.read(evidence.video, None, self.video)
            folder = normal_path(evidence.video).parent
            for turn in files.names_in(folder, "turn-"):
                for name in ("before.png", "after.png", "click.png"):
                    files.read(f"{folder}/{turn}/{name}", None, self.image)
                for name in ("before_state.json", "after_state.json"):
                    files.read(f"{folder}/{turn}/{name}", None, self.state)

    @contextlib.contextmanager
    def helped(self, bundle_folder: Path, results: Sequence[Result]) -> Iterator[Iterator[Result]]:
        """Gives the results in order, while spare cores decode clips from the other end.

        Clips alone, since only their decoding lets go of the interpreter for long.
        """
        waiting = list(results)
        reached = 0

        def in_order() -> Iterator[Result]:
            nonlocal reached
            for result in results:
                reached += 1
                yield result

        def decode_from_the_end() -> None:
            files = BundleFiles(bundle_folder)
            with contextlib.suppress(IndexError):
                while len(waiting) > reached:
                    if video := waiting.pop().evidence.video:
                        files.read(video, None, self.video)

        count = min(_cores() - 1, len(results) // _CELLS_A_THREAD, _MAX_THREADS)
        threads = [threading.Thread(target=decode_from_the_end, daemon=True) for _ in range(count)]
        for thread in threads:
            thread.start()
        try:
            yield in_order()
        finally:
            waiting.clear()
            for thread in threads:
                thread.join()


def _digest_of(path: str) -> bytes:
    try:
        with open(path, "rb", buffering=0) as file:  # noqa: PTH123
            return hashlib.file_digest(file, "sha256").digest()
    except OSError as error:
        raise UnreadableError(f"can't be read: {error.strerror}") from None


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
