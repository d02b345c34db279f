"""Wrapping a command breaks no build, leaves no output stale, and leaks no secret."""
import os
import shutil
import signal
import stat
import tempfile
from pathlib import Path

import pytest

from audit_project import find_audit_helpers, write_makefile
from cmake_project import MAKE, NINJA, WRAP_ALL_FLAG, CMakeProject
from project import PREFIX, wait_until

WRAPPED_RULE = "{0}: {0}.d {1}\n\t@truedep run --format make {2}\n{0}.d: ;\n-include {0}.d\n"
# Preprocesses the changed sources that it is given, or all of them if it is given none.
PARTIAL_GENERATOR = """for f; do case $f in *.c) changed="$changed $f";; esac; done
for f in ${changed:-a.c b.c}; do echo @$f; cpp -P $f > ${f%.c}.out || exit; done; touch stamp
"""


@pytest.mark.slow
@pytest.mark.parametrize("rule_count, input_count", [(1, 1000), (1, 4000), (60, 20)])
def test_make_reads_depfiles_with_many_inputs(project, rule_count, input_count):
    rules = range(rule_count)
    project.write({f"d{r}/{i}": "" for r in rules for i in range(input_count)})
    write_makefile(project, f"all: {' '.join(f'o{r}' for r in rules)}\nclean: ;\n" + "".join(
        WRAPPED_RULE.format(f"o{r}", "", f"--stdout $@ -- sh -c 'cat ../src/d{r}/*'") for r in rules))
    project.run_shell("make && make clean")
    project.write({f"d{r}/1": "new" for r in rules})
    project.run_shell("make")
    assert {project.read(f"o{r}") for r in rules} == {"new"}


@pytest.mark.slow_except_first
@pytest.mark.parametrize("option", ["-n", "-q", "-t", "-kn -j2"])
@pytest.mark.parametrize("output_option", ["-o", "--stdout"])
def test_a_dry_run_of_a_sub_make_saves_no_state(project, option, output_option):
    recipe = "@cat $<" + " > o" * (output_option == "-o")
    project.write({"a": "old", "inner.mk": f"{'o' if output_option == '-o' else 'print'}: ../src/a ; {recipe}\n"})
    write_makefile(project, WRAPPED_RULE.format("o", "", f"{output_option} o -- $(MAKE) -s -f ../src/inner.mk"))
    project.run_shell("make")
    project.write({"a": "new"})
    project.run_shell(f"make {option}", None)
    assert project.read("o") == "old"
    if option == "-t":
        project.run_shell("make -q; rm -f print; sleep 0.02; touch ../src/a")
    project.run_shell("make")
    assert project.read("o") == "new"


def test_a_real_run_under_a_dry_run_stays_dirty(project):
    project.write({"list": "a", "a": "a", "b": "old"})
    write_makefile(project, WRAPPED_RULE.format("o", "", "-o o -- sh -c 'cat ../src/$$(cat ../src/list) > o'")
                   .replace("\t@", "\t+"))
    project.run_shell("make")
    project.write({"list": "b"})
    project.run_shell("make -n")
    project.write({"b": "new"})
    project.run_shell("make")
    assert project.read("o") == "new"


@pytest.fixture
def partial_rule(project):
    """Returns a function that edits files, builds, checks the outputs, and lists the processed sources."""
    project.src = project.build
    project.write({"a.c": '#include "a.h"\n', "b.c": '#include "b.h"\n', "a.h": "A\n", "b.h": "B\n",
                   "gen.sh": PARTIAL_GENERATOR,
                   "Makefile": WRAPPED_RULE.format("stamp", "a.c b.c", "-o $@ -- sh gen.sh $?")})

    def edit_and_build(*names):
        for name in names:
            project.append(name, "edited\n")
        output = project.run_shell("make")
        for name in "ab":
            assert project.read(f"{name}.out") == project.run_shell(f"cpp -P {name}.c")
        project.run_shell("make -q")
        return [line[1:] for line in output.splitlines() if line.startswith("@")]

    assert edit_and_build() == ["a.c", "b.c"]
    return edit_and_build


