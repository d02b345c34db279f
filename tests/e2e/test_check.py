"""The check before each build decides by content, and every build reaches a no-op in one pass."""
import os
import tempfile

import pytest

from cmake_project import MAKE, NINJA, WRAP_ALL_FLAG, every_generator, ninja_and_make
from project import PREFIX, ROOT, Project, wait_until
from rules import CHECKED_TOOLS, Rule, build_rule

every_tool = pytest.mark.parametrize("tool", CHECKED_TOOLS)
COPY = "cat ../src/in > out"


def configure(cmake, text, files, outputs="out", options=""):
    cmake.write(files)
    cmake.write_lists(f"{text}\nadd_custom_target(everything ALL DEPENDS {outputs})")
    cmake.configure(f"{WRAP_ALL_FLAG} {options}")


def rewrite_keeping_mtime(project, name, text):
    path = project.src / name
    status = path.stat()
    project.write({name: text})
    os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))


@every_tool
def test_changes_that_no_mtime_shows_rerun_the_step(project, tool):
    rule = build_rule(project, tool, {"inc/a": "1", "v2/inc/b": "b"}, "cat ../src/inc/* > out; echo > side")
    rewrite_keeping_mtime(project, "inc/a", "2")
    rule.assert_reruns("2")
    project.run_shell("tar c --mtime=2001-01-01 -C ../src/v2 inc | tar x -C ../src")
    rule.assert_reruns("2b")
    for change in ("rm side", "chmod +x ../src/inc/a", "rm -r .truedep"):
        project.run_shell(change)
        rule.assert_reruns("2b")


@every_tool
def test_unrelated_changes_start_no_step(project, tool):
    rule = build_rule(project, tool, {"in": "in"}, f"{COPY}; echo >> log; ls > /dev/null")
    project.env.update(UNRELATED="1", CI_JOB_ID="2")
    project.run_shell("touch ../src/README new-output; echo more >> log")
    rule.assert_up_to_date()


@pytest.mark.slow_except_first
@every_tool
def test_a_named_variable_reruns_the_step_without_being_stored(project, tool):
    rule = Rule(project, tool, 'printf "x$FLAVOUR" > out')
    rule.build()
    project.env["FLAVOUR"] = "secret-value"
    rule.assert_reruns("xsecret-value")
    assert "because FLAVOUR changed in the environment" in project.run_shell("truedep why out")
    project.run_shell("grep -r secret-value .truedep", 1)
    del project.env["FLAVOUR"]
    rule.assert_reruns("x")


def test_a_variable_on_the_command_line_of_make_reruns_the_step(project):
    rule = build_rule(project, "make", {}, 'printf "x$FLAVOUR" > out')
    arguments = "FLAVOUR=\"it's (a, b)\""
    assert "ran" in rule.build(arguments=arguments) and project.read("down") == "xit's (a, b)"
    assert rule.build(arguments=arguments) == set()
    rule.assert_reruns("x")


def test_a_variable_that_the_makefile_exports_starts_no_step(project):
    rule = Rule(project, "make", 'printf "x$FLAVOUR" > out')
    project.run_shell("echo 'export FLAVOUR = 1' >> Makefile")
    rule.assert_reruns("x1")


@pytest.mark.parametrize("settings, name, touches, expected", [
    ("", "OTHER", False, False), ("", "OTHER", True, True), ("", "GITHUB_RUN_ID", True, False),
    ("", "NAME", False, False), ("env: {track: [OTH*]}", "OTHER", False, True),
    ("env: {track: [CI_JOB_ID]}", "CI_JOB_ID", False, True), ("env: {ignore: [NAMED]}", "NAMED", True, False),
    ("env: {only: [PATH]}", "NAMED", True, False), ("tools: {sh: {env: {track: [OTHER]}}}", "OTHER", False, True),
    ("tools: {m4: {env: {track: [OTHER]}}}", "OTHER", False, False)])
