"""AT-SPI's roles in ARIA's words."""

from desklane.desktop.linux.atspi import roles
from desklane.records.tree import ROLES


def test_every_role_of_the_platform_can_be_asked_for():
    parents = ("", "listbox", "menubar")
    assert {roles.role_name(n, "", p) for n in range(140) for p in parents} == set(ROLES)