def test_a_partial_run_keeps_the_other_inputs(partial_rule):
    assert partial_rule("a.c") == ["a.c"]
    assert partial_rule("a.c") == ["a.c"]
    assert partial_rule("b.h") == ["a.c", "b.c"]
    assert partial_rule("b.c") == ["b.c"]
    assert partial_rule("a.h") == ["a.c", "b.c"]


def test_a_header_edit_with_a_source_edit_gives_a_complete_run(project, partial_rule):
    project.append("b.h", "edited\n")
    mtime = (project.build / "stamp").stat().st_mtime_ns
    project.run_shell("make -n; make -q", 1)
    assert (project.build / "stamp").stat().st_mtime_ns == mtime
    assert partial_rule("a.c") == ["a.c", "b.c"]


def test_a_source_that_is_added_later_keeps_its_inputs(project, partial_rule):
    project.write({"c.c": '#include "c.h"\n', "c.h": "C\n"})
    project.write({"Makefile": project.read("Makefile").replace("a.c b.c", "a.c b.c c.c")})
    assert partial_rule() == ["c.c"]
    assert partial_rule("a.c", "b.c") == ["a.c", "b.c"]
    assert partial_rule("c.h") == ["a.c", "b.c", "c.c"]


def test_a_header_that_changes_during_the_build_is_reported(project, partial_rule):
    project.write({"Makefile": project.read("Makefile") + "stamp: | b.h\nb.h: b.in ; cp $< $@\n", "b.in": "new\n"})
    project.append("a.c")
    assert "run make again" in project.run_shell("make")
    assert partial_rule() == ["a.c", "b.c"]


def test_a_partial_rule_recovers_from_a_failure_and_a_deleted_state_file(project, partial_rule):
    project.write({"a.c": "#error\n"})
    project.run_shell("make", 2)
    project.write({"a.c": '#include "a.h"\n'})
    partial_rule()
    partial_rule("b.h")
    project.run_shell("rm -r .truedep")
    assert partial_rule("a.c") == ["a.c", "b.c"]


@pytest.mark.slow
@pytest.mark.parametrize("input_count", [66000, 132000])
def test_many_inputs_fit_the_deps_log(project, input_count):
    project.write({str(index): "" for index in range(0, input_count, 1000)})
    for index in range(input_count):
        if index % 1000:
            os.link(project.src / str(index - index % 1000), project.src / str(index))
    project.write({"build.ninja": "rule r\n  command = truedep run --restat --build-dir . --stdout $out -- sh -c "
                                  f"'echo @ran >&2; find {project.src} -type f -exec cat {{}} +'\n  description = r\n"
                                  "  depfile = $out.d\n  deps = gcc\n  restat = 1\nbuild out: r\n"}, project.build)
    project.run_shell("ninja")
    assert "@ran" not in project.run_shell("ninja")
    project.run_shell(f"printf new > new; mv new ../src/{input_count - 1}")
    assert "[1/1] r" in project.run_shell("ninja -n")
    project.run_shell("truedep why out", 1)


@pytest.mark.parametrize("padding_count", [0, 700])
def test_a_glob_that_matches_a_later_output_makes_no_cycle(tmp_path, padding_count):
    project = CMakeProject(tmp_path, NINJA)
    project.write({"lib/a.c": "x\n", "lib/table.c": "1\n"})
    project.write_lists(f"""
add_custom_command(OUTPUT strings COMMAND grep -h x ${{S}}/lib/*.c > strings DEPENDS lib/a.c)
add_custom_command(OUTPUT ${{S}}/lib/table.c COMMAND wc -l < strings > ${{S}}/lib/table.c DEPENDS strings)
add_custom_target(t ALL DEPENDS ${{S}}/lib/table.c)
foreach(i RANGE {padding_count})
  add_custom_target(padding${{i}} COMMAND true)
endforeach()""")
    project.configure(WRAP_ALL_FLAG)
    project.run_shell("ninja && ninja && ninja")
    project.append("lib/a.c", "x\n")
    project.run_shell("ninja")
    assert project.read("../src/lib/table.c") == "2\n"