def test_the_environment_policy(project, settings, name, touches, expected):
    rule = build_rule(project, "make", {"in": "", "../truedep.yaml": settings}, f"{COPY} # NAMED")
    project.env[name] = "1"
    if touches:
        project.write({"in": ""})
    assert ("ran" in rule.build()) == expected
    rule.assert_up_to_date()


def test_only_the_allowed_variables_reach_the_command(project):
    project.write({"truedep.yaml": "env: {only: [PATH, KEPT_*]}"}, project.build)
    project.run_shell("KEPT_A=1 DROPPED=2 truedep run --stdout out -- sh -c 'echo $KEPT_A$DROPPED'")
    assert project.read("out") == "1\n"


@pytest.mark.parametrize("text, message", [
    ("env: [A]", "env"), ("env: {trak: []}", "unknown key 'trak'; env takes track, ignore and only"),
    ("env: {track: A}", "track"), ("env: {only: [A=secret]}", "must be one variable name or glob")])
def test_invalid_env_settings_name_the_line(project, text, message):
    project.write({"truedep.yaml": f"\n{text}\n"}, project.build)
    output = project.run_shell("truedep run -o out -- touch out", 125)
    assert "truedep.yaml:2: " in output and message in output and "secret" not in output


def test_dry_runs_report_and_change_nothing(project):
    rule = build_rule(project, "make", {"in": "1"}, COPY)
    assert project.run_shell("truedep check --dry-run . && make -q") == ""
    rewrite_keeping_mtime(project, "in", "2")
    list_state = "find . -printf '%p %C@\\n'"
    before = project.run_shell(list_state)
    assert project.run_shell("truedep check --dry-run .", 1) == f"{project.build}/out: {project.src}/in changed\n"
    project.run_shell("make -q", 1)
    assert "truedep run" in project.run_shell("make -n")
    assert project.run_shell(list_state) == before
    rule.assert_reruns("2")


def test_check_invalidates_a_rule_that_has_no_check_of_its_own(project):
    rule = build_rule(project, "ninja", {"in": "1"}, COPY)
    rewrite_keeping_mtime(project, "in", "2")
    assert project.run_shell("truedep check .") == ""
    rule.assert_reruns("2")
    assert f"{project.src}\n" in project.run_shell("ninja -t deps")
    assert "cannot check missing" in project.run_shell("truedep check missing", 2)


@pytest.mark.slow_except_first
@every_tool
@pytest.mark.parametrize("script", [
    "cat ../src/other > /dev/null; ln -sf ../src/in out", "cat ../src/other > /dev/null; ln -f ../src/in out",
    "cat ../src/in ../src/other > out; touch -r ../src/in out"])
def test_an_output_with_an_old_mtime_becomes_up_to_date(project, tool, script):
    project.write({"in": "1"})
    rule = build_rule(project, tool, {"other": ""}, script)
    assert (project.build / "out").stat().st_mtime_ns == (project.src / "in").stat().st_mtime_ns
    project.write({"in": "2"})
    rule.build()
    assert project.read("down") == "2"
    # ninja 1.11 drops its logged dependencies when the target of a linked output is edited.
    assert rule.build() <= ({"started"} if tool == "checked-ninja" and "ln " in script else set())
    rule.assert_up_to_date()
    project.append("other")
    rule.assert_reruns()


@pytest.mark.slow_except_first
@every_tool
def test_an_input_in_the_future_and_a_deleted_directory_converge(project, tool):
    project.write({"in": "1", "first/keep": ""})
    project.run_shell("touch -d tomorrow ../src/in")
    rule = build_rule(project, tool, {}, "cat ../src/first/in ../src/in > out 2>/dev/null; true")
    project.write({"in": "2"})
    rule.assert_reruns("2")
    project.run_shell("rm -r ../src/first")
    rule.assert_up_to_date()


