import os

import pytest

from desklane import expect


@pytest.mark.cell(app="calc")
@pytest.mark.parametrize("number", range(int(os.environ["BENCH_TESTS"])))
def test_multiply(app, number):
    left, right = 2 + number % 8, 2 + number // 8 % 8
    for key in f"{left}*{right}=":
        app.get_by_role("button", name=key, exact=True).click()
    expect(app.get_by_role("textbox").first).to_have_text(str(left * right))