@pytest.fixture
def checked_in_parser(tmp_path):
    project = CMakeProject(tmp_path, MAKE)
    project.write({"p.y": "grammar\n"})
    project.write({"p.c": "checked in\n", "p.h": "checked in\n"})
    project.write_lists("add_custom_command(OUTPUT ${S}/p.c COMMAND rm ${S}/p.h\n"
                        "  COMMAND parser-generator ${S}/p.y > ${S}/p.c DEPENDS p.y)\n"
                        "add_custom_target(t ALL DEPENDS ${S}/p.c)")
    project.configure(WRAP_ALL_FLAG)
    (project.root / "bin").mkdir()
    project.env["PATH"] += f":{project.root}/bin"
    return project


def install_generator(project, script):
    project.write({"parser-generator": f"#!/bin/sh\n{script}\n"}, project.root / "bin")
    (project.root / "bin/parser-generator").chmod(0o755)


@pytest.mark.slow
@pytest.mark.parametrize("script", [None, "echo 'No module named ply' >&2; exit 1"])
def test_a_checked_in_output_survives_an_unusable_generator(checked_in_parser, script):
    project = checked_in_parser
    if script:
        install_generator(project, script)
    mtime = (project.src / "p.c").stat().st_mtime_ns
    assert project.run_shell("make").count("truedep: warning") == 1
    project.assert_up_to_date()
    assert "truedep" not in project.output
    assert project.read("../src/p.c") == project.read("../src/p.h") == "checked in\n"
    assert (project.src / "p.c").stat().st_mtime_ns == mtime
    project.append("p.y")
    project.run_build(status=2)


@pytest.mark.parametrize("pipeline", ["no-such-generator | cat - ${S}/p.y", "false | cat"])
def test_a_checked_in_output_survives_a_failure_in_a_pipeline(checked_in_parser, pipeline):
    project = checked_in_parser
    project.write_lists(f"add_custom_command(OUTPUT ${{S}}/p.c COMMAND {pipeline} > ${{S}}/p.c DEPENDS p.y)\n"
                        "add_custom_target(t ALL DEPENDS ${S}/p.c)")
    project.run_shell("rm -r CMakeFiles CMakeCache.txt")
    project.configure(WRAP_ALL_FLAG)
    assert project.run_shell("make && make").count("truedep: warning") == 1
    assert project.read("../src/p.c") == "checked in\n"


def test_a_checked_in_output_survives_turning_the_flag_on(checked_in_parser):
    project = checked_in_parser
    project.run_shell("rm -r CMakeFiles CMakeCache.txt")
    for options in ("", WRAP_ALL_FLAG):
        project.configure(options)
        project.run_build()
        assert project.read("../src/p.c") == "checked in\n"


def test_a_checked_in_output_survives_an_interrupt(checked_in_parser):
    project = checked_in_parser
    install_generator(project, "echo partial; touch ../started; exec sleep 1000")
    child = project.start("exec make >/dev/null 2>&1")
    wait_until((project.root / "started").exists)
    os.killpg(child.pid, signal.SIGINT)
    child.wait()
    wait_until(lambda: not find_audit_helpers(project))
    assert project.read("../src/p.c") == project.read("../src/p.h") == "checked in\n"


def test_a_generator_that_is_installed_later_is_traced(checked_in_parser):
    project = checked_in_parser
    project.run_build()
    project.write({"tokens": "tokens\n"})
    install_generator(project, "cd ../src; touch p.h; ! grep error tokens && cat $1 tokens")
    project.run_build()
    assert project.read("../src/p.c") == "grammar\ntokens\n"
    project.write({"tokens": "error\n"})
    project.run_build(status=2)


@pytest.fixture
def set_id_project():
    """Returns a project for an unprivileged user, with a setuid program `tool` that prints its effective uid."""
    with tempfile.TemporaryDirectory() as name:
        root = Path(name)
        project = CMakeProject(root, MAKE)
        shutil.copytree(PREFIX / "bin", root / "prefix/bin")
        shutil.copytree(PREFIX / "lib", root / "prefix/lib")
        project.env["PATH"] = f"{root}/prefix/bin:{root}/tools:/usr/bin:/bin"
        project.compile("tool", '#include <stdio.h>\nint main(void) { printf("%d\\n", geteuid()); }')
        as_root = "" if os.geteuid() == 0 else "sudo "
        project.run_shell(f"chmod -R a+rwX {root}; {as_root}chown 12345 ../tools/tool; "
                          f"{as_root}chmod 4755 ../tools/tool")
        project.as_user = "" if as_root else "setpriv --reuid=65534 --regid=65534 --clear-groups "
        yield project


