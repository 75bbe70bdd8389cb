"""One form, as each real toolkit described it, gives the same locators the same widgets."""

import pytest
from support.stored_trees import FOLDER, read_stored

from desklane.driver import query
from desklane.driver.query import Query, by_label, by_role, by_text
from desklane.driver.routes.chooser import has_chosen
from desklane.errors import ActionError

PAGES = ["firefox", "chromium", "webkitgtk"]
QUICK = ["quick", "quick-newest"]
ALL = ["gtk2", "gtk3", "gtk4", "qt", *QUICK, "swing", "slint", *PAGES]


def each(*but):
    return pytest.mark.parametrize("toolkit", [name for name in ALL if name not in but])


def form(toolkit, scene="form"):
    """A browser's own bars are left out."""
    tree = read_stored(f"{toolkit}-{scene}")
    return one(tree, "document", "Order form") if toolkit in PAGES else tree


def find(tree, role, name=None):
    return Query((by_role(role, name, False),)).find(tree)


def one(tree, role, name=None):
    (node,) = find(tree, role, name)
    return node


def names(nodes):
    return [node.name for node in nodes]


@pytest.mark.parametrize("name", sorted(path.stem for path in FOLDER.glob("*.jsonl")))
def test_no_widget_is_in_a_tree_twice(name):
    refs = [node.ref for node in read_stored(name).walk() if node.ref]
    assert len(refs) == len(set(refs)) > 5


@each()
def test_the_controls_have_their_roles_and_labels(toolkit):
    tree = form(toolkit)
    field = one(tree, "textbox", "Name")
    assert "editable" in field.states
    assert "multiline" not in field.states
    assert query.is_checked(one(tree, "checkbox", "Gift")) is False
    assert one(tree, "button", "Save").bounds.area
    tabs = find(tree, "tab")
    assert [(tab.name, "selected" in tab.states) for tab in tabs] == [
        ("Details", True),
        ("Items", False),
    ]
    for label in ("Name", "Size", "Details"):
        assert len(Query((by_label(label, False),)).find(tree)) == 1


@each("slint")
def test_a_combobox_has_its_choice_as_its_value(toolkit):
    tree = form(toolkit)
    size = one(tree, "combobox", "Size")
    assert query.value_of(size) == "Small"
    assert "editable" not in size.states
    assert not find(size, "textbox")
    assert one(tree, "combobox", "Small") is size
    assert has_chosen("Small", size, size)
    assert not has_chosen("Large", size, size)


def test_a_combobox_that_tells_no_choice_has_chosen_nothing():
    size = one(form("slint"), "combobox", "Size")
    assert not has_chosen("Small", size, size)
    with pytest.raises(ActionError, match="tells no choice"):
        query.value_of(size)


@each("gtk4", "slint", *PAGES)
def test_a_combobox_with_a_field_is_editable(toolkit):
    tree = form(toolkit)
    (city,) = Query((by_label("City", False),)).find(tree)
    assert (city.role, query.value_of(city)) == ("combobox", "Oslo")
    assert "editable" in city.states
    assert one(city, "textbox").text == "Oslo"


@each("chromium")
def test_an_open_combobox_has_each_option_once_and_beside_it(toolkit):
    tree = read_stored(f"{toolkit}-options")
    size = one(tree, "combobox", "Size")
    options = Query((query.option_of(size, None),)).find(tree)
    assert names(options) == ["Small", "Medium", "Large"]
    assert all(size.bounds.x <= option.bounds.centre.x < size.bounds.right for option in options)
    assert abs(options[0].bounds.y - size.bounds.bottom) < 60
    if toolkit not in ("gtk2", "gtk3", "webkitgtk"):
        assert find(size, "option") == options
        assert not find(tree, "dialog")
        assert not find(tree, "menu")


@each("slint")
def test_a_menu_bar_holds_items_and_a_closed_menu_is_absent(toolkit):
    tree = form(toolkit)
    assert names(find(one(tree, "menubar"), "menuitem")) == ["File", "View"]
    assert names(find(tree, "menuitem")) == ["File", "View"]
    assert not find(tree, "menu")


@each()
def test_an_open_menu_holds_its_items(toolkit):
    tree = form(toolkit, "menus")
    menu, submenu = find(tree, "menu")
    assert names(find(menu, "menuitem"))[:3] == ["New", "Export", "As CSV"]
    assert submenu.bounds.contains(one(submenu, "menuitem").bounds.centre)
    assert menu.bounds.contains(one(menu, "menuitem", "New").bounds.centre)
    assert len(Query((by_text("As CSV", False),)).find(tree)) == 1
    assert len(Query((by_label("Export", False),)).find(tree)) == 1
    if toolkit not in PAGES:
        assert one(one(tree, "menuitem", "Export"), "menu", "Export") is submenu


@each("gtk2", *QUICK)
def test_a_list_has_options(toolkit):
    fruit = one(form(toolkit, "menus"), "listbox", "Fruit")
    assert names(find(fruit, "option")) == ["Apple", "Banana", "Cherry"]


@each(*QUICK)
def test_a_table_has_headers_rows_and_cells(toolkit):
    table = one(form(toolkit, "menus"), "table", "Stock")
    part, count = find(table, "columnheader")
    assert (part.name, count.name) == ("Part", "Count")
    cells = find(one(table, "row", "Nut"), "cell")
    assert names(cells) == ["Nut", "7"]
    assert count.bounds.x <= cells[1].bounds.centre.x < count.bounds.right


def test_an_entry_of_swing_is_found_again_as_another_object():
    tree = form("swing", "menus")
    banana = one(tree, "option", "Banana")
    earlier = type(banana)(role="option", name="", children=[])
    earlier.ref = banana.ref.replace("/", "/9", 1)
    assert query.find_again(earlier, tree) is banana


def test_writer_has_one_menu_bar():
    tree = read_stored("writer-start")
    assert one(one(tree, "menubar"), "menuitem", "File") is one(tree, "menuitem", "File")
