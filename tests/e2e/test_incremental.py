"""Incremental builds under ninja and make leave no output stale, and run no command needlessly."""
import os
import tempfile

import pytest

from project import Project
from rules import TOOLS, Rule, build_rule

SEARCH = "m4 -I../src/first -I../src/second ../src/m.m4 > out"
both_tools = pytest.mark.parametrize("tool", TOOLS)


@pytest.fixture
def in_source(project):
    project.src = project.build
    return project


@pytest.mark.slow
@both_tools
def test_input_names_may_contain_any_byte(project, tool):
    names = [os.fsdecode(bytes([97, byte, 98])) for byte in range(1, 256) if byte != ord("/")]
    names += ["a ", " a", "a:", "a\\", "a\\ b", "a\\#", "$(x)", "-a", "~a", "a(b)", "dir #;/plain", "é日本"]
    rule = build_rule(project, tool, {f"d/{name}": "" for name in names}, "find ../src/d -type f -exec cat {} + > out")
    assert "*** " not in rule.output and "warning" not in rule.output
    for name in names:
        if name.isascii() and not name.isalnum() or name == "é日本":
            project.append(f"d/{name}", "x")
            assert "ran" in rule.build(), name
    project.run_shell("rm -r ../src/d/*")
    rule.assert_reruns("")


@pytest.mark.slow_except_first
@both_tools
@pytest.mark.parametrize("directory", ["with space", "a#b$c", "x=y;z%'", "a,b(c)"])
def test_special_characters_in_the_project_directory(tmp_path, tool, directory):
    project = Project(tmp_path / directory)
    rule = build_rule(project, tool, {"m.m4": "include(i.m4)", "second/i.m4": "old"},
                      'm4 "-I$PWD/../src/first" "-I$PWD/../src/second" ../src/m.m4 > out')
    project.write({"second/i.m4": "edited"})
    rule.assert_reruns("edited")
    project.write({"first/i.m4": "new"})
    rule.assert_reruns("new")


@pytest.mark.slow_except_first
@pytest.mark.parametrize("name, in_ninja, in_make", [
    ("a b", "a$ b", "a\\ b"), ("a#b", "a#b", "a\\#b"), ("a$b", "a$$b", "a$$b"), ("a:b", "a$:b", "a\\:b"),
    ("a=b", "a=b", "a$(strip =)b"), ("a%b", "a%b", "a\\%b")])
def test_special_characters_in_the_output_name(project, name, in_ninja, in_make):
    project.env["OUT"] = name
    run = 'truedep run --stdout "$$OUT" -d dep'
    project.write({"build.ninja": f"rule r\n  command = {run} -- cat ../src/in\n  depfile = dep\nbuild {in_ninja}: r\n",
                   "Makefile": f".DEFAULT_GOAL = all\nall: $(subst $(strip) ,\\ ,$(subst :,\\:,$(value OUT)))\n"
                               f"{in_make}:\n\t{run} --format make -- cat ../src/in\n-include dep\n"}, project.build)
    for tool in TOOLS:
        for text in ("old", "new"):
            project.write({"in": text})
            project.run_shell(tool)
            assert project.read(name) == text
            assert "cat" not in project.run_shell(tool)
        (project.build / name).unlink()
        project.run_shell("rm dep")


@pytest.mark.slow
@both_tools
def test_shadowing_or_removing_an_include_reruns_the_command(project, tool):
    rule = build_rule(project, tool, {"m.m4": "include(i.m4)", "first/keep": "", "second/i.m4": "old"}, SEARCH)
    project.write({"first/.swap": ""})
    assert rule.build() == ({"started"} if tool == "ninja" else set())
    project.write({"first/i.m4": "new"})
    rule.assert_reruns("new")
    project.run_shell("rm -r ../src/first")
    rule.assert_reruns("old")
    project.write({"first/i.m4": "again"})
    rule.assert_reruns("again")
    project.write({"m.m4": "alone"})
    project.run_shell("rm -r ../src/first ../src/second")
    rule.assert_reruns("alone")


@both_tools
def test_a_changed_glob_result_reruns_the_command(project, tool):
    rule = build_rule(project, tool, {"d/a.def": "a"}, "cat ../src/d/*.def > out", options="--ignore '*.swp'")
    project.write({"d/.a.swp": ""})
    rule.assert_skips()
    project.write({"d/b.def": "b"})
    rule.assert_reruns("ab")
    project.run_shell("mv ../src/d/a.def ../src/d/c.def")
    rule.assert_reruns("ba")


