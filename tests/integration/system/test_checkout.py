import os
import shutil

import pytest
from support.projects import git

from desklane.errors import UsageError
from desklane.system.git import Checkout


def test_detached_shallow_and_subfolder_checkouts_resolve(project, command, tmp_path):
    (project.root / "deep").mkdir()
    git(project.root, "mv", "desklane.toml", "lanes", "deep")
    sha = project.commit()
    git(tmp_path, "clone", "--quiet", "--depth=1", project.root.as_uri(), "clone")
    git(tmp_path / "clone", "checkout", "--quiet", "--detach")
    assert command("resolve", cwd=tmp_path / "clone/deep/lanes") == (0, f"{sha}\n")
    assert command("resolve", "--ref", sha[:8], cwd=tmp_path / "clone/deep") == (0, f"{sha}\n")
    code, printed = command("resolve", "--ref", "HEAD~1", cwd=tmp_path / "clone/deep")
    assert (code, "shallow" in printed) == (2, True)


def test_an_annotated_tag_resolves_to_its_commit(project):
    git(project.root, "tag", "--annotate", "--message=one", "v1")
    assert Checkout(project.root).resolve("v1") == git(project.root, "rev-parse", "HEAD")


def test_every_change_but_our_own_makes_the_tree_dirty(project):
    checkout = Checkout(project.root)
    project.write("lanes/native/__pycache__/test_calc.pyc", "")
    assert checkout.dirty_paths() == []
    project.write("desklane.toml", "# changed")
    project.write("new é.txt", "")
    project.write("summary.md", "the user's own")
    assert checkout.dirty_paths() == ["desklane.toml", "new é.txt", "summary.md"]


@pytest.mark.parametrize("object_format", ["sha1", "sha256"])
@pytest.mark.parametrize("kind", ["plain", "link", "worktree", "submodule"])
def test_each_kind_of_checkout_reads_alike(tmp_path, monkeypatch, object_format, kind):
    top, init = tmp_path / "my $HOME é", ("init", f"--object-format={object_format}")
    (top / "the äpp").mkdir(parents=True)
    (top / "the äpp/ü 1.txt").write_text("committed")
    git(top, *init)
    git(top, "add", ".")
    git(top, "commit", "--message=the first")
    sha = git(top, "rev-parse", "HEAD")
    if kind == "worktree":
        git(top, "worktree", "add", "--detach", top := tmp_path / "linked é")
    elif kind == "submodule":
        git(tmp_path, *init, "outer")
        git(tmp_path / "outer", "-c", "protocol.file.allow=always", "submodule", "add", top, "in")
        top = tmp_path / "outer/in"
    git(top, "config", "core.quotePath", "false")
    (folder := top / "the äpp").joinpath("ü 1.txt").write_text("changed")
    (folder / "ü 2.txt").touch()
    if kind == "link":
        (folder := tmp_path / "link").symlink_to(top / "the äpp")
    # As inside a hook of another repository.
    for name in ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE"):
        monkeypatch.setenv(name, str(tmp_path / "elsewhere"))

    checkout = Checkout(folder)
    assert (checkout.top, checkout.head(), checkout.resolve(":/first")) == (top, sha, sha)
    assert checkout.dirty_paths() == ["the äpp/ü 1.txt", "the äpp/ü 2.txt"]
    assert [checkout.committed_text(f"ü {n}.txt") for n in (1, 2)] == ["committed", ""]
    with checkout.worktree(sha) as twin:
        assert (twin / "ü 1.txt").read_text() == "committed"
    for ref in ("^HEAD", "--all", "HEAD^{tree}", ""):
        with pytest.raises(UsageError, match="is no commit"):
            checkout.resolve(ref)


def test_ci_refuses_a_dirty_tree(project):
    project.write("stray.txt", "")
    assert project.desklane("resolve").returncode == 0
    refused = project.desklane("resolve", CI="true")
    assert (refused.returncode, refused.stdout) == (3, "")
    assert "stray.txt" in refused.stderr


def test_a_worktree_brings_submodules_and_leaves_no_trace(project, new_project, monkeypatch):
    for name, value in {"COUNT": "1", "KEY_0": "protocol.file.allow", "VALUE_0": "always"}.items():
        monkeypatch.setenv(f"GIT_CONFIG_{name}", value)
    git(project.root, "submodule", "add", new_project().root, "vendor")
    sha = project.commit()
    project.write(".git/hooks/post-checkout", "#!/bin/sh\nexit 1\n", executable=True)
    config = (project.root / ".git/config").read_text()
    index = (project.root / ".git/index").read_bytes()
    # As inside a git hook.
    monkeypatch.setenv("GIT_INDEX_FILE", str(project.root / ".git/index"))
    with Checkout(project.root).worktree(sha) as folder:
        assert (folder / "vendor/desklane.toml").exists()
        assert Checkout(folder).head() == sha
    assert not folder.exists()
    assert len(git(project.root, "worktree", "list").splitlines()) == 1
    assert (project.root / ".git/config").read_text() == config
    assert (project.root / ".git/index").read_bytes() == index


def test_no_repository_and_no_commit_say_what_to_do(project, command):
    shutil.rmtree(project.root / ".git")
    code, printed = command("e2e", cwd=project.root)
    assert (code, "git init" in printed) == (2, True)
    git(project.root, "init", "--quiet")
    code, printed = command("e2e", cwd=project.root)
    assert (code, "has no commit" in printed) == (2, True)


def test_missing_git_names_its_package(project):
    done = project.desklane("e2e", PATH="/nonexistent")
    assert (done.returncode, "apt-get install git" in done.output) == (3, True)


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can give a folder away")
def test_a_repository_that_git_distrusts_gets_gits_own_remedy(project):
    os.chown(project.root, 65534, 65534)
    done = project.desklane("resolve", GIT_CONFIG_GLOBAL=os.devnull, GIT_CONFIG_NOSYSTEM="1")
    assert (done.returncode, "safe.directory" in done.output) == (3, True)