@pytest.mark.slow_except_first
@pytest.mark.parametrize("command", ["tool", "sh -c 'echo once >> log; tool'", "sh ../src/gen.sh",
                                     "busybox sh ../src/gen.sh", "timeout 100 sh ../src/gen.sh"])
def test_a_set_uid_program_keeps_its_privileges(set_id_project, command):
    project = set_id_project
    project.write({"gen.sh": "echo first; tool || echo failed >> log"})
    line = f"{project.as_user}truedep run --stdout out -- {command}"
    assert project.run_shell(line).count("set-id program") == 1
    assert project.read("out") == "first\n" * ("gen.sh" in command) + "12345\n"
    assert project.run_shell("cat log 2>/dev/null", None) == "once\n" * ("once" in command)
    assert project.run_shell(line) == ""
    assert project.is_dirty()


@pytest.mark.parametrize("script, redirection", [("mkdir work; echo first >> out; tool >> out; rmdir work", ""),
                                                 ("echo first; tool", "> out")])
def test_a_restart_repeats_no_effect(set_id_project, script, redirection):
    project = set_id_project
    project.write({"gen.sh": script})
    write_makefile(project, f"out: ; truedep run -o out -- sh -e ../src/gen.sh {redirection}\n")
    project.run_shell(f"{project.as_user}make")
    assert project.read("out") == "first\n12345\n"


def test_a_set_uid_program_works_under_the_cmake_flag(set_id_project):
    project = set_id_project
    project.write_lists("add_custom_command(OUTPUT out COMMAND tool > out)\nadd_custom_target(t ALL DEPENDS out)")
    flag = WRAP_ALL_FLAG.replace(str(PREFIX), str(project.root / "prefix"))
    project.run_shell(f"{project.as_user}cmake {flag} ../src")
    assert project.run_shell(f"{project.as_user}sh -c 'make && make'").count("truedep:") == 1
    assert project.read("out") == "12345\n"


def test_secrets_stay_out_of_reports_and_readable_state(project):
    project.env["API_TOKEN"] = "environment-secret"
    project.write({"sub/Makefile": "$(error cannot use $(API_TOKEN))\n"}, project.build)
    write_makefile(project, "all: out sub bad\n"
                   "out:\n\t@truedep run --format make --stdout $@ -- true --token=$(API_TOKEN)\n"
                   "bad:\n\t@echo cannot log in with $$API_TOKEN >&2; false\n.PHONY: sub\nsub:\n\t$(MAKE) -C sub\n")
    output = project.run_shell("umask 022; make out; truedep audit . KEY=argument-secret "
                               "--json ../r.json --html ../r.html "
                               "--sarif ../r.sarif --timeline ../r.trace", 1)
    assert "cannot log in with environment-secret" in output and "cannot use environment-secret" in output
    assert [path.name for path in project.root.glob("r.*") if "-secret" in path.read_text()] == []
    secret_files = [path for path in project.build.glob(".truedep/*") if b"-secret" in path.read_bytes()]
    assert [stat.S_IMODE(path.stat().st_mode) for path in secret_files] == [0o600]


def test_cmake_keeps_expanded_command_lines_private(tmp_path):
    project = CMakeProject(tmp_path, MAKE)
    project.env["API_TOKEN"] = "environment-secret"
    project.configure_wrapped("ADD(OUTPUT out COMMAND true $(API_TOKEN) COMMAND touch out)\n"
                              "add_custom_target(t ALL DEPENDS out)")
    project.run_shell("umask 022; make")
    secret_files = [path for path in project.build.rglob("*") if path.is_file() and b"-secret" in path.read_bytes()]
    assert {stat.S_IMODE(path.stat().st_mode) for path in secret_files} == {0o600}
