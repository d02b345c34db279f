"""`truedep watch`, with the real build tools."""
import contextlib
import os
import pty
import random
import re
import signal
import time
from pathlib import Path

import pytest

from project import PREFIX, wait_for_clock_tick, wait_until

HAND_WRITTEN = ["ninja", "make"]
CMAKE = ["Ninja", "Unix Makefiles"]
# Blocks a step for as long as ../barrier exists.
BARRIER = "if [ -e ../barrier ]; then : > ../waiting; while [ -e ../barrier ]; do sleep 0.01; done; fi"


class Watcher:
    def __init__(self, project, line, **options):
        self.project, self.log, self.seen_count = project, project.root / "watch.log", 0
        with open(self.log, "w") as output_file:
            self.process = project.start(f"exec {line}", stdout=output_file, stderr=output_file, **options)

    def read_log(self):
        return self.log.read_text()

    def read_reasons(self):
        return re.findall(r"truedep: (.*); building", self.read_log())

    def is_idle(self):
        """Returns whether the watcher polls one descriptor with no timeout, and so has handled every event."""
        assert self.process.poll() is None, self.read_log()
        directory = Path(f"/proc/{self.process.pid}")
        call = (directory / "syscall").read_text().split()
        return (len(call) > 3 and call[2] == "0x1" and int(call[3], 16) & 0xffffffff in (0xffffffff, 0)
                and "poll" in (directory / "wchan").read_text())

    def wait_until_idle(self):
        """Returns the reasons for the builds since the previous call."""
        wait_until(self.is_idle)
        previous_count, self.seen_count = self.seen_count, len(self.read_reasons())
        return self.read_reasons()[previous_count:]

    def assert_output(self, text, name="out"):
        reasons = self.wait_until_idle()
        assert self.project.read(name) == text, self.read_log()
        return reasons

    def assert_build_fails(self):
        self.wait_until_idle()
        assert "the build failed" in self.read_log().splitlines()[-1], self.read_log()

    @contextlib.contextmanager
    def suspend(self):
        """Suspends the watcher, so that it reads all events from the `with` block in one batch."""
        self.process.send_signal(signal.SIGSTOP)
        os.waitid(os.P_PID, self.process.pid, os.WSTOPPED)
        yield
        self.process.send_signal(signal.SIGCONT)


@pytest.fixture
def watch(project):
    started = []

    def start(arguments=".", prefix="", **options):
        started.append(Watcher(project, f"{prefix} truedep watch {arguments}", **options))
        return started[-1]

    yield start
    for watcher in started:
        if watcher.process.poll() is None:
            os.killpg(watcher.process.pid, signal.SIGKILL)
        watcher.process.wait()


def write_plain_rule(project, tool, script, inputs="../src/a", restat=False):
    project.write({"gen.sh": script})
    project.write({"build.ninja": "rule r\n  command = sh ../src/gen.sh\n" + "  restat = 1\n" * restat +
                   f"build out: r {inputs}\n"} if tool == "ninja" else
                  {"Makefile": f"out: {inputs}\n\tsh ../src/gen.sh\n"}, project.build)


def write_wrapped_rule(project, tool, script, directory=None, path="../src/"):
    project.write({"gen.sh": script})
    run = f"truedep run -o out --format {tool} {'--restat' * (tool == 'ninja')} -- sh {path}gen.sh"
    project.write({"build.ninja": f"rule r\n  command = {run}\n  depfile = out.d\n  deps = gcc\n"
                                  "  restat = 1\nbuild out: r\n"} if tool == "ninja" else
                  {"Makefile": f"out:\n\t{run}\n-include out.d\n"}, directory or project.build)


def replace_with_older(project, name, text):
    project.write({"older": text}, project.root)
    os.utime(project.root / "older", (1e9, 1e9))
    os.rename(project.root / "older", project.src / name)


