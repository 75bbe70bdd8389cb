"""What makes validation fast must hide nothing from it."""

import os
from collections import Counter

import pytest
from support.bundles import clip_bytes

from desklane.validation import bundle_files, validate
from desklane.validation.bundle_files import DecodeCache
from desklane.validation.validate import prefill_cache, validate_bundle


@pytest.fixture
def decodings(monkeypatch):
    counts = Counter()

    def counting(name, real):
        return lambda data: counts.update([name]) or real(data)

    for name in ("measure_video", "require_image", "parse"):
        monkeypatch.setattr(bundle_files, name, counting(name, getattr(bundle_files, name)))
    return counts


def test_equal_files_are_decoded_once_and_a_prefilled_bundle_not_at_all(bundle, decodings):
    results, cache = validate_bundle(bundle.save()).results, DecodeCache()
    assert decodings == {"measure_video": 1, "require_image": 1, "parse": 1}
    for result in results:
        prefill_cache(cache, bundle.folder, result)
    decodings.clear()
    assert (validate_bundle(bundle.folder, cache).verdict, decodings) == ("pass", {})


@pytest.mark.parametrize(
    "name", ["recording.mp4", "turn-00001/after.png", "turn-00001/app_state.json"]
)
def test_a_file_that_is_damaged_after_it_was_seen_is_refused(bundle, name):
    cache, path = DecodeCache(), bundle.recording() / name
    result = validate_bundle(bundle.save(), cache).results[0]
    before = path.stat()
    path.write_bytes(bytes(4) + path.read_bytes()[4:])
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    prefill_cache(cache, bundle.folder, result)
    (problem,) = validate_bundle(bundle.folder, cache).problems
    assert (problem.code, name in problem.message) == ("unreadable_file", True)


def test_a_large_bundle_has_each_bad_clip_named_in_order(bundle, monkeypatch):
    monkeypatch.setattr(validate, "_cores", lambda: 4)
    ids = [f"cell-{number}" for number in range(60)]
    for cell_id in ids:
        bundle.add(cell_id)
    for cell_id in ids[::-7]:
        (bundle.recording(cell_id) / "recording.mp4").write_bytes(clip_bytes()[:-9])
    assert [p.cell_id for p in validate_bundle(bundle.save()).problems] == ids[::-7][::-1]
