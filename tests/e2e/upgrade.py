"""Build directories, settings and baselines from the last release work after this tree is installed over it.

`make test-upgrade` builds the release and runs this file, which pytest does not collect by default.
"""
import os
import re
import shutil
from pathlib import Path

import pytest

from audit_project import run_audit
from project import PREFIX, ROOT, TRUEDEP, Project
from rules import Rule

RELEASED_TREE = Path(os.environ["TRUEDEP_RELEASED_TREE"])
SETTINGS = """\
ignore: [include/ignored.m4]
tools:
  m4:
    ignore: [include/ignored-for-m4.m4]
    always-check: false
    tracer: auto
  checked.sh:
    always-check: true
  busybox:
    tracer: shim
accept:
  - {kind: unused-input, output: accepted, path: unread, reason: planned}
"""
IGNORED_FILES = ["include/ignored.m4", "include/ignored-for-m4.m4"]
SOURCES = {
    "truedep.yaml": SETTINGS, "in": "in\n", "unread": "unread\n", "main.c": "int main(void) {}\n",
    "greeting.h.m4": "".join(f"include(`../{name}')dnl\n" for name in ["include/name.m4", *IGNORED_FILES]),
    "include/name.m4": "old\n", **dict.fromkeys(IGNORED_FILES, ""),
}
# Each output has an unused input. The baseline lists one finding, and the settings accept the other.
OUTPUTS_WITH_FINDINGS = ["known", "accepted"]


def read_documented_rule(language):
    return re.search(rf"```{language}\n(.*?)```", (RELEASED_TREE / "docs/run.md").read_text(), re.DOTALL)[1]


def configure_ninja(project):
    project.write({"build.ninja": read_documented_rule("ninja") + "build greeting.h: m4 ../greeting.h.m4\n"
                   "rule copy\n  command = cp $in $out\n"
                   + "".join(f"build {name}: copy ../in | ../unread\n" for name in OUTPUTS_WITH_FINDINGS)},
                  project.build)


def configure_make(project, rules):
    project.write({"Makefile": f".PHONY: all\nall: greeting.h {' '.join(OUTPUTS_WITH_FINDINGS)}\n{rules}"
                   + "".join(f"{name}: ../in ../unread\n\tcp $< $@\n" for name in OUTPUTS_WITH_FINDINGS)},
                  project.build)


def configure_meson(project):
    project.write({"meson.build": "project('p')\n"
                   + read_documented_rule("meson").replace("custom_target(", "custom_target(build_by_default: true, ")
                   + "".join(f"custom_target(input: 'in', output: '{name}', depend_files: 'unread', "
                             "build_by_default: true, command: ['cp', '@INPUT@', '@OUTPUT@'])\n"
                             for name in OUTPUTS_WITH_FINDINGS)})
    project.run_shell("meson setup . ..")


def configure_cmake(project, generator, uses_flag):
    function = "add_custom_command" if uses_flag else "truedep_add_custom_command"
    project.write({"CMakeLists.txt": "cmake_minimum_required(VERSION 3.24)\nproject(p NONE)\n"
                   + "find_package(Truedep REQUIRED)\n" * (not uses_flag)
                   + f"{function}(OUTPUT greeting.h COMMAND m4 ../greeting.h.m4 > greeting.h)\n"
                   + "".join(f"{function}(OUTPUT {name} COMMAND cp ../in {name} DEPENDS in unread)\n"
                             for name in OUTPUTS_WITH_FINDINGS)
                   + f"add_custom_target(t ALL DEPENDS greeting.h {' '.join(OUTPUTS_WITH_FINDINGS)})\n"})
    option = (f"PROJECT_TOP_LEVEL_INCLUDES={project.prefix}/lib/cmake/Truedep/TruedepAuto.cmake" if uses_flag
              else f"PREFIX_PATH={project.prefix}")
    project.run_shell(f"cmake -G '{generator}' -DCMAKE_{option} ..")


