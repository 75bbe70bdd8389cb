import zipfile

import pytest

from desklane import expect


@pytest.mark.cell(app="localc")
def test_sums_formats_and_saves(app):
    role, saved = app.get_by_role, app.home / "stock.ods"
    role("dialog", name="Tip of the Day").get_by_role("button", name="OK").click()

    role("cell", name="B2", exact=True).click()
    app.type("12\n30\n=SUM(B2:B3)\n")
    total = role("cell", name="B4", exact=True)
    expect(total).to_have_text("42")
    total.click()
    role("toolbar", name="Formatting").get_by_role("button", name="Bold").click()
    role("toolbar", name="Formatting").get_by_role("button", name="Add Decimal Place").click()

    role("menuitem", name="Sheet", exact=True).click()
    role("menuitem", name="Rename Sheet").click()
    dialog = role("dialog", name="Rename Sheet")
    dialog.get_by_role("textbox").fill("Stock")
    dialog.get_by_role("button", name="OK").click()
    expect(role("tab", name="Stock")).to_be_selected()

    role("toolbar", name="Standard").get_by_role("button", name="Save", exact=True).click()
    role("dialog", name="Save").choose_file(saved)

    def content():
        with zipfile.ZipFile(saved) as archive:
            return archive.read("content.xml").decode()

    expect.poll(content).to_contain('table:formula="of:=SUM([.B2:.B3])"')
    for piece in ('table:name="Stock"', 'fo:font-weight="bold"', "<text:p>42.0</text:p>"):
        assert piece in content()