@pytest.mark.slow_except_first
@every_generator
@pytest.mark.parametrize("name", ["a&b", "it's"])
def test_an_output_that_no_depfile_can_name_becomes_up_to_date(cmake, name):
    configure(cmake, f'add_custom_command(OUTPUT "{name}" COMMAND echo @gen COMMAND cp ${{S}}/in "{name}" VERBATIM)',
              {"in": ""}, f'"{name}"')
    for _ in range(2):
        cmake.append("in")
        assert cmake.run_build() == ["gen"]
        cmake.assert_up_to_date()


@ninja_and_make
def test_declared_inputs_are_compared_by_content_and_stamps_by_mtime(cmake):
    configure(cmake, """
        add_custom_command(OUTPUT stamp COMMAND echo @stamp COMMAND cp ${S}/work side COMMAND touch stamp)
        add_custom_command(OUTPUT out COMMAND echo @out COMMAND cp ${S}/in out DEPENDS in unread stamp)""",
              {"in": "in", "unread": "unread", "work": ""})
    assert cmake.run_build() == ["out", "stamp"]
    cmake.write({"in": "in", "unread": "unread"})
    assert cmake.run_build() == []
    cmake.assert_up_to_date()
    rewrite_keeping_mtime(cmake, "unread", "UNREAD")
    assert cmake.run_build() == ["out"]
    cmake.append("work")
    assert cmake.run_build() == ["out", "stamp"]


@pytest.mark.slow_except_first
@ninja_and_make
def test_other_steps_outputs_are_left_out_of_a_listing(cmake):
    configure(cmake, """
        file(WRITE ${B}/a.def a)
        add_custom_command(OUTPUT out COMMAND echo @out COMMAND cat *.def > out)
        add_custom_command(OUTPUT later second COMMAND touch later second DEPENDS out)""", {}, "later")
    assert cmake.run_build() == ["out"]
    cmake.assert_up_to_date()
    cmake.run_shell("printf b > b.def")
    assert cmake.run_build() == ["out"] and cmake.read("out") == "ab"


@pytest.mark.slow
@ninja_and_make
def test_a_reason_that_the_build_recreates_is_dropped_and_reported_once(cmake):
    configure(cmake, """
        add_custom_command(OUTPUT out COMMAND echo @out COMMAND cp ${S}/in out COMMAND touch scratch)
        add_custom_target(tidy ALL rm -f scratch DEPENDS out)""", {"in": ""}, "")
    outputs = [cmake.run_build() and cmake.output for _ in range(6)]
    assert ["changes in every build" in output for output in outputs if output] == [False, False, False, True]
    cmake.append("in")
    assert cmake.run_build() == ["out"]
    assert cmake.run_build() == []


@pytest.mark.parametrize("generator", [MAKE])
def test_the_check_runs_under_fast_targets_and_codegen(cmake):
    has_codegen = cmake.get_version() >= (3, 31)
    configure(cmake, f"""
        if(POLICY CMP0171)
          cmake_policy(SET CMP0171 NEW)
        endif()
        add_custom_command(OUTPUT out COMMAND echo @out COMMAND cp ${{S}}/in out {"CODEGEN" * has_codegen})""",
              {"in": ""})
    for goal in ["codegen"] * has_codegen + ["everything/fast"]:
        for _ in range(3):
            cmake.append("in")
            assert cmake.run_build(f"--target {goal}") == ["out"]
            cmake.assert_up_to_date(f"--target {goal}")


@pytest.mark.parametrize("generator", [NINJA])
def test_cleaning_does_not_reconfigure_and_the_check_can_be_turned_off(cmake):
    configure(cmake, "add_custom_command(OUTPUT out COMMAND echo @out COMMAND cp ${S}/in out)", {"in": ""})
    assert cmake.run_build() == cmake.run_build("--clean-first") == ["out"] and "Configuring" not in cmake.output
    assert "no work to do" in cmake.run_shell("ninja")
    cmake.configure("-DTRUEDEP_CHECK=OFF")
    cmake.append("in")
    assert "Generating out" in cmake.run_shell("ninja -n")
    assert cmake.run_build() == ["out"] and "Checking" not in cmake.output


