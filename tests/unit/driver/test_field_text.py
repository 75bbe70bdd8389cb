"""Which texts count as a field's way of showing what was entered."""

import pytest

from desklane.driver.field_text import hides, holds


@pytest.mark.parametrize(
    ("entered", "shown"),
    [
        ("abc", "ABC"),
        ("ada lovelace ", "Ada Lovelace"),
        ('say "hi"', "Say “hi”"),
        ("a\nb", "a\n    b"),
        ("7", "7.00"),
        ("7", "007"),
        ("-7.5", "-7,50 px"),
        ("1200.5", "$1,200.50"),
        ("5551234567", "(555) 123-4567"),
        ("555-123-4567", "+1 (555) 123 4567"),
        ("1/2/2020", "01.02.2020"),
        ("12", "12__-____"),
        ("ab12", "AB-12"),
        ("", "(___) ___-____"),
    ],
)
def test_a_field_may_format(entered, shown):
    assert holds(shown, entered)


@pytest.mark.parametrize(
    ("entered", "shown"),
    [
        ("qaz", "aqw"),
        ("abc", ""),
        ("abcdef", "abc"),
        ("hello!", "hello"),
        ("new", "oldnew"),
        ("abc", "abcc"),
        ("Hello", "hELLO"),
        ("a.b", "a:b"),
        ("a b", "ab"),
        ("é", "e"),
        ("1", "10"),
        ("1.5", "15"),
        ("15", "1.5"),
        ("15", "1.5 px"),
        ("-5", "5"),
        ("5", "-5"),
        ("5", "-5 °"),
        ("5551234567", "(555) 123-456_"),
        ("", "old"),
    ],
)
def test_a_field_may_not_lose_or_change_anything(entered, shown):
    assert not holds(shown, entered)


def test_dots_must_be_as_many_as_the_characters():
    assert [hides("●" * count, "a😀c") for count in range(6)] == [0, 0, 0, 1, 1, 0]
