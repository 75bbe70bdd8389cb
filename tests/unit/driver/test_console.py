"""Which lines of an app's output count as errors."""

import pytest

from desklane.driver.console import errors_in


@pytest.mark.parametrize(
    ("line", "error"),
    [
        ('[1:1:INFO:CONSOLE:7] "Uncaught Error: no", source: file:///a (7)', "Uncaught Error: no"),
        ("js: Uncaught TypeError: no", "js: Uncaught TypeError: no"),
        ("terminate called after throwing an instance of 'X'\n  what():  no", "what():  no"),
        ("a.rb:3:in `f': no (RuntimeError)", "(RuntimeError)"),
    ],
)
def test_an_uncaught_exception_is_found_in_an_apps_output(line, error):
    (found,) = errors_in(f'starting\n[1:1:INFO:CONSOLE:2] "hello", source: a (2)\n{line}\ndone\n')
    assert found.endswith(error)


@pytest.mark.parametrize(
    ("line", "counts"),
    [
        ("(app:12): GLib-GObject-CRITICAL **: 10:00:00.1: g_object_unref: assertion failed", True),
        ("** (app:12): ERROR **: 10:00:00.1: no schema", True),
        ('ASSERT: "i >= 0" in file qlist.h, line 9', True),
        ("qrc:/main.qml:12: TypeError: Cannot read property 'x' of null", True),
        ("thread 'main' panicked at src/main.rs:2:5:", True),
        ('Exception in thread "AWT-EventQueue-0" java.lang.NullPointerException', True),
        ("(app:12): Gtk-WARNING **: 10:00:00.1: no icon", False),
        ("[9:9:0101/100000.1:ERROR:bus.cc(407)] Failed to connect to the bus", False),
        ("0 errors, none fatal", False),
    ],
)
def test_which_lines_of_stderr_are_errors(line, counts):
    assert errors_in(f"\x1b[1m{line}\x1b[0m\r\n") == [line] * counts
