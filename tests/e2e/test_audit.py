"""The findings of an audit, and the absence of false positives."""
import pytest

from audit_project import (SOURCES, TOOLS, build_steps, configure_cmake, get_step, run_audit, summarize_findings,
                           write_build, write_ninja_file)
from project import PREFIX

HAND_WRITTEN = ["ninja", "make"]


@pytest.mark.parametrize("tool", TOOLS)
def test_reports_each_finding_kind_without_false_positives(project, tool):
    write_build(project, tool, [
        ("ok.out", "~/a", "cat ~/a > ok.out"),
        ("indirect.out", "ok.out", "cat ok.out ~/a > indirect.out"),
        ("scratch.out", "~/b", "cp ~/b scratch.part && mv scratch.part scratch.out"),
        ("broad.out", "~/a ~/unread", "cat ~/a > broad.out"),
        ("missing.out", "~/a", "cat ~/a ~/b > missing.out"),
        ("race.out", "~/c", "cat ~/c ok.out > race.out"),
        ("left.out", "~/a", "tee extra < ~/a > left.out"),
        ("one.out", "~/a", "tee both < ~/a > one.out"),
        ("two.out", "~/b", "tee both < ~/b > two.out"),
        ("endless.out", "~/c", "cp ~/c misspelt"),
    ])
    assert run_audit(project) == {
        ("unused-input", "broad.out", "unread"), ("missing-input", "missing.out", "b"),
        ("unordered-input", "race.out", "ok.out"), ("undeclared-output", "left.out", "extra"),
        ("output-conflict", "one.out", "both"), ("output-conflict", "two.out", "both"),
        ("never-settles", "endless.out", "endless.out"), ("undeclared-output", "endless.out", "misspelt"),
    }
    assert get_step(project, "indirect.out")["used"] == {"ok.out", "a"}
    assert "it writes misspelt, and never its output endless.out" in project.output


@pytest.mark.parametrize("tool", TOOLS)
def test_stamp_files_propagate_dependencies(project, tool):
    build_steps(project, tool, [
        ("inputs.stamp", "~/a ~/b", "touch inputs.stamp"),
        ("dated", "~/c", "echo done > dated"),
        ("x.out", "inputs.stamp dated", "cat ~/a ~/b ~/c > x.out"),
    ])
    assert run_audit(project) == set()


@pytest.mark.parametrize("tool", ["make", "cmake-ninja", "cmake-make"])
def test_an_unchanged_output_does_not_propagate_dependencies(project, tool):
    build_steps(project, tool, [
        ("mid", "~/a", "head -c1 ~/a > mid.new && cmake -E copy_if_different mid.new mid && rm mid.new"),
        ("x.out", "mid", "cat mid ~/a > x.out"),
    ])
    assert run_audit(project) == {("missing-input", "x.out", "a")}


@pytest.mark.parametrize("rule, expected", [("run", set()), ("keep", {("missing-input", "x", "a")})])
def test_ninja_skips_dependent_steps_only_with_restat(project, rule, expected):
    project.write(SOURCES)
    write_ninja_file(project, f"build mid: {rule} ../src/a\n  line = cmp -s ../src/a mid || cp ../src/a mid\n"
                     "build x: run mid\n  line = cat mid ../src/a > x\n")
    assert run_audit(project) == expected


def test_phony_aliases_are_dependencies_but_order_only_inputs_are_not(project):
    project.write(SOURCES)
    write_ninja_file(project, "build sources: phony ../src/a ../src/unread\n"
                     "build made: run sources\n  line = cat ../src/a > made\n"
                     "build late: run || made\n  line = cat made > late\n"
                     "build idle: run ../src/b || made\n  line = cat ../src/b > idle\n"
                     "build dir: run\n  line = mkdir dir\n"
                     "build dir/x: run ../src/b || dir\n  line = cat ../src/b > dir/x\n")
    assert run_audit(project) == {("unused-input", "made", "unread"), ("missing-input", "late", "made"),
                                  ("unused-ordering", "idle", "made")}


