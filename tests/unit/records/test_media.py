import av
import pytest
from support.bundles import clip_bytes, image_bytes

from desklane.records.jsonfiles import UnreadableError
from desklane.records.media import decode_video, require_image

LAYOUTS = {
    "index-last": (),
    "index-first": ("-movflags", "+faststart"),
    "fragments": ("-movflags", "+empty_moov", "-frag_duration", "300000"),
}


@pytest.mark.parametrize("options", LAYOUTS.values(), ids=LAYOUTS)
def test_a_cut_clip_never_yields_all_its_frames(tmp_path, options):
    data, path = clip_bytes(*options), tmp_path / "clip.mp4"
    path.write_bytes(data)
    assert decode_video(path).frame_count == 10
    survivors = []
    for size in range(0, len(data), 7):
        path.write_bytes(data[:size])
        try:
            survivors.append(decode_video(path).frame_count)
        except UnreadableError:
            continue
    # A cut exactly between two fragments leaves a shorter clip, which session.json exposes.
    assert len(survivors) <= (4 if "+empty_moov" in options else 0)


def test_a_clip_with_damaged_frames_is_refused(tmp_path):
    data = bytearray(clip_bytes())
    start = data.index(b"mdat") + 900
    data[start : start + 600] = bytes(600)
    (tmp_path / "clip.mp4").write_bytes(data)
    with pytest.raises(UnreadableError):
        decode_video(tmp_path / "clip.mp4")


@pytest.mark.parametrize("option", ["-metadata", "-metadata:s:v"])
def test_metadata_that_is_no_text_gives_a_verdict(tmp_path, option):
    data = clip_bytes(option, "title=MARK", option, "handler_name=MARK")
    assert b"MARK" in data
    (tmp_path / "clip.mp4").write_bytes(data.replace(b"MARK", b"\xff" * 4))
    if int(av.__version__.split(".")[0]) >= 19:
        assert decode_video(tmp_path / "clip.mp4").frame_count == 10
    else:
        with pytest.raises(UnreadableError, match="its metadata is not UTF-8"):
            decode_video(tmp_path / "clip.mp4")


def test_a_clip_without_frames_is_refused(tmp_path):
    data = clip_bytes(*LAYOUTS["fragments"])
    (tmp_path / "clip.mp4").write_bytes(data[: data.index(b"moof") - 4])
    with pytest.raises(UnreadableError, match="no frame"):
        decode_video(tmp_path / "clip.mp4")


def test_every_cut_of_an_image_is_refused(tmp_path):
    data, path = image_bytes(), tmp_path / "image.png"
    path.write_bytes(data)
    require_image(path.read_bytes())
    for size in range(len(data)):
        path.write_bytes(data[:size])
        with pytest.raises(UnreadableError):
            require_image(path.read_bytes())