@pytest.mark.slow_except_first
@both_tools
def test_retargeting_a_symlink_reruns_the_command(project, tool):
    project.write({"v/old": "old", "v/new": "new", "w/new": "other", "l/keep": ""})
    project.run_shell("cd ../src/l; ln -s ../v version; ln -s version/new current")
    rule = build_rule(project, tool, {}, "cat ../src/l/current > out || echo none > out")
    for change, output in (("ln -sfn version/old current", "old"), ("ln -sfn nowhere current", "none\n"),
                           ("ln -sfn version/new current", "new"), ("ln -sfn ../w version", "other"),
                           ("ln -sfn current current", "none\n"), ("rm current; cp -p ../v/old current", "old")):
        project.run_shell("cd ../src/l; " + change)
        rule.assert_reruns(output)


@both_tools
def test_dot_dot_after_a_symlink_resolves_physically(project, tool):
    project.write({"x": "wrong", "real/x": "right", "real/sub/keep": ""})
    project.run_shell("ln -s ../src/real/sub link")
    rule = build_rule(project, tool, {}, "cat link/../x > out")
    project.append("real/x", "!")
    rule.assert_reruns("right!")


@both_tools
def test_a_directory_existence_check_is_a_dependency(project, tool):
    rule = build_rule(project, tool, {"a/b/keep": ""}, "test -d ../src/a/b; printf $? > out")
    project.run_shell("rm -r ../src/a/b")
    rule.assert_reruns("1")


@both_tools
def test_a_stat_call_is_a_dependency(project, tool):
    rule = build_rule(project, tool, {"in": ""}, "stat --printf %Y ../src/in > out")
    project.run_shell("touch ../src/in; touch -d @99 ../src/in; touch ../src/gen.sh")
    rule.assert_reruns("99")


@pytest.mark.parametrize("change", ["mv new/b/in a/b/in", "mv a/b gone; mv new/b a/b", "mv a gone; mv new a"])
def test_an_older_file_moved_over_an_input_reruns_the_command(project, change):
    rule = build_rule(project, "ninja", {"new/b/in": "older", "a/b/in": "in"}, "cat ../src/a/b/in > out")
    project.run_shell("cd ../src; " + change)
    rule.assert_reruns("older")


@pytest.mark.slow_except_first
@both_tools
@pytest.mark.parametrize("change, output", [
    ("printf new > d/in", "new"), ("rm d/in", ""), ("printf + > d/more", "old+"), ("mv older/in d/in", "older"),
    ("mv d gone; mv older d", "older"), ("printf ! > late", "old!")])
def test_a_change_during_the_run_leaves_the_rule_dirty(project, tool, change, output):
    project.write({"d/in": "old", "older/in": "older"})
    project.run_shell("mkfifo ../go")
    rule = Rule(project, tool, "cat ../src/d/* ../src/late > out 2>/dev/null\n"
                               "if test -p ../go; then echo > ../go; read line < ../go; fi")
    project.run_shell(f"(cd ../src; read line < ../go; {change}; echo > ../go) & {tool}; wait; rm ../go")
    project.run_shell("truedep why out", 1)
    rule.assert_reruns(output)


@both_tools
def test_a_failed_command_reruns(project, tool):
    rule = build_rule(project, tool, {"in": "ok"}, "cat ../src/in > out; grep -q ok out")
    project.write({"in": "bad"})
    for _ in range(2):
        assert "ran" in rule.build(status=None) and project.status
    project.write({"in": "ok"})
    rule.assert_reruns("ok")


@both_tools
def test_a_touched_input_skips_the_command(project, tool):
    rule = build_rule(project, tool, {"in": "in"}, "cat ../src/in > out")
    project.run_shell("touch ../src/in")
    assert rule.build() == ({"started"} if tool == "ninja" else {"started", "down"})
    rule.assert_up_to_date()


@pytest.mark.slow
@both_tools
def test_an_edit_immediately_after_a_build_is_detected(project, tool):
    build_rule(project, tool, {"in": "0"}, "cat ../src/in > out")
    project.run_shell(f"for i in $(seq 40); do printf $i > ../src/in; {tool} out; test $(cat out) = $i || exit; done")


