"""Wayland's messages and the virtual keyboard's layout."""

from hypothesis import given
from hypothesis import strategies as st

from desklane.desktop.wayland.input import LAYOUT
from desklane.desktop.wayland.wire import message, take_messages


def test_the_layout_has_each_printable_ascii_character_on_a_key_of_its_own():
    keys = [LAYOUT[chr(number)] for number in range(32, 127)]
    assert len(set(keys)) == 95


@given(st.lists(st.tuples(st.integers(1, 2**31), st.text(max_size=9))), st.integers(1, 40))
def test_messages_come_out_whole_however_they_are_cut(sent, step):
    data = b"".join(bytes(message(target, 2, 7, text)) for target, text in sent)
    stream, got = bytearray(), []
    for start in range(0, len(data), step):
        stream += data[start : start + step]
        got += [(received.target, received.text(1)) for received in take_messages(stream)]
    assert (got, stream) == (sent, b"")
