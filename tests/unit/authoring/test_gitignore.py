"""The lines that `init` adds to a .gitignore, however that was saved."""

import codecs

import pytest

from desklane.authoring.repository import update_gitignore, wanted_lines

OTHERS = ["/artifacts/", "/.desklane/state/", "/.desklane/uploads/", "/.venv/", "__pycache__/"]


@pytest.mark.parametrize(
    ("mark", "encoding"), [(b"", "utf-8"), (codecs.BOM_UTF8, "utf-8"), (b"", "cp1252")]
)
def test_missing_lines_are_added_once_with_the_files_own_ending(tmp_path, mark, encoding):
    content = mark + ".nox\r\ncafé\r\n#/.venv/".encode(encoding)
    (path := tmp_path / ".gitignore").write_bytes(content)
    assert update_gitignore(tmp_path, "calc") == "added lines to .gitignore"
    assert update_gitignore(tmp_path, "calc") == "kept .gitignore, which has every line"
    assert path.read_bytes() == content + "\r\n".join(["", *OTHERS, ""]).encode()


@pytest.mark.parametrize(
    "content",
    [
        *(".nox\r\n".encode(name) for name in ("utf-16", "utf-16-le", "utf-16-be", "utf-32")),
        codecs.BOM_UTF16_LE,
        codecs.BOM_UTF16_BE,
    ],
)
def test_a_file_that_git_cant_read_is_left_alone(tmp_path, content):
    (path := tmp_path / ".gitignore").write_bytes(content)
    message = update_gitignore(tmp_path, "calc")
    assert "save it as UTF-8, and have git ignore /artifacts/ " in message
    assert path.read_bytes() == content


@pytest.mark.parametrize("content", [b"  /.nox/\n", b"build\r/.nox/\r"])
def test_a_line_that_git_reads_otherwise_doesnt_count(tmp_path, content):
    (path := tmp_path / ".gitignore").write_bytes(content)
    update_gitignore(tmp_path, "calc")
    assert b"\n/.nox/\n" in path.read_bytes().removeprefix(content)


def test_a_users_own_artifacts_folder_is_not_ignored(tmp_path):
    (tmp_path / "artifacts/logos").mkdir(parents=True)
    assert wanted_lines(tmp_path, "calc")[0] == "/artifacts/calc/"