@ninja_and_make
def test_a_failed_command_is_shown_as_written(cmake):
    configure(cmake, "add_custom_command(OUTPUT out COMMAND cat missing > out)", {})
    cmake.run_build(status=None)
    assert cmake.status and "truedep: this command failed: cat missing > out\n" in cmake.output


def test_several_outputs_follow_one_option(project):
    project.run_shell("truedep run -o a b --restat -o c -- touch a b c && truedep why b && truedep why c")
    project.run_shell("truedep run -o d touch d && test -e d")


@pytest.mark.slow
def test_automake_distcheck_passes(project):
    documented = (ROOT / "docs/run.md").read_text().split("```automake\n")[1].split("```")[0]
    project.write({"configure.ac": "AC_INIT([p], [1])\nAM_INIT_AUTOMAKE([foreign])\nAC_OUTPUT(Makefile)\n",
                   "Makefile.am": documented, "greeting.h.m4": "include(name.m4)", "name.m4": "old"})
    project.run_shell("(cd ../src && autoreconf -i) && ../src/configure && make && make distcheck")
    rewrite_keeping_mtime(project, "name.m4", "new")
    assert project.run_shell("make > /dev/null && cat greeting.h") == "new"


@pytest.mark.parametrize("generator", [MAKE])
def test_a_rule_that_several_targets_share_runs_once(cmake):
    configure(cmake, """
        add_custom_command(OUTPUT out COMMAND echo @out COMMAND sleep 0.2 COMMAND cp ${S}/in out DEPENDS in)
        foreach(name a b c)
          add_custom_command(OUTPUT ${name} COMMAND cp out ${name} DEPENDS out)
          add_custom_target(make_${name} ALL DEPENDS ${name})
        endforeach()""", {"in": "in"})
    assert cmake.run_build() == ["out"]
    mtime_ns = (cmake.build / "out").stat().st_mtime_ns
    for _ in range(3):
        cmake.write({"in": "in"})
        assert cmake.run_build() == [] and (cmake.build / "out").stat().st_mtime_ns == mtime_ns


@pytest.mark.slow_except_first
@ninja_and_make
def test_the_summary_of_many_steps_hides_no_change(cmake):
    names = [f"s{number}" for number in range(12)]
    configure(cmake, "\n".join(f"add_custom_command(OUTPUT {name} {name}.2 COMMAND echo @{name} COMMAND sh ${{S}}/gen "
                               f"{name})" for name in names),
              {"gen": "cat ../src/$1/* > $1; touch $1.2 $1.side; test $1 != s5 || echo $FLAVOUR",
               **{f"{name}/in": "1" for name in names}}, " ".join(names))
    assert cmake.run_build() == sorted(names)
    for change, expected in [(lambda: rewrite_keeping_mtime(cmake, "s1/in", "2"), ["s1"]),
                             (lambda: cmake.write({"s2/new": ""}), ["s2"]),
                             (lambda: cmake.run_shell("rm s3.side"), ["s3"]),
                             (lambda: cmake.run_shell("echo x >> .truedep/summary; rm s4.side"), ["s4"]),
                             (lambda: cmake.env.update(FLAVOUR="1"), sorted(names))]:
        cmake.assert_up_to_date()
        assert (cmake.build / ".truedep/summary").exists()
        change()
        assert cmake.run_build() == expected


@pytest.mark.parametrize("first, second", [("FLAVOUR=mint make", "make"), ("make FLAVOUR=mint", "make")])
def test_a_variable_that_only_the_first_build_had_reruns_the_step(project, first, second):
    Rule(project, "make", 'printf "x$FLAVOUR" > out')
    project.run_shell(f"{first} && {second}")
    assert project.read("down") == "x"


def test_path_and_installation_variables_start_no_step(project):
    rule = build_rule(project, "make", {"in": "$PATH @prefix@ bindir V DESTDIR"}, COPY)
    project.env["PATH"] += ":/opt/more"
    assert rule.build(arguments="prefix=/stow bindir=/b V=1 DESTDIR=/d") == set()