def release_barrier(project, action):
    wait_until((project.root / "waiting").exists)
    action()
    wait_for_clock_tick()
    (project.root / "waiting").unlink()
    (project.root / "barrier").unlink()


def format_program(expression, *headers):
    return "".join(f'#include "{name}"\n' for name in headers) + \
        f'#include <stdio.h>\nint main(void) {{ printf("%d", {expression}); }}\n'


both_rules = pytest.mark.parametrize("write_rule", [write_plain_rule, write_wrapped_rule])
both_tools = pytest.mark.parametrize("tool", HAND_WRITTEN)


@both_tools
@both_rules
def test_rebuilds_after_every_save_method_and_ignores_other_files(project, watch, tool, write_rule):
    project.write({"a": "1"})
    write_rule(project, tool, "cat ../src/a > out")
    watcher = watch()
    assert watcher.assert_output("1") == []
    project.write({"a": "2"})
    assert watcher.assert_output("2") == ["../src/a changed"]
    project.run_shell("printf 3 > ../src/a.tmp; mv ../src/a.tmp ../src/a")
    assert watcher.assert_output("3") == ["../src/a changed"]
    with watcher.suspend():
        project.run_shell("mv ../src/a ../src/a~; printf 4 > ../src/a; rm ../src/a~")
    assert watcher.assert_output("4") == ["../src/a changed"]
    project.write({".a.swp": "", "notes": "", "new/file": ""})
    project.run_shell("cat ../src/a; touch junk; rm ../src/notes")
    assert watcher.wait_until_idle() == []
    replace_with_older(project, "a", "5")
    assert watcher.assert_output("5") == ["../src/a changed"]
    assert (project.src / "a").stat().st_mtime == 1e9


@pytest.mark.slow_except_first
@both_tools
def test_watches_absent_paths_listings_and_new_inputs_from_the_state_file(project, watch, tool):
    project.write({"second/x": "2", "parts/a": "a", "far/y": "y"})
    write_wrapped_rule(project, tool,
                       "cd ../src; { cat first/deep/x || cat second/x; cat parts/*; } > ../build/out")
    watcher = watch()
    watcher.assert_output("2a")
    project.write({"first/deep/x": "1"})
    watcher.assert_output("1a")
    project.write({"second/x": "unread"})
    project.run_shell("touch ../src/parts/a")
    assert watcher.wait_until_idle() == []
    project.write({"parts/b": "b"})
    watcher.assert_output("1ab")
    project.run_shell("rm ../src/parts/a; rm -r ../src/first")
    watcher.assert_output("unreadb")
    project.run_shell("ln -s ../far/y ../src/parts/c")
    watcher.assert_output("unreadby")
    project.write({"far/y": "z"})
    assert watcher.assert_output("unreadbz") == ["../src/far/y changed"]


@pytest.mark.slow_except_first
@both_tools
@both_rules
def test_follows_created_deleted_and_renamed_directories(project, watch, tool, write_rule):
    project.write({"d/e/a": "1", "other/e/a": "2"})
    write_rule(project, tool, "cat ../src/d/e/a > out", *["../src/d/e/a"] * (write_rule is write_plain_rule))
    watcher = watch()
    watcher.assert_output("1")
    project.run_shell("mv ../src/d ../src/old; mv ../src/other ../src/d")
    watcher.assert_output("2")
    project.write({"old/e/a": "unread"})
    assert watcher.wait_until_idle() == []
    project.run_shell("rm -r ../src/d")
    watcher.assert_build_fails()
    for directory in ("d", "d/e"):
        (project.src / directory).mkdir()
        watcher.wait_until_idle()
    project.write({"d/e/a": "3"})
    watcher.assert_output("3")
    project.write({"d/e/a": "4"})
    watcher.assert_output("4")