def test_a_path_alias_does_not_order_steps(project):
    project.write(SOURCES)
    write_ninja_file(project, "build made: run ../src/a\n  line = cp ../src/a made\n"
                     f"build x: run {project.build}/made\n  line = cp made x\n")
    project.run_shell("ninja made && ninja")
    assert run_audit(project) == {("unordered-input", "x", "made")}


@pytest.mark.parametrize("tool", HAND_WRITTEN)
def test_existence_checks_and_unread_arguments_are_only_notes(project, tool):
    build_steps(project, tool, [("x.out", "~/a ~/b", "test -f ~/c && sh -c 'cat ~/a' ~/b > x.out")])
    assert run_audit(project) == set()
    assert summarize_findings(project.report["notes"]) == {("missing-input", "x.out", "c"),
                                                           ("unused-input", "x.out", "b")}


@pytest.mark.slow_except_first
@pytest.mark.parametrize("declared, expected",
                         [("~/helper.py", set()), ("", {("missing-input", "x", "helper.py")})])
def test_reading_bytecode_counts_as_reading_its_source(project, declared, expected):
    project.write({"gen.py": "import json, helper\nprint(helper.X)\n", "helper.py": "X = 1\n"})
    build_steps(project, "ninja", [("x", f"~/gen.py {declared}", "python3 ~/gen.py > x")])
    assert list(project.src.glob("__pycache__/helper.*.pyc"))
    assert run_audit(project) == expected


@pytest.mark.parametrize("tool", HAND_WRITTEN)
def test_links_and_commands_that_refuse_to_overwrite_give_no_findings(project, tool):
    project.write({"real/d": "d\n"})
    (project.src / "linked").symlink_to("real")
    (project.src / "alias").symlink_to("a")
    build_steps(project, tool, [
        ("soft", "~/a", "ln -s ~/a soft"),
        ("hard", "~/b", "ln ~/b hard"),
        ("x", "soft ~/linked/d", "cat soft ~/real/d > x"),
        ("y", "~/alias", "cat ~/a > y; chmod a-w y"),
        ("z.gz", "~/c", "cp ~/c z && gzip z"),
    ])
    assert run_audit(project) == set()


def test_depfiles_declare_inputs_but_do_not_order_steps(project):
    project.write({"m.c": '#include "g.h"\n#include "h.h"\nint main(){}\n', "h.h": "", "x.h": "",
                   "g.in": "//\n"})
    write_ninja_file(project, "rule cc\n  command = echo ran >> ../log && cc -I. -MD -MF $out.d -c $in -o $out\n"
                     "  depfile = $out.d\n  deps = gcc\n"
                     "build g.h: run ../src/g.in\n  line = cp ../src/g.in g.h\n"
                     "build good.o: cc ../src/m.c || g.h\nbuild racy.o: cc ../src/m.c | ../src/x.h\n")
    project.run_shell("ninja g.h && ninja && rm ../log")
    assert run_audit(project) == {("unordered-input", "racy.o", "g.h"), ("unused-input", "racy.o", "x.h")}
    assert get_step(project, "good.o")["used"] == {"m.c", "g.h", "h.h"}
    assert not (project.root / "log").exists()


@pytest.mark.parametrize("tool", HAND_WRITTEN)
def test_the_all_option_traces_compilers(project, tool):
    project.write({"m.c": '#include "h.h"\nint main(){}\n', "h.h": "\n"})
    build_steps(project, tool, [("m.o", "~/m.c", "cc -c ~/m.c -o m.o"), ("m", "m.o", "cc m.o -o m")])
    assert run_audit(project) == set()
    assert "1 compile step without a depfile" in project.output
    assert run_audit(project, ". --all") == {("missing-input", "m.o", "h.h")}


