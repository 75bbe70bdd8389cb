"""Telling which fields hold a password, so that what is typed into them is masked."""

import re

from desklane.records.tree import Node

_LABEL = re.compile(
    r"pass[ -]?(word|phrase|code)|passwd|\bpin\b|secret|token"
    r"|(api|access|private|licen[cs]e)[ _-]?key"
    r"|passwort|kennwort|mot de passe|contraseña|senha|wachtwoord|lösenord|hasło|пароль"
    r"|パスワード|密码|密碼|비밀번호",
    re.I,
)
# A field such as "Search passwords" or "Password hint" holds ordinary text.
_ABOUT_ONE = re.compile(r"\b(search|filter|find|hint|length|name|file|path|url|count)\b", re.I)
DOTS = "•●*∙·○■"


def is_password_field(node: Node) -> bool:
    """Return whether the widget is a field that hides its text or is labelled as a password."""
    if "password" in node.states:
        return True
    if node.role != "textbox" or "multiline" in node.states:
        return False
    is_labelled = bool(_LABEL.search(node.name)) and not _ABOUT_ONE.search(node.name)
    return is_labelled or bool(node.text and not node.text.strip(DOTS))