@pytest.mark.slow_except_first
@both_tools
@both_rules
def test_follows_links(project, watch, tool, write_rule):
    project.write({"x/one": "1", "x/two": "2"})
    (project.src / "a").symlink_to("x/one")
    write_rule(project, tool, "cat ../src/a > out")
    watcher = watch()
    project.write({"x/one": "11"})
    watcher.assert_output("11")
    project.run_shell("ln -sfn x/two ../src/a")
    watcher.assert_output("2")
    project.write({"x/two": "22"})
    watcher.assert_output("22")


@both_tools
@both_rules
def test_follows_a_link_to_a_directory(project, watch, tool, write_rule):
    project.write({"v1/e/a b": "1", "v2/e/a b": "2"})
    (project.src / "d").symlink_to("v1")
    name = "../src/d/e/a" + {"ninja": "$ b", "make": "\\ b"}[tool]
    write_rule(project, tool, "cat '../src/d/e/a b' > out", *[name] * (write_rule is write_plain_rule))
    watcher = watch()
    watcher.assert_output("1")
    project.run_shell("ln -sfn v2 ../src/d")
    watcher.assert_output("2")
    project.write({"v1/e/a b": "unread"})
    assert watcher.wait_until_idle() == []
    project.write({"v2/e/a b": "3"})
    watcher.assert_output("3")


def test_an_older_file_is_detected_with_phony_aliases_and_builddir(project, watch):
    project.write({"a": "1"})
    project.write({"build.ninja": "builddir = logs\nrule r\n  command = cat ../src/a > out\n  restat = 1\n"
                                  "build alias: phony ../src/a\nbuild out: r alias\n"}, project.build)
    watcher = watch()
    watcher.assert_output("1")
    replace_with_older(project, "a", "2")
    watcher.assert_output("2")
    assert "no work to do" in project.run_shell("ninja")


@both_tools
def test_watches_a_depfile_directory_but_ignores_swap_files(project, watch, tool):
    project.write({"d/a": "a"})
    project.write({"truedep.yaml": "ignore: [src/d]\n"}, project.root)
    command = "cat ../src/d/* > out; echo out: ../src/d > out.d"
    project.write({"build.ninja": f"rule r\n  command = {command}\n  depfile = out.d\nbuild out: r\n"}
                  if tool == "ninja" else {"Makefile": f"out:\n\t{command}\n-include out.d\n"}, project.build)
    watcher = watch()
    watcher.assert_output("a")
    project.write({"d/.a.swp": "", "d/.#a": ""})
    assert watcher.wait_until_idle() == []
    project.write({"d/b": "b"})
    assert watcher.assert_output("ab") == ["../src/d/b appeared"]


@pytest.mark.slow
@both_tools
def test_a_branch_switch_is_one_build(project, watch, tool):
    git = "git -c user.name=test -c user.email=test@example.com"
    project.write({f"p/old/{i}": "" for i in range(50)} | {"p/old/z": "old"})
    write_wrapped_rule(project, tool, "cat ../src/p/*/* > out")
    project.run_shell(f"git init -qb one; git add .; {git} commit -qm 1; git checkout -qb two; git mv p/old p/new; "
                      f"printf new > p/new/z; {git} commit -qam 2", cwd=project.src)
    watcher = watch()
    watcher.assert_output("new")
    for branch, text in (("one", "old"), ("two", "new")):
        with watcher.suspend():
            project.run_shell(f"git checkout -q {branch}", cwd=project.src)
        assert len(watcher.assert_output(text)) == 1


@pytest.mark.slow_except_first
@pytest.mark.parametrize("during_first_build", [True, False])
@pytest.mark.parametrize("tool, write_rule, options", [
    ("ninja", write_plain_rule, {}), ("ninja", write_plain_rule, {"restat": True}), ("make", write_plain_rule, {}),
    ("ninja", write_wrapped_rule, {}), ("make", write_wrapped_rule, {})])