@both_tools
def test_an_edit_with_the_same_size_and_mtime_is_detected(project, tool):
    rule = build_rule(project, tool, {"a": "1", "b": "b"}, "cat ../src/a ../src/b > out")
    project.run_shell("cp -p ../src/a stamp; printf 2 > ../src/a; touch -r stamp ../src/a; touch ../src/b")
    rule.assert_reruns("2b")


@both_tools
def test_an_input_with_a_future_mtime_does_not_rerun_the_command(project, tool):
    rule = build_rule(project, tool, {"a": "a", "b": "b"}, "cat ../src/a ../src/b > out")
    project.run_shell("touch -d tomorrow ../src/a")
    assert "ran" not in rule.build() | rule.build()
    project.write({"b": "B"})
    assert "ran" in rule.build() and project.read("down") == "aB"


@pytest.mark.slow_except_first
@both_tools
@pytest.mark.parametrize("damage", ["rm out", "echo >> out; touch -d @1 out", "rm extra", "rm -r made/sub",
                                    "truncate -s 99 .truedep/*.record", "rm -r .truedep"])
def test_a_damaged_output_or_state_file_reruns_the_command(project, tool, damage):
    rule = build_rule(project, tool, {"in": "in"},
                      "rm -rf made; mkdir -p new/sub; cp ../src/in new/sub/x; mv new made; "
                      "cat made/sub/x | tee extra > out")
    project.run_shell("touch ../src/in")
    assert "ran" not in rule.build()
    project.run_shell(damage + "; touch ../src/in")
    rule.assert_reruns("in")


@both_tools
def test_a_generator_that_rewrites_its_input(project, tool):
    rule = build_rule(project, tool, {"ids": "a"},
                      "cp ../src/ids ../src/new; mv ../src/new ../src/ids; cat ../src/ids > out")
    project.append("ids", "b")
    rule.assert_reruns("ab")


@both_tools
@pytest.mark.parametrize("copy", ["cp -p", "ln -f"])
def test_an_output_with_its_inputs_timestamp(project, tool, copy):
    project.write({"in": "old"})
    project.run_shell("touch -d @1000 ../src/in")
    rule = Rule(project, tool, f"{copy} ../src/in out")
    assert "ran" in rule.build() and "ran" not in rule.build()
    assert (project.src / "in").stat().st_mtime == 1000


def test_restat_skips_the_dependent_step(project):
    rule = build_rule(project, "ninja", {"in": "a\n"}, "head -1 ../src/in > out")
    project.append("in", "b\n")
    assert rule.build() == {"started", "ran"}
    rule.assert_up_to_date()


def test_a_new_input_with_an_unchanged_output_runs_the_command_once(project):
    rule = build_rule(project, "ninja", {"m.m4": "text"}, "m4 ../src/m.m4 > out")
    project.write({"m.m4": "include(../src/i.m4)", "i.m4": ""})
    project.write({"i.m4": "text"})
    assert rule.build() == {"started", "ran"}
    rule.assert_skips()


def test_a_phony_input_always_runs_the_command(project):
    rule = build_rule(project, "ninja", {"in": ""}, "cat ../src/in > out")
    project.run_shell("sed -i 's/^build out: gen/build always: phony\\n& | always/' build.ninja")
    assert [rule.build() for _ in range(3)] == [{"started", "ran"}] * 3


def test_ninja_becomes_up_to_date_without_restat(project):
    rule = build_rule(project, "ninja", {"in": "in"}, "cat ../src/in > out", restat=False)
    project.run_shell("touch ../src/in")
    rule.assert_skips()


def test_a_forced_build_or_a_deleted_depfile_reruns_the_command(project):
    rule = build_rule(project, "make", {"in": "in"}, "cat ../src/in > out")
    project.run_shell("touch ../src/in")
    assert "ran" in rule.build(arguments="-B")
    project.run_shell("rm out.d")
    rule.assert_reruns()


@pytest.mark.parametrize("setting, should_run", [("MODE=debug", True), ("TERM=other SSH_TTY=/x", False)])
def test_only_relevant_environment_changes_rerun_the_command(project, setting, should_run):
    build_rule(project, "make", {"in": "in"}, "cat ../src/in > out")
    assert ("@ran" in project.run_shell(f"touch ../src/in; {setting} make -j4")) == should_run


