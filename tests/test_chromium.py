"""Chromium answers accessibility requests and input on separate paths, in no fixed order."""

import shutil

from support.projects import CALC, REPOSITORY

BUSY_PAGE = f"""<!doctype html>
{"<input value=draft size=5>" * 10}
<script>
  setInterval(() => {{ const start = Date.now(); while (Date.now() - start < 40); }}, 50);
</script>
"""
CELLS = """
@pytest.mark.cell(app="calc")
def test_type(app):
    for index in range(10):
        field = app.get_by_role("textbox").nth(index)
        field.type("xyz")
        expect(field).to_have_value("draftxyz")
"""


def test_on_a_busy_page_typing_still_starts_at_the_end(new_project):
    project = new_project(CALC.replace('"galculator"', '"python3", "launch.py", "chromium"'), CELLS)
    shutil.copy(REPOSITORY / "lanes/apps/web/launch.py", project.root)
    project.write("index.html", BUSY_PAGE)
    done = project.desklane("e2e")
    assert done.returncode == 0, done.output