def test_loses_no_edit_made_while_a_step_runs(project, watch, tool, write_rule, options, during_first_build):
    project.write({"a": "1"})
    project.write({"truedep.yaml": "ignore: [barrier, waiting]\n"}, project.root)
    write_rule(project, tool, f"text=$(cat ../src/a); {BARRIER}; printf $text > out", **options)
    if not during_first_build:
        watcher = watch()
        watcher.wait_until_idle()
    (project.root / "barrier").touch()
    if during_first_build:
        watcher = watch()
    else:
        project.write({"a": "2"})
    release_barrier(project, lambda: project.write({"a": "3"}))
    watcher.assert_output("3")


def test_loses_no_edit_when_every_build_overlaps_one(project, watch):
    project.write({"a": "0"})
    write_plain_rule(project, "make", "text=$(cat ../src/a); : > at-$text; "
                     "until [ -e go-$text ]; do sleep 0.01; done; printf $text > out")
    watcher = watch()
    for i in range(6):
        wait_until((project.build / f"at-{i}").exists)
        if i < 5:
            project.write({"a": str(i + 1)})
        (project.build / f"go-{i}").touch()
    watcher.assert_output("5")


@pytest.mark.slow
@both_tools
@both_rules
def test_the_output_is_correct_after_randomly_timed_edits(project, watch, tool, write_rule):
    rng = random.Random(1)
    project.write({"a": "0"})
    write_rule(project, tool, "text=$(cat ../src/a); sleep 0.03; printf %s $text > out")
    watcher = watch()
    for text in map(str, range(100, 130)):
        if rng.random() < 0.5:
            replace_with_older(project, "a", text)
        else:
            project.write({"a": text})
        time.sleep(rng.random() * 0.07)
        if rng.random() < 0.3:
            watcher.assert_output(text)
    watcher.assert_output(text)


@pytest.mark.slow_except_first
@pytest.mark.parametrize("side_effect", ["date +%N > ../src/stamp", "touch ../src/stamp", "sed -i s/x/y/ ../src/a",
                                         "ln -f ../src/a link", "mktemp -p ../src/d"])
def test_never_triggers_itself(project, watch, side_effect):
    project.write({"a": "1", "stamp": "", "d/x": ""})
    project.write({"Makefile": f"all: ../src/a ../src/stamp ../src/d\n\t{side_effect}; cp ../src/a out\n"},
                  project.build)
    watcher = watch()
    assert len(watcher.assert_output("1")) <= 2
    project.write({"a": "2"})
    assert len(watcher.assert_output("2")) <= 3


def test_its_own_log_triggers_no_build(project, watch):
    write_wrapped_rule(project, "ninja", "wc -c ../watch.log > out")
    assert watch().wait_until_idle() == []


def test_does_not_query_make_again_if_makefiles_are_unchanged(project, watch):
    project.write({"a": "1"})
    project.write({"Makefile": "$(shell printf . >> readings)\nout: ../src/a\n\tcp $< $@\n"}, project.build)
    watcher = watch()
    watcher.wait_until_idle()
    before = project.read("readings")
    project.write({"a": "2"})
    watcher.assert_output("2")
    assert project.read("readings") == before + "."


@both_tools
def test_follows_undeclared_inputs_of_a_plain_rule(project, watch, tool):
    project.write({"a": "1", "undeclared": "2"})
    write_plain_rule(project, tool, "cat ../src/a ../src/undeclared > out")
    project.run_shell(tool)
    watcher = watch()
    watcher.assert_output("12")
    project.write({"undeclared": "3"})
    assert watcher.assert_output("13") == ["../src/undeclared changed"]


@both_tools
def test_builds_in_source(project, watch, tool):
    project.write({"a.in": "a"})
    write_wrapped_rule(project, tool, "cat *.in > out; echo log > gen.log", project.src, "")
    watcher = watch("../src")
    watcher.assert_output("a", "../src/out")
    project.write({"b.in": "b"})
    assert len(watcher.assert_output("ab", "../src/out")) == 1
    project.write({"a.in": "A"})
    assert len(watcher.assert_output("Ab", "../src/out")) == 1