def test_skipping_under_make_with_many_jobs(project):
    project.write({"in": "", "Makefile": ""})
    project.write({"Makefile": "all: a b c d\na b c d:\n\t+@truedep run --format make -o $@ -- cp -v ../src/in $@\n"
                               "-include *.d\n"}, project.build)
    assert project.run_shell("make -j4").count("->") == 4
    assert project.run_shell("touch ../src/in; make -j3") == ""


@pytest.mark.parametrize("line", [
    "echo data | truedep run -o out -- sh ../src/gen.sh",
    "bash -c 'truedep run -o out -- sh ../src/gen.sh <(echo data)'",
    "truedep run -o out -- sh ../src/gen.sh > captured",
    "truedep run -o out -- sh -c 'sh ../src/gen.sh; python3 ../src/client.py'"])
def test_never_skipped_if_it_used_more_than_files(project, line):
    project.write({"gen.sh": "echo @ran >&2; echo text; : > out", "client.py": (
        "import socket\nserver = socket.create_server(('127.0.0.1', 0))\n"
        "socket.create_connection(server.getsockname())\n")})
    project.run_shell(line)
    project.run_shell("touch ../src/gen.sh")
    assert "@ran" in project.run_shell(line)
    assert "never skipped" in project.run_shell("truedep why out")


@both_tools
def test_a_touched_declared_input_reruns_the_command(project, tool):
    rule = build_rule(project, tool, {"stamp": ""}, ": > out", options="--input ../src/stamp")
    project.run_shell("touch ../src/stamp")
    rule.assert_reruns()


@both_tools
def test_always_check_detects_an_older_input(project, tool):
    project.write({"old": "old", "in": "in"})
    rule = Rule(project, tool, "cat ../src/in > out", options="--always-check")
    assert "ran" in rule.build() and rule.build() == {"started"}
    project.run_shell("mv ../src/old ../src/in")
    assert "ran" in rule.build() and project.read("down") == "old"


def test_build_tree_directories_stay_out_of_the_depfile(project):
    project.write({"gen/table": "t"}, project.build)
    rule = build_rule(project, "ninja", {}, "cat gen/* > out", options="--build-dir .")
    project.run_shell("touch gen/another-steps-output")
    rule.assert_up_to_date()


@both_tools
def test_an_in_source_build_detects_new_files(in_source, tool):
    in_source.write({"m.m4": "include(i.m4)", "inc/i.m4": "old", "a.def": "a"})
    rule = Rule(in_source, tool, "m4 -Iinc m.m4 > out; cat *.def >> out")
    for change, output in (("true", "olda"), ("printf new > i.m4", "newa"), ("printf b > 'b c.def'", "newab"),
                           ("mv a.def z.def", "newba")):
        in_source.run_shell(change)
        assert "ran" in rule.build() and in_source.read("down") == output
        rule.build()
        assert rule.build() <= ({"started"} if tool == "ninja" else set())


def test_in_source_asks_for_restat(in_source):
    in_source.write({"a.def": "a"})
    output = in_source.run_shell("truedep run --stdout out -- sh -c 'cat *.def'")
    assert "add --restat" in output and output.count("\n") == 1


@pytest.mark.parametrize("read_command", ["ls -l", "test -e down", "cat down"])
def test_a_later_steps_output_makes_no_cycle(project, read_command):
    project.write({"in": "a"})
    rule = Rule(project, "ninja", f"{read_command} > /dev/null 2>&1; cat ../src/in > out")
    for text in "abcd":
        project.write({"in": text})
        assert "ran" in rule.build() and project.read("down") == text


@pytest.mark.parametrize("build_path", ["made", "$$PWD/made", "./sub/../made", "link"])
@both_tools
def test_a_generated_input_keeps_its_producer(tmp_path, tool, build_path):
    project = Project(tmp_path / "real")
    (tmp_path / "alias").symlink_to("real")
    run = f"truedep run --format {tool} --stdout out -- cat {build_path}"
    project.write({"build.ninja": f"rule r\n  command = $c\nbuild made: r ../src/in\n  c = cp ../src/in made\n"
                                  f"build out: r || made\n  c = {run}\n  depfile = out.d\n",
                   "Makefile": f"out: | made\n\t@{run}\nmade: ../src/in\n\t@cp $< $@\n-include out.d\n"}, project.build)
    project.run_shell("mkdir sub; ln -s made link")
    for text in ("old", "new"):
        project.write({"in": text})
        project.run_shell(f"cd {tmp_path}/alias/build && {tool}")
        assert project.read("out") == text