# name: (build command, function that configures a project)
BUILDS = {
    "ninja": ("ninja", configure_ninja),
    "make": ("make", lambda project: configure_make(project, read_documented_rule("make"))),
    "make-stamp": ("make", lambda project: configure_make(
        project, (RELEASED_TREE / "samples/greeting/Makefile").read_text())),
    "meson": ("ninja", configure_meson),
    "cmake-flag-ninja": ("ninja", lambda project: configure_cmake(project, "Ninja", True)),
    "cmake-flag-make": ("make", lambda project: configure_cmake(project, "Unix Makefiles", True)),
    "cmake-function-ninja": ("ninja", lambda project: configure_cmake(project, "Ninja", False)),
    "cmake-function-make": ("make", lambda project: configure_cmake(project, "Unix Makefiles", False)),
}


def install_truedep(project, source_tree, build_directory):
    project.run_shell(f"make -s -C {source_tree} install BUILD={build_directory} PREFIX={project.prefix}")
    executable = Path(project.run_shell("command -v truedep").strip())
    assert executable.read_bytes() == (build_directory / "bin/truedep").read_bytes()


@pytest.fixture
def project(tmp_path):
    """A project whose PATH has the released truedep, and an m4 that prints `@ran`."""
    project = Project(tmp_path / "project")
    project.src, project.prefix = project.root, tmp_path / "prefix"
    project.write({"m4": f'#!/bin/sh\necho @ran >&2\nexec {shutil.which("m4")} "$@"\n'}, tmp_path / "tools")
    (tmp_path / "tools/m4").chmod(0o755)
    project.env["PATH"] = project.env["PATH"].replace(str(TRUEDEP.parent), f"{project.prefix}/bin:{tmp_path}/tools")
    project.write(SOURCES)
    install_truedep(project, RELEASED_TREE, RELEASED_TREE / "build")
    return project


@pytest.mark.parametrize("first_action", ["build", "edit", "audit"])
@pytest.mark.parametrize("build_name", BUILDS)
def test_an_existing_build_directory_works_after_an_upgrade(project, build_name, first_action):
    build_command, configure_project = BUILDS[build_name]

    def count_generator_runs():
        return project.run_shell(build_command).splitlines().count("@ran")

    def assert_baseline_applies():
        findings = run_audit(project, ". --baseline ../baseline.json")
        assert project.status == 0, project.output
        assert ("unused-input", "known", "unread") in findings
        assert [finding["reason"] for finding in project.report["accepted"]] == ["planned"]

    configure_project(project)
    assert count_generator_runs() == 1 and project.read("greeting.h") == "old\n"
    project.run_shell("truedep audit . --json ../baseline.json", 1)
    assert count_generator_runs() == 0

    install_truedep(project, ROOT, PREFIX)
    if first_action == "audit":
        assert_baseline_applies()
    if first_action != "edit":
        # A state file in an older format counts as absent, which may cost one run.
        assert count_generator_runs() <= 1 and project.read("greeting.h") == "old\n"
        assert count_generator_runs() == 0
        if build_name.startswith("cmake"):
            project.run_shell("echo restored > ../include/name.m4; touch -d 2001-01-01 ../include/name.m4")
            assert count_generator_runs() == 1 and project.read("greeting.h") == "restored\n"

    for text in ("new\n", "newer\n"):
        project.write({"include/name.m4": text})
        assert count_generator_runs() == 1 and project.read("greeting.h") == text
        assert count_generator_runs() == 0
    assert "up to date" in project.run_shell("truedep why greeting.h")

    for name in IGNORED_FILES:
        project.append(name, "ignored\n")
        assert count_generator_runs() == 0
    assert_baseline_applies()


@pytest.mark.parametrize("tool", ["ninja", "make"])
def test_the_always_check_setting_applies_after_an_upgrade(project, tool):
    project.src = project.root / "src"
    rule = Rule(project, tool, "cat ../in > out")
    project.run_shell("mv ../src/gen.sh ../src/checked.sh; sed -i s/gen.sh/checked.sh/ *")
    assert "ran" in rule.build() and "ran" not in rule.build()

    install_truedep(project, ROOT, PREFIX)
    for text in ("new", "newer"):
        project.run_shell(f"cp -p ../in ../reference; printf {text} > ../in; touch -r ../reference ../in")
        assert "ran" in rule.build() and project.read("down") == text
        assert "ran" not in rule.build()


def test_the_tracer_setting_applies_after_an_upgrade(project):
    command = "truedep run --stdout out -- busybox cat ../in"
    assert "busybox is statically linked" in project.run_shell(command)
    install_truedep(project, ROOT, PREFIX)
    assert "busybox is statically linked" in project.run_shell(command)