@pytest.mark.slow_except_first
@pytest.mark.parametrize("tool", TOOLS[2:])
def test_cmake_ordering_is_checked_per_target(project, tool):
    project.write({"uses.c": '#include "g.h"\n', "plain.c": "int x;\n", "main.c": "int main(){}\n",
                   "g.in": "//\n"})
    configure_cmake(project, tool, """
add_custom_command(OUTPUT g.h g2.h BYPRODUCTS side DEPENDS g.in
  COMMAND tee g.h g2.h < ${CMAKE_SOURCE_DIR}/g.in > side)
add_custom_target(headers DEPENDS g.h)
add_custom_target(banner ALL COMMAND echo hello)
include_directories(${CMAKE_BINARY_DIR})
add_library(good uses.c plain.c)
add_library(idle plain.c)
add_library(racy uses.c)
add_executable(main main.c)
target_link_libraries(main good)
add_dependencies(good headers)
add_dependencies(idle headers)
install(TARGETS main)
""", "C")
    project.run_shell("cmake --build . --target headers && cmake --build .")
    expected = {("unused-ordering", "plain.c.o", "headers"), ("unordered-input", "uses.c.o", "g.h")}
    assert run_audit(project) == expected
    assert len(project.report["findings"]) == 2
    assert "CMakeLists.txt:15: warning: CMakeFiles/idle.dir/plain.c.o waits for headers" in project.output
    assert {each for each in run_audit(project, ". --all") if each[1] != "libidle.a"} == expected


CORRECT_CMAKE = """
cmake_minimum_required(VERSION 3.20)
project(p C)
set(E ${CMAKE_COMMAND} -E)
set(S ${CMAKE_SOURCE_DIR})
file(GLOB unused CONFIGURE_DEPENDS *.c)
configure_file(a configured COPYONLY)
add_executable(tool m.c)
add_custom_command(OUTPUT t.h COMMAND tool > t.h DEPENDS tool)
add_custom_command(OUTPUT d/e/x COMMAND ${E} make_directory d/e COMMAND ${E} copy configured d/e/x
  DEPENDS ${CMAKE_BINARY_DIR}/configured VERBATIM)
add_custom_command(OUTPUT s.stamp BYPRODUCTS by.h DEPENDS a VERBATIM
  COMMAND ${E} copy_if_different ${S}/a by.h COMMAND ${E} touch s.stamp)
add_custom_command(OUTPUT symbol COMMAND echo hello)
set_source_files_properties(symbol PROPERTIES SYMBOLIC 1)
add_custom_target(version ALL COMMAND ${E} copy_if_different ${S}/b v.h BYPRODUCTS v.h VERBATIM)
add_custom_command(OUTPUT v COMMAND cp v.h v DEPENDS version ${CMAKE_BINARY_DIR}/v.h)
add_custom_command(OUTPUT broad COMMAND cp ${S}/a broad DEPENDS a unread VERBATIM)
add_custom_target(everything ALL DEPENDS d/e/x s.stamp symbol v broad)
add_library(shared SHARED m.c t.h)
set_target_properties(shared PROPERTIES VERSION 1.2)
target_precompile_headers(shared PRIVATE <stdio.h>)
"""


@pytest.mark.slow
@pytest.mark.parametrize("generator", ["Ninja", "Unix Makefiles", "Ninja Multi-Config"])
@pytest.mark.parametrize("wrapped", [False, True])
def test_common_cmake_idioms_give_no_false_positives(project, generator, wrapped):
    project.write({**SOURCES, "m.c": "int main(){}\n", "CMakeLists.txt": CORRECT_CMAKE})
    link = project.root / "b"
    link.symlink_to("build")
    wrap = f"-DCMAKE_PROJECT_TOP_LEVEL_INCLUDES={PREFIX}/lib/cmake/Truedep/TruedepAuto.cmake"
    project.run_shell(f"cmake -G '{generator}' -S ../src -B {link} {wrap * wrapped}")
    for options in "", "--all":
        assert run_audit(project, f"{link} {options}") == {("unused-input", "broad", "unread")}


