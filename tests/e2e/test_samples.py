"""The greeting sample under each build tool, and the demo."""
import shutil

import pytest

from project import ROOT


@pytest.mark.slow_except_first
@pytest.mark.parametrize("setup, build", [
    ("true", "ninja -f ../build.ninja"), ("true", "make -f ../Makefile"), ("meson setup . ..", "ninja")])
def test_greeting(project, setup, build):
    shutil.copytree(ROOT / "samples/greeting", project.root, dirs_exist_ok=True)
    project.src = project.root
    project.run_shell(setup)

    def build_changes_executable():
        before = project.run_shell("stat -c %y hello || true")
        project.run_shell(build)
        assert "truedep run" not in project.run_shell(build + " -v" * ("ninja" in build))
        return project.run_shell("stat -c %y hello") != before

    assert build_changes_executable() and project.run_shell("./hello") == "Hello, world\n"
    project.append("include/unused.m4")
    assert not build_changes_executable()
    project.run_shell("touch ../include/name.m4")
    assert not build_changes_executable() and "skipped" in project.run_shell("truedep why greeting.h")
    project.run_shell("sed -i s/world/there/ ../include/name.m4")
    assert build_changes_executable() and project.run_shell("./hello") == "Hello, there\n"
    project.run_shell("rm greeting.h")
    assert build_changes_executable() and project.run_shell("./hello") == "Hello, there\n"


def test_demo(project):
    first, unread, read, restored, touched = project.run_shell(f"{ROOT}/samples/demo").split("\n== ")[1:]
    assert "cc hello" in first and "Hello, world" in first
    assert "no work to do" in unread
    assert "name.m4 changed" in read and "Hello, truedep" in read
    assert "Hello, world" in restored
    assert "cc hello" not in touched and "was last skipped" in touched