@both_tools
def test_finds_the_state_file_of_a_rule_that_changes_directory(project, watch, tool):
    project.write({"sub/gen.sh": "cat *.in > ../../build/out", "sub/a.in": "a"})
    run = f"cd ../src/sub && truedep run -o {project.build}/out --always-check -- sh gen.sh"
    project.write({"build.ninja": f"rule r\n  command = {run}\nbuild always: r\n"} if tool == "ninja" else
                  {"Makefile": f".PHONY: always\nalways:\n\t{run}\n"}, project.build)
    watcher = watch()
    watcher.assert_output("a")
    project.write({"sub/b.in": "b"})
    watcher.assert_output("ab")


@both_tools
def test_rebuilds_inputs_that_changed_before_startup(project, watch, tool):
    project.write({"a": "1"})
    write_wrapped_rule(project, tool, "cat ../src/a > out")
    project.run_shell(tool)
    project.write({"a": "2"})
    os.utime(project.src / "a", (1e9, 1e9))
    watch().assert_output("2")


@pytest.mark.slow
@both_tools
def test_reloads_changed_settings(project, watch, tool):
    project.write({"a": "1"})
    write_wrapped_rule(project, tool, "cat ../src/a > out")
    watcher = watch()
    watcher.assert_output("1")
    project.write({"truedep.yaml": "ignore: [src/a]\n"}, project.root)
    assert watcher.wait_until_idle() == ["../truedep.yaml appeared"]
    project.write({"a": "2"})
    assert watcher.assert_output("1") == []
    project.write({"truedep.yaml": "ignore: []\n"}, project.root)
    watcher.assert_output("2")


@both_tools
def test_watches_only_what_the_targets_need(project, watch, tool):
    project.write({"a": "1", "b": "1"})
    project.write({"build.ninja": "rule r\n  command = cp $in $out\n"
                                  "build b: r ../src/b\nbuild a: r ../src/a\n"}
                  if tool == "ninja" else {"Makefile": "b a: %: ../src/%\n\tcp $< $@\n"}, project.build)
    watcher = watch("-j 2 . a")
    watcher.assert_output("1", "a")
    project.write({"b": "2"})
    assert watcher.wait_until_idle() == []
    project.write({"a": "2"})
    watcher.assert_output("2", "a")
    assert not (project.build / "b").exists()


@pytest.mark.slow
@pytest.mark.parametrize("name, head, rule", [
    ("build.ninja", "include ../src/rules\nbuild out: r\n", "rule r\n  command = printf {} > out\n"),
    ("Makefile", ".PHONY: all\ninclude ../src/rules\n", "all:\n\tprintf {} > out\n")])
def test_recovers_from_errors_in_build_files(project, watch, name, head, rule):
    project.write({"rules": rule.format(1)})
    project.write({name: head}, project.build)
    watcher = watch()
    watcher.assert_output("1")
    project.write({"rules": "what is this\n"})
    watcher.assert_build_fails()
    project.write({"rules": rule.format(2)})
    watcher.assert_output("2")
    (project.build / name).unlink()
    watcher.assert_build_fails()
    project.write({"rules2": rule.format(3)})
    project.write({name: head.replace("rules", "rules2")}, project.build)
    watcher.assert_output("3")


def test_recursive_make_with_wildcards(project, watch):
    project.write({"Makefile": "all:\n\t$(MAKE) -C sub\n", "sub/a.txt": "a",
                   "sub/Makefile": "all: $(sort $(wildcard *.txt */*.txt))\n\tcat $^ > ../../build/out\n"})
    watcher = watch("../src")
    watcher.assert_output("a")
    project.write({"sub/b.txt": "b"})
    assert watcher.assert_output("ab") == ["../src/sub/b.txt appeared"]
    (project.src / "sub/new").mkdir()
    project.write({"other.txt": "", "sub/notes.md": ""})
    assert watcher.wait_until_idle() == []
    project.write({"sub/new/c.txt": "c"})
    watcher.assert_output("abc")
    (project.src / "sub/a.txt").unlink()
    watcher.assert_output("bc")
    project.append("sub/Makefile", "\tprintf ! >> ../../build/out\n")
    watcher.assert_output("bc!")


