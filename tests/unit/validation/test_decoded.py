"""What makes validation fast must hide nothing from it."""

import os
import sys
from collections import Counter

import pytest
from support.bundles import clip_bytes
from support.projects import finished

from desklane.validation import decode_cache
from desklane.validation.validate import Decoded, validate_bundle


@pytest.fixture
def decodings(monkeypatch):
    counts = Counter()

    def counting(name, real):
        return lambda data: counts.update([name]) or real(data)

    for name in ("measure_video", "require_image", "parse"):
        monkeypatch.setattr(decode_cache, name, counting(name, getattr(decode_cache, name)))
    return counts


def test_equal_files_are_decoded_once_and_a_warmed_bundle_not_at_all(bundle, decodings):
    results, cache = validate_bundle(bundle.save()).results, Decoded()
    assert decodings == {"measure_video": 1, "require_image": 1, "parse": 1}
    for result in results:
        cache.warm(bundle.folder, result)
    decodings.clear()
    assert (validate_bundle(bundle.folder, cache).verdict, decodings) == ("pass", {})


@pytest.mark.parametrize(
    "name", ["recording.mp4", "turn-00001/after.png", "turn-00001/app_state.json"]
)
def test_a_file_that_is_damaged_after_it_was_seen_is_refused(bundle, name):
    cache, path = Decoded(), bundle.recording() / name
    result = validate_bundle(bundle.save(), cache).results[0]
    before = path.stat()
    path.write_bytes(bytes(4) + path.read_bytes()[4:])
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    cache.warm(bundle.folder, result)
    (problem,) = validate_bundle(bundle.folder, cache).problems
    assert (problem.code, name in problem.message) == ("unreadable_file", True)


def test_a_large_bundle_has_each_bad_clip_named_in_order(bundle, monkeypatch):
    monkeypatch.setattr(decode_cache, "_cores", lambda: 4)
    ids = [f"cell-{number}" for number in range(60)]
    for cell_id in ids:
        bundle.add(cell_id)
    for cell_id in ids[::-7]:
        (bundle.recording(cell_id) / "recording.mp4").write_bytes(clip_bytes()[:-9])
    assert [p.cell_id for p in validate_bundle(bundle.save()).problems] == ids[::-7][::-1]


def test_reporting_and_copying_a_judged_run_import_nothing_heavy(bundle, tmp_path):
    bundle.drop_cells()
    script = (
        "import sys; from desklane.run import bundle_stages;"
        "bundle_stages.upload(sys.argv[1], 'copy', None, only_failed=False);"
        "print(*sys.modules)"
    )
    done = finished([sys.executable, "-c", script, bundle.save()], cwd=tmp_path)
    loaded = set(done.stdout.split())
    assert "desklane.report.html.write" in loaded, done.output
    assert not loaded & {"fsspec", "jinja2", "av", "PIL", "urllib.request", "rich", "yaml", "Xlib"}