def test_meson_findings_have_source_locations(project):
    project.write({**SOURCES, "m.c": '#include "g.h"\nint main(){}\n', "n.c": "", "g.in": "//\n",
                   "meson.build": """
project('p', 'c')
g = custom_target('g', input: 'g.in', output: 'g.h', command: ['cat', '@INPUT@'], capture: true)
v = vcs_tag(input: 'g.in', output: 'v.h', fallback: '1')
custom_target('x', input: 'a', output: 'x.out', depend_files: 'unread', build_by_default: true,
              command: ['cat', '@INPUT@', meson.current_source_dir() / 'b'], capture: true)
test('t', executable('m', 'm.c', 'n.c', g, link_with: shared_library('l', 'n.c')))
"""})
    project.run_shell("meson setup . ../src")
    expected = {("unused-input", "x.out", "unread"), ("missing-input", "x.out", "b")}
    assert run_audit(project) == expected
    assert "meson.build:5: error: x.out reads b" in project.output
    assert run_audit(project, ". --all") == expected


@pytest.mark.parametrize("text, cause", [
    ("build x: run ../src/a\n  line = cat ../src/a > x && touch -d 2001-01-01 x\n", "stays newer"),
    ("build x: run ../src/future\n  line = cat ../src/future > x\n", "in the future"),
    ("build x: run\n  line = echo x: gone > x.d && echo > x\n  depfile = x.d\n", "lists gone"),
    ("build x: run\n  line = echo y: ../src/a > x.d && echo > x\n  depfile = x.d\n", "names y as its target"),
    ("build x: run\n  line = echo > x\n  depfile = x.d\n", "is never written"),
])
def test_reports_why_a_step_is_always_dirty(project, text, cause):
    project.write({**SOURCES, "future": "f"})
    project.run_shell("touch -d '+1 day' ../src/future")
    write_ninja_file(project, text + "build after: run x\n  line = cp x after\n")
    assert {each[:2] for each in run_audit(project)} == {("never-settles", "x")}
    assert cause in project.output
    assert "no work to do" not in project.run_shell("ninja")


@pytest.mark.parametrize("tool", TOOLS)
def test_continues_after_a_failed_step(project, tool):
    write_build(project, tool, [
        ("bad.out", "~/a", "cat ~/a ~/no-such-file > bad.part && mv bad.part bad.out"),
        ("after.out", "bad.out", "cp bad.out after.out"),
        ("missing.out", "~/a", "cat ~/a ~/b > missing.out"),
    ])
    assert run_audit(project) == {("failed-step", "bad.out", "bad.out"), ("missing-input", "missing.out", "b")}
    assert "no-such-file" in project.output and "1 step whose inputs could not be built" in project.output


@pytest.mark.parametrize("tool", TOOLS)
def test_continues_when_a_source_is_missing(project, tool):
    build_steps(project, tool, [("x", "~/c", "cp ~/c x"), ("y", "~/a", "cat ~/a ~/b > y")])
    (project.src / "c").unlink()
    assert run_audit(project) == {("failed-step", "x", "x"), ("missing-input", "y", "b")}
    assert "its input c does not exist" in project.output


@pytest.mark.parametrize("tool", HAND_WRITTEN)
def test_named_targets_limit_the_audit(project, tool):
    write_build(project, tool,
                [("x", "~/a", "cat ~/a ~/b > x"), ("y", "x", "cat x > y"), ("z", "", "cat ~/c > z")])
    assert run_audit(project, ". y") == {("missing-input", "x", "b")}
    assert not (project.build / "z").exists()
    assert "nothing" in project.run_shell("truedep audit . nothing", status=2)


@pytest.mark.parametrize("tool", HAND_WRITTEN)
def test_maintenance_targets_run_only_when_named(project, tool):
    write_build(project, tool, [("x", "~/a", "cat ~/a ~/b > x")] +
                [(name, "x", f"touch ../{name}") for name in ("clean", "install", "test", "ut-check.ok")])
    assert run_audit(project, ". --all") == {("missing-input", "x", "b")}
    assert {path.name for path in project.root.iterdir()} == {"src", "build", "report.json"}
    run_audit(project, ". test")
    assert (project.root / "test").exists()