def format_cmake_lists(body):
    return f"cmake_minimum_required(VERSION 3.20)\nproject(p C)\n{body}\n" \
        "add_custom_command(OUTPUT out COMMAND main > out DEPENDS main)\n" \
        "add_custom_target(everything ALL DEPENDS out)\n"


C_PROJECTS = {
    "build.ninja": "rule cc\n  command = cc -MD -MF $out.d -I../src/inc {} $in -o $out\n  depfile = $out.d\n"
                   "  deps = gcc\nrule run\n  command = ./main > out\n"
                   "build main: cc ../src/main.c\nbuild out: run main\n",
    "Makefile": "out: main\n\t./main > out\nmain: ../src/main.c Makefile\n"
                "\tcc -MD -MP -I../src/inc {} $< -o $@\n-include main.d\n",
    "CMakeLists.txt": format_cmake_lists("add_compile_options({})\ninclude_directories(inc)\n"
                                         "add_executable(main main.c)"),
    "meson.build": "project('p', 'c')\n"
                   "main = executable('main', 'main.c', include_directories: 'inc', c_args: '{}')\n"
                   "custom_target('out', output: 'out', command: main, capture: true,"
                   " build_by_default: true)\n",
}


@pytest.mark.slow_except_first
@pytest.mark.parametrize("name, configure, build_directory", [
    ("build.ninja", ":", "build"), ("Makefile", ":", "build"),
    ("meson.build", "meson setup . ../src", "build"),
    *[("CMakeLists.txt", f"cmake -G '{generator}' -S ../src -B ../{build_directory}", build_directory)
      for generator in CMAKE for build_directory in ("build", "src")]])
def test_rebuilds_a_c_project(project, watch, name, configure, build_directory):
    def write_build_file(flags):
        project.write({name: C_PROJECTS[name].replace("{}", flags)},
                      project.build if configure == ":" else project.src)

    out = f"../{build_directory}/out"
    project.write({"main.c": format_program("A + N", "a.h"), "a.h": "#define A 1\n", "inc/unread.h": ""})
    write_build_file("-DN=10")
    project.run_shell(configure)
    watcher = watch(f"../{build_directory}")
    assert watcher.assert_output("11", out) == []
    project.write({"a.h": "#define A 2\n"})
    assert watcher.assert_output("12", out) == ["../src/a.h changed"]
    project.write({"inc/unread.h": "x", ".main.c.swp": "", "unused.c": ""})
    assert watcher.wait_until_idle() == []
    write_build_file("-DN=20")
    assert len(watcher.assert_output("22", out)) == 1
    replace_with_older(project, "a.h", "#define A 3\n")
    watcher.assert_output("23", out)

    # No depfile has ever named this header.
    project.write({"main.c": format_program("B + N", "b.h")})
    watcher.assert_build_fails()
    project.write({"inc/b.h": "#error\n"})
    watcher.assert_build_fails()
    project.write({"inc/b.h": "#define B 4\n"})
    watcher.assert_output("24", out)
    project.write({"inc/b.h": "#define B 5\n"})
    assert watcher.assert_output("25", out) == ["../src/inc/b.h changed"]

    write_build_file("'\"(")
    watcher.assert_build_fails()
    write_build_file("-DN=30")
    watcher.assert_output("35", out)


