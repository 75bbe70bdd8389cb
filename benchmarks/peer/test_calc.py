import os

import pytest


@pytest.mark.parametrize("number", range(*map(int, os.environ["BENCH_TESTS"].split(":"))))
def test_multiply(calculator, number):
    left, right = 2 + number % 8, 2 + number // 8 % 8
    for key in f"{left}*{right}=":
        calculator.click(key)
    calculator.expect_display(str(left * right))