def test_the_output_of_a_removed_rule_keeps_its_mtime(project):
    rule = build_rule(project, "make", {"in": "", "a": "", "b": ""}, COPY)
    project.run_shell("truedep run --format make --stdout removed -- cat ../src/a ../src/b; rm removed.d ../src/a")
    mtime_ns = (project.build / "removed").stat().st_mtime_ns
    rule.assert_up_to_date()
    assert (project.build / "removed").stat().st_mtime_ns == mtime_ns


@pytest.mark.slow_except_first
@ninja_and_make
def test_repeated_additions_that_change_an_undeclared_output_are_not_dropped(cmake):
    configure(cmake, "add_custom_command(OUTPUT out COMMAND cat data/* > all COMMAND touch out)", {})
    for count in range(1, 7):
        cmake.write({f"data/{count}": "x"}, cmake.build)
        cmake.run_build()
        assert cmake.read("all") == "x" * count


@pytest.mark.slow_except_first
@every_tool
def test_builds_by_root_and_by_a_reader_leave_the_owners_build_correct(tool):
    with tempfile.TemporaryDirectory() as root:
        project = Project(root)
        as_root = "" if os.geteuid() == 0 else "sudo env PATH=$PATH "
        as_owner, as_reader = (f"{as_root}setpriv --reuid={uid} --regid={uid} --clear-groups " for uid in (4001, 4002))
        project.run_shell(f"mkdir ../prefix && cp -r {PREFIX}/bin {PREFIX}/lib ../prefix && chmod a+rx ..")
        project.env["PATH"] = f"{root}/prefix/bin:/usr/bin:/bin"
        project.write({"in": "1"})
        build = Rule(project, tool,
                     'rm -f out; printf "$(cat ../src/in)$FLAVOUR" > out', prefix=f"{root}/prefix").tool
        try:
            project.run_shell(f"{as_root}chown -R 4001 . && {as_owner}env FLAVOUR=a {build}")
            assert "@started" not in project.run_shell(f"{as_root}{build}")
            assert "@started" not in project.run_shell(f"{as_reader}{build}", 0 if build == "make" else None)
            project.write({"in": "2"})
            project.run_shell(f"{as_root}{build}")
            assert project.read("down") == "2"
            project.run_shell(f"{as_owner}env FLAVOUR=a {build}")
            assert project.read("down") == "2a"
            assert "@started" not in project.run_shell(f"{as_owner}env FLAVOUR=a {build}")
        finally:
            project.run_shell(f"{as_root}chown -R {os.geteuid()} .")


@ninja_and_make
def test_a_command_that_is_wrapped_by_hand_is_left_alone(cmake):
    cmake.write_lists("""add_custom_command(OUTPUT out DEPFILE out.d
                           COMMAND truedep run --format cmake --stdout ${B}/out -- cat ${S}/in)""")
    assert "0 traced, 1 left alone" in cmake.configure(WRAP_ALL_FLAG)


@pytest.mark.parametrize("lookup", ["sub", "sub/absent"])
def test_an_output_directory_that_a_parallel_step_creates_is_no_change(project, lookup):
    script = f"test -e {lookup}; touch ../looked; until test -e ../created; do sleep 0.02; done; echo > sub/out"
    step = project.start(f"truedep run --ignore '{project.root}/[lc]*' -o sub/out -- sh -c '{script}'")
    wait_until((project.root / "looked").exists)
    project.run_shell("mkdir sub; touch ../created")
    assert step.wait() == 0
    project.run_shell("truedep why sub/out")


def test_an_input_that_the_command_replaces_twice_is_no_change_during_the_run(project):
    project.write({"file": "old"}, project.build)
    project.run_shell("truedep run -o out -- sh -c 'cat file > out; rm file; : > file; rm $PWD/file; : > file'")
    project.run_shell("truedep why out")