@pytest.mark.slow
@pytest.mark.parametrize("generator", CMAKE)
def test_cmake_globs_and_wrapped_commands(project, watch, generator):
    project.write({"main.c": format_program("N", "n.h"), "n/1": "#define N 1\n",
                   "gen.sh": "cat $(ls $1/n/* | tail -1)",
                   "CMakeLists.txt": format_cmake_lists(f"""
file(GLOB_RECURSE sources CONFIGURE_DEPENDS lib/*.c)
add_custom_command(OUTPUT n.h DEPFILE n.h.d COMMAND {PREFIX}/bin/truedep run --format cmake --stdout n.h
                   -- sh {project.src}/gen.sh {project.src})
include_directories({project.build})
add_executable(main main.c n.h ${{sources}})""")})
    project.run_shell(f"cmake -G '{generator}' ../src")
    watcher = watch()
    watcher.assert_output("1")
    project.write({"n/2": "#define N 2\n"})
    watcher.assert_output("2")
    replace_with_older(project, "n/2", "#define N 3\n")
    watcher.assert_output("3")
    project.write({"lib/deep/notes.txt": ""})
    watcher.wait_until_idle()
    project.write({"lib/deep/.x.c.swp": "", ".gen.sh.swp": ""})
    assert watcher.wait_until_idle() == []
    project.write({"lib/deep/x.c": 'int printf(); __attribute__((constructor)) void f() { printf("x"); }'})
    watcher.assert_output("x3")


@pytest.mark.slow_except_first
@pytest.mark.parametrize("generator", CMAKE)
@pytest.mark.parametrize("build_directory", ["build", "src"])
def test_rebuilds_rules_of_the_cmake_function(project, watch, generator, build_directory):
    project.write({"in/a": "1", "in/declared": "", "CMakeLists.txt": f"""
cmake_minimum_required(VERSION 3.20)
project(p NONE)
find_package(Truedep REQUIRED)
truedep_add_custom_command(OUTPUT made DEPENDS in/declared WORKING_DIRECTORY {project.src}/in VERBATIM
                           COMMAND sh -c "(cat first || cat a) > ../../{build_directory}/made")
add_custom_command(OUTPUT out COMMAND cp made out DEPENDS made)
add_custom_target(everything ALL DEPENDS out)"""})
    project.run_shell(f"cmake -G '{generator}' -DCMAKE_PREFIX_PATH={PREFIX} -S ../src -B ../{build_directory}")
    watcher, out = watch(f"../{build_directory}"), f"../{build_directory}/out"
    assert watcher.assert_output("1", out) == []
    project.write({"in/a": "2"})
    assert watcher.assert_output("2", out) == ["../src/in/a changed"]
    project.write({"in/.a.swp": "", "in/unread": "", "unread": ""})
    assert watcher.wait_until_idle() == []
    project.write({"in/declared": "x"})
    assert watcher.wait_until_idle() == ["../src/in/declared changed"]
    project.write({"truedep.yaml": "ignore: [src/in/first]\n"}, project.root)
    watcher.wait_until_idle()
    project.write({"in/first": "0"})
    assert watcher.assert_output("2", out) == []
    (project.root / "truedep.yaml").unlink()
    watcher.assert_output("0", out)
    replace_with_older(project, "in/first", "3")
    watcher.assert_output("3", out)


def test_rebuilds_after_a_queue_overflow(project, watch):
    project.write({"a": "1", "x": "", "y": ""})
    write_plain_rule(project, "ninja", "cat ../src/a > out")
    watcher = watch()
    watcher.assert_output("1")
    with watcher.suspend():
        for i in range(int(Path("/proc/sys/fs/inotify/max_queued_events").read_text()) + 1):
            os.utime(project.src / "xy"[i % 2])
        replace_with_older(project, "a", "2")
    assert watcher.assert_output("2") == ["inotify's queue overflowed"]


def test_names_the_sysctl_at_the_watch_limit(project):
    project.write({"a": "1"})
    write_plain_rule(project, "ninja", "cat ../src/a > out")
    assert "fs.inotify.max_user_watches" in project.run_shell(
        "unshare -Ur sh -c 'echo 2 > /proc/sys/user/max_inotify_watches && truedep watch .'", 2)


