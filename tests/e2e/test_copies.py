"""A copied build directory depends on its own files, and the relative depfile paths for that cause no cycles."""
import pytest

from project import Project
from rules import Rule


@pytest.mark.slow_except_first
@pytest.mark.parametrize("change", ["data/2.txt", "first/name", "py/helper.py", "odd;name/in"])
@pytest.mark.parametrize("tool, in_source", [("ninja", False), ("make", False), ("make", True)])
def test_a_copied_project_depends_on_its_own_files(tmp_path, tool, change, in_source):
    original, copy = Project(tmp_path / "a"), Project(tmp_path / "b")
    if in_source:
        original.src, copy.src = original.build, copy.build
    files = {"data/1.txt": "", "first/keep": "", "second/name": "", "odd;name/in": "", "py/helper.py": "",
             "py/main.py": "import helper; print(open(helper.__file__).read(), end='')"}
    script = ('cd "$(dirname "$0")"; { cat data/*.txt "odd;name/in"; cat first/name || cat second/name; '
              'python3 -B py/main.py; } > ../build/out 2>/dev/null')
    original.write(files)
    rule = Rule(original, tool, script)
    rule.build()
    original.run_shell(f"rm -r {copy.root}; cp -a {original.root} {copy.root}")
    rule.project = copy
    rule.build()
    copy.write({change: "'new'"})
    assert "ran" in rule.build() and copy.read("down") == "'new'"
    assert "ran" not in rule.build()


@pytest.mark.parametrize("later_step, reads, padding", [
    ("../src/site: copy", "../src/site/*", 0), ("docs: phony", "docs/*", 0), (".docs: phony", ".docs/*", 0),
    ("../src/site/a: copy", "$$PWD/../src/site/a", 0), ("../src/site/a: copy", "$$PWD/../src/site/a", 200000)])
def test_a_relative_path_alias_makes_no_cycle(project, later_step, reads, padding):
    project.write({"site/a": ""})
    project.write({"docs/a": "", ".docs/a": "", "build.ninja": f"""#{'.' * padding}
rule gen
  command = truedep run --restat --stdout out -- sh -c 'cat {reads}'
  depfile = out.d
  deps = gcc
  restat = 1
rule copy
  command = test -d $out || cmp -s $in $out || cp $in $out
  restat = 1
build out: gen
build {later_step} out
"""}, project.build)
    project.run_shell("ninja && ninja && ninja")


@pytest.mark.parametrize("tool, name, text", [
    ("ninja", "build.ninja", "rule gen\n  command = cd sub && truedep run --restat --stdout out -- %s\n"
                             "  depfile = sub/out.d\n  deps = gcc\n  restat = 1\nbuild sub/out: gen\n"),
    ("make", "Makefile", "../src/out: ; cd ../tools && truedep run --format make --stdout $@ -- %s\n"
                         "-include ../src/out.d\n")])
def test_a_rule_that_changes_directory_becomes_up_to_date(project, tool, name, text):
    project.write({"data/in": "", "../tools/keep": ""})
    project.write({name: text % f"cat {project.src}/data/in"}, project.build)
    assert "truedep" in project.run_shell(tool) and "truedep" not in project.run_shell(tool)