def test_make_never_overwrites_an_input(project):
    rule = build_rule(project, "make", {"data": "original"}, "cat ../src/data > out")
    project.write({"data.sh": "script"})
    rule.assert_up_to_date()
    assert (project.src / "data").read_text() == "original"


def test_make_still_builds_inputs_by_implicit_rules(in_source):
    in_source.write({"Makefile": "out: | tool table\n\t@truedep run --format make --stdout $@ -- ./tool\n"
                                 "%: %.in\n\t@cp $< $@\n-include out.d\n"})
    for number in "12":
        in_source.write({"tool.c": f'#include <stdlib.h>\nint main(void) {{ system("cat table; echo {number}"); }}',
                         "table.in": number})
        in_source.run_shell("make")
        assert in_source.read("out") == f"{number}{number}\n"


def test_make_keeps_traced_inputs_out_of_automatic_variables(project):
    project.write({"in": "", "other": ""})
    project.write({"Makefile": "out: ../src/in\n\t@truedep run --format make --stdout $@ -- cat ../src/other; echo $^\n"
                               "-include out.d\n"}, project.build)
    project.run_shell("make")
    assert project.run_shell("touch ../src/other; make") == "../src/in\n"


@pytest.mark.parametrize("makefile", ["out: .EXTRA_PREREQS = extra\n", ".EXTRA_PREREQS = extra\n"])
def test_make_keeps_the_users_extra_prerequisites(project, makefile):
    project.write({"in": ""})
    project.write({"extra": "", "Makefile": "out:\n\t@truedep run --format make -o $@ -- cp -v ../src/in $@\n"
                                            f"{makefile}-include out.d\n"}, project.build)
    project.run_shell("make")
    assert "->" in project.run_shell("touch extra; make")
    assert "->" in project.run_shell("echo >> ../src/in; make")


@pytest.mark.parametrize("restat", [False, True])
def test_an_output_that_is_a_link(project, restat):
    project.write({"in": "in"})
    rule = Rule(project, "ninja", "ln -sf ../src/in out", restat=restat)
    rule.build()
    project.append("gen.sh")
    assert "ran" in rule.build()
    assert "ran" not in rule.build() | rule.build()


@both_tools
@pytest.mark.parametrize("script, options", [("cat ../src/in > out", ""), ("cat ../src/in", "--stdout out")])
def test_an_output_that_is_written_through_a_link(project, tool, script, options):
    project.run_shell("touch -d @1 ../real; ln -s ../real out")
    rule = build_rule(project, tool, {"in": "in"}, script, options=options)
    project.run_shell("touch ../src/in")
    rule.assert_skips()
    assert (project.root / "real").read_text() == "in"


@both_tools
@pytest.mark.parametrize("redirection", ["| cat > copy", "> copy 2>&1", "2>&1 | cat > copy"])
def test_a_skip_never_empties_a_file_that_stdout_feeds(project, tool, redirection):
    project.write({"in": "text"})
    line = f"truedep run --format {tool} -o out -- sh -c 'tee out < ../src/in' {redirection}"
    project.write({"build.ninja": f"rule r\n  command = {line}\n  depfile = out.d\nbuild out: r\n",
                   "Makefile": f"out:\n\t{line}\n-include out.d\n"}, project.build)
    project.run_shell(f"{tool}; sleep 0.02; touch ../src/in; {tool}")
    assert project.read("copy") == "text"


@both_tools
def test_a_build_whose_log_is_piped_still_skips(project, tool):
    project.write({"in": ""})
    Rule(project, tool, "echo chatter; cat ../src/in > out")
    assert "@ran" in project.run_shell(f"{tool} | cat")
    assert "@ran" not in project.run_shell(f"touch ../src/in; {tool} | cat")


def test_a_failed_removal_hides_no_input(project):
    rule = build_rule(project, "ninja", {"in": "old"}, "cat ../src/in > out; busybox rmdir ../src 2>/dev/null; true")
    project.write({"in": "new"})
    rule.assert_reruns("new")


@pytest.mark.parametrize("use", ["chmod +x ../src/in; cat ../src/in", "cat <> ../src/in"])
def test_an_edit_during_the_run_to_a_writable_input_is_detected(project, use):
    rule = build_rule(project, "ninja", {"in": "first"},
                      f"{use} > out; if test -p ../go; then echo > ../go; read line < ../go; fi")
    project.write({"in": "second"})
    project.run_shell("mkfifo ../go; (read line < ../go; printf third > ../src/in; echo > ../go) & "
                      "ninja; wait; rm ../go")
    rule.assert_reruns("third")


