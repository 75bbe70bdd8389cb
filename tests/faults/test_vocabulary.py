"""Comboboxes and menus with real input, on GTK 3. `nox -s forms` tries every toolkit."""

from support.projects import REPOSITORY

FORMS = REPOSITORY / "tests/forms"
CONFIG = """
name = "calc"

[apps.gtk3]
command = ["/usr/bin/python3", "gtk3.py"]
toolkit = "gtk3"

[lanes.native]
paths = ["lanes/native"]
"""
CELLS = """
@pytest.mark.cell(app="gtk3")
def test_form(app):
    size, country, city = (app.get_by_label(name) for name in ("Size", "Country", "City"))
    country.select_option("Country 97")
    with pytest.raises(Exception, match="'Huge' of combobox .* matches nothing"):
        size.select_option("Huge", timeout=0)
    city.select_option("Rome")
    city.fill("Lima")
    expect(city).to_have_value("Lima")
    app.get_by_role("button", name="Save").click()
    expect(app.get_by_text("/plain/Small/Country 97/Lima", exact=True)).to_be_visible()
    app.get_by_role("menuitem", name="File").click()
    app.get_by_role("menu", name="File").get_by_role("menuitem", name="Export").click()
    app.get_by_role("menu", name="Export").get_by_role("menuitem").click()
    expect(app.get_by_text("Exported", exact=True)).to_be_visible()
"""


def test_comboboxes_and_menus(new_project):
    project = new_project(CONFIG, CELLS)
    project.write("gtk3.py", (FORMS / "apps/gtk3.py").read_text())
    project.commit()
    done = project.desklane("e2e")
    assert done.returncode == 0, done.output
    assert project.results()["calc-form"]["test_status"] == "pass"