def test_wrapped_rules_give_no_findings(project):
    project.write({**SOURCES, "odd=name": "x"})
    write_ninja_file(project, "rule wrap\n  command = truedep run --restat --stdout $out $flags -- cat ../src/a $more\n"
                     "  depfile = $out.d\n  restat = 1\n"
                     "build x: wrap\n  more = ../src/odd*\nbuild y: wrap\n  flags = --always-check\n"
                     "build z: wrap\n  flags = --ignore ../src/b\n  more = ../src/b\n")
    assert run_audit(project) == set()
    assert get_step(project, "x")["used"] == {"a", "odd=name"}


@pytest.mark.parametrize("tool", HAND_WRITTEN)
def test_a_file_that_a_wrapped_tool_ignores_is_not_a_missing_input(project, tool):
    build_steps(project, tool, [("x", "~/a", "truedep run --stdout x -- cat ~/a ~/b"),
                                ("y", "~/a", "truedep run --stdout y -- sort ~/a ~/b")])
    assert run_audit(project) == {("missing-input", "x", "b"), ("missing-input", "y", "b")}
    project.write({"truedep.yaml": "tools: {cat: {ignore: [src/b]}}\n"}, project.root)
    assert run_audit(project) == {("missing-input", "y", "b")}
    assert get_step(project, "x")["used"] == {"a"}


def test_ignore_and_accept_settings_suppress_findings(project):
    write_build(project, "ninja", [("x", "~/a ~/unread", "cat ~/a ~/b ~/c > x"), ("y", "", "cat x > y")])
    project.write({"truedep.yaml": "ignore: [c]\naccept:\n"
                                   "  - {kind: unused-input, path: unread, reason: soon}\n"
                                   "  - {output: y, path: x}\n"})
    assert run_audit(project) == {("missing-input", "x", "b")}
    assert [each.get("reason") for each in project.report["accepted"]] == [None, "soon"]
    project.write({"truedep.yaml": "accept:\n  - {kind: unused}\n"})
    assert "truedep.yaml:2: 'unused' is no kind" in project.run_shell("truedep audit .", status=2)


@pytest.mark.parametrize("name, text, message", [
    ("other", "", "no build.ninja and no Makefile"),
    ("build.ninja", "\nbuild x: nothing\n", "build.ninja:2: there is no rule 'nothing'"),
    ("build.ninja", "include build.ninja\n", "includes itself"),
    ("build.ninja", "build a: phony b\nbuild b: phony a\ndefault a\n", "dependency cycle"),
    ("Makefile", "x:\n    spaces\n", "Makefile:2: *** missing separator"),
])
def test_an_invalid_build_file_is_reported(project, name, text, message):
    project.write({name: text}, project.build)
    assert message in project.run_shell("truedep audit .", status=2)


@pytest.mark.slow
def test_every_wrapped_command_is_audited_regardless_of_make_order(project):
    names = [f"out{n}" for n in range(24)]
    project.write({**SOURCES, "CMakeLists.txt": "cmake_minimum_required(VERSION 3.21)\nproject(p NONE)\n" + "".join(
        f"add_custom_command(OUTPUT {name} COMMAND cp {project.src}/a {name} DEPENDS a unread)\n" for name in names)
        + f"add_custom_target(everything ALL DEPENDS {' '.join(names)})\n"})
    project.run_shell(f"cmake -DCMAKE_PROJECT_TOP_LEVEL_INCLUDES={PREFIX}/lib/cmake/Truedep/TruedepAuto.cmake ../src")
    for _ in range(2):
        assert run_audit(project, ".") == {("unused-input", name, "unread") for name in names}
        project.run_shell("touch ../src/a")