def test_reports_an_unwatchable_directory(project, watch):
    project.write({"private/a": "1"})
    write_plain_rule(project, "ninja", "cat ../src/private/a > out", "../src/private/a")
    (project.src / "private").chmod(0o100)
    watcher = watch(prefix="unshare -U")
    watcher.assert_output("1")
    assert "some changes will be missed" in watcher.read_log() and "private: Permission denied" in watcher.read_log()
    (project.src / "private").chmod(0o700)


def is_running(pid):
    try:
        return ") Z " not in Path(f"/proc/{pid}/stat").read_text()
    except (FileNotFoundError, ProcessLookupError):
        return False


@both_tools
@pytest.mark.parametrize("interruption", ["keyboard", signal.SIGINT, signal.SIGTERM])
def test_a_signal_terminates_the_watcher_and_its_build(project, watch, tool, interruption):
    project.write({"a": "1"})
    write_plain_rule(project, tool, "sh -c 'echo $$ > new; mv new pid; exec sleep 1000'; :")
    master, terminal = pty.openpty()
    watcher = watch(prefix=f"sh -c ': < {os.ttyname(terminal)}; exec \"$@\"' sh", stdin=terminal)
    wait_until((project.build / "pid").exists)
    if interruption == "keyboard":
        os.write(master, b"\x03")
    else:
        watcher.process.send_signal(interruption)
    assert watcher.process.wait() == -(signal.SIGINT if interruption == "keyboard" else interruption)
    wait_until(lambda: not is_running(int(project.read("pid"))))
    os.close(master)
    os.close(terminal)


def test_the_build_inherits_no_inotify_descriptor(project, watch):
    project.write({"a": "1"})
    write_plain_rule(project, "make", "ls -l /proc/self/fd/ | grep -c inotify > out; cat ../src/a >> out")
    watcher = watch()
    watcher.wait_until_idle()
    project.write({"a": "2"})
    watcher.assert_output("0\n2")
    watcher.process.send_signal(signal.SIGINT)
    assert watcher.process.wait() == -signal.SIGINT


@pytest.mark.parametrize("arguments, message", [
    ("", "takes a build directory"), ("../nowhere", "No such file"), ("../src", "configure the project"),
    (". nothing", "no target 'nothing'"), ("-j 0 .", "whole number")])
def test_its_own_failures_exit_with_2(project, arguments, message):
    project.write({"a": "", "CMakeLists.txt": ""})
    write_plain_rule(project, "ninja", ": > out")
    assert message in project.run_shell(f"truedep watch {arguments}", 2)


@pytest.mark.slow
def test_watches_a_subdirectory_of_a_cmake_makefile_build(project, watch):
    project.write({"CMakeLists.txt": "cmake_minimum_required(VERSION 3.21)\nproject(p C)\n"
                                     "add_subdirectory(d)\nadd_executable(other other.c)\n",
                   "other.c": "mistake", "d/h.h": "#define H 1\n", "d/c.in": "#define C 1\n",
                   "d/m.c": '#include "h.h"\n#include <c.h>\nint main(void) { return 10 * C + H; }\n',
                   "d/CMakeLists.txt": "configure_file(c.in c.h)\nadd_executable(m m.c)\n"
                                       "target_include_directories(m PRIVATE ${CMAKE_BINARY_DIR}/d)\n"})
    project.run_shell("cmake -G 'Unix Makefiles' ../src")
    watcher = watch("d")
    watcher.wait_until_idle()
    for name, text, status in ("d/h.h", "#define H 2\n", 12), ("d/c.in", "#define C 3\n", 32):
        project.write({name: text})
        assert len(watcher.wait_until_idle()) == 1
        project.run_shell("d/m", status)
    assert "failed" not in watcher.read_log()