@both_tools
def test_a_glob_at_the_top_of_a_repository(in_source, tool):
    in_source.run_shell("mkdir .git; touch a.txt")
    rule = Rule(in_source, tool, "true")
    in_source.run_shell("sed -i \"s/sh gen.sh/sh -c 'echo *.txt > out'/\" [bM]*")
    rule.build(), rule.build()
    in_source.run_shell("touch b.txt")
    rule.build()
    assert in_source.read("down") == "a.txt b.txt\n"


def test_a_generated_file_in_the_source_tree_makes_no_cycle(project):
    project.write({"later": "old"})
    project.write({"other.ninja": "rule r\n  command = $c\nbuild ../src/later: r out\n  c = cp out ../src/later\n"
                                  "build out: r\n  c = truedep run --stdout out -- cat ../src/later\n"
                                  "  depfile = out.d\n"}, project.build)
    assert "no work to do" in project.run_shell("ninja -f other.ninja && ninja -f other.ninja")


def test_an_undeclared_output_in_the_build_directory_is_not_a_source(project):
    rule = build_rule(project, "ninja", {"in": "a"}, "test -e nothing; cat state ../src/in > out; cp ../src/in state")
    for text in "bc":
        project.write({"in": text})
        rule.assert_reruns()


@both_tools
def test_a_lock_file_created_by_the_first_run_is_an_input(project, tool):
    rule = build_rule(project, tool, {}, "test -e ../src/lock || printf 1 > ../src/lock; cat ../src/lock > out")
    project.write({"lock": "2"})
    rule.assert_reruns("2")


def test_an_output_declared_only_to_ninja_makes_no_cycle(project):
    rule = build_rule(project, "ninja", {"in": "a"}, "cmp -s ../src/in second || cp ../src/in second; cp ../src/in out")
    project.run_shell("sed -i 's/^build out:/build out second:/' build.ninja")
    for text in "bcd":
        project.write({"in": text})
        assert "ran" in rule.build() and project.read("down") == text


def test_the_parent_of_a_path_entry_is_not_a_dependency(project):
    with tempfile.TemporaryDirectory(dir="/var/tmp") as path_parent:
        os.mkdir(f"{path_parent}/bin")
        project.env["PATH"] = f"{path_parent}/bin:{project.env['PATH']}"
        rule = build_rule(project, "ninja", {"in": ""}, "cat ../src/in > out")
        project.run_shell(f"touch {path_parent}/unrelated")
        rule.assert_up_to_date()
        project.run_shell(f"cp /bin/cat {path_parent}/bin")
        assert "ran" in rule.build()


@both_tools
def test_pycache_does_not_change_a_directory_listing(project, tool):
    build_rule(project, tool, {"py/helper.py": "", "py/package/__init__.py": "",
                               "py/main.py": "import helper, package"},
               "python3 ../src/py/main.py > out")
    assert (project.src / "py/package/__pycache__").is_dir()


def test_pycache_created_concurrently_does_not_change_a_listing(project):
    project.write({"py/helper.py": "", "py/main.py": "open('go').read(); import helper"})
    project.run_shell("mkfifo go; (exec 3> go; mkdir ../src/py/__pycache__) & "
                      "truedep run --ignore go --stdout out -- python3 ../src/py/main.py")
    assert not project.is_dirty() and list(project.src.glob("py/__pycache__/helper*"))


def test_an_edit_during_input_hashing_leaves_the_rule_dirty(project):
    """strace suspends truedep when it opens the first input for hashing, after it has called stat() on both."""
    project.env["LSAN_OPTIONS"] = "detect_leaks=0"  # LeakSanitizer cannot run under ptrace
    project.write({"first": "", "second": "old"})
    project.run_shell(f"strace -o calls -P {project.src}/first -e trace=open,openat "
                      "-e inject=open,openat:signal=STOP:when=1 "
                      "truedep run --stdout out -- sh -c 'echo $PPID > pid; : < ../src/first; "
                      "read -r text < ../src/second; printf %s $text; : > was-read' & "
                      "until grep -qs 'stopped by' calls && test -e was-read; do sleep 0.01; done; "
                      "echo new > ../src/second; kill -CONT $(cat pid); wait")
    assert project.read("out") == "old" and project.is_dirty()
