"""A wrapped command line behaves as it does in plain add_custom_command(), and all of it is traced."""
import pytest

from cmake_project import MAKE, MULTI, NINJA, CMakeProject, every_generator, ninja_and_make

SHOW = r"""
#include <stdio.h>
int main(int argc, char **argv) {
    FILE *in = fopen(argv[1], "r");
    for (int c; (c = getc(in)) != EOF;) putchar(c);
    for (int i = 2; i < argc; i++) printf("<%s>", argv[i]);
}
"""

# Each makes out.txt from in.txt. IN is that file's path.
LINES = {
    "arguments": r"""COMMAND show IN "" "x;y" "[q" "a\\" "it's" "\"" "$x" "#" "*" "a  b" "`" PARENT_SCOPE "é"
                     "|| exit && : #" > out.txt VERBATIM""",
    "expressions": 'COMMAND show IN "$<1:it\'s a>" $<CONFIG> $<TARGET_FILE_NAME:show> '
                   "$<ANGLE-R> out.txt VERBATIM",
    "lists": 'COMMAND "show;IN;a" "$<1:b;;c>" "" "$<0:d>" ">;out.txt" COMMAND_EXPAND_LISTS VERBATIM',
    "target_file": "COMMAND $<TARGET_FILE:show> IN > out.txt VERBATIM",
    "computed_target": "COMMAND $<IF:1,show,cat> IN x > out.txt VERBATIM",
    "computed_program": "COMMAND $<IF:0,show,cat> IN > out.txt VERBATIM",
    "computed_list": 'COMMAND "$<1:show;IN;later>" > out.txt COMMAND_EXPAND_LISTS VERBATIM',
    "configured_target": "COMMAND $<COMMAND_CONFIG:show> IN > out.txt",
    "alias": "COMMAND p::show ARGS IN > out.txt",
    "later_target": "COMMAND later IN > out.txt",
    "redirected_input": "COMMAND tr a-z A-Z < IN | sort > out.txt 2>&1 VERBATIM",
    "fallback": "COMMAND false || cat IN > out.txt && echo more >> out.txt VERBATIM",
    "raw_shell": r'COMMAND cd ${S} && X=`cat i*.txt`\; "(echo" $$X "$$(echo" "y))" >${B}/out.txt',
    "raw_loop": r"COMMAND for f in ${S}/in.* \; do cat $$f \; done > out.txt",
    "assignment": "COMMAND LC_ALL=C sort IN > out.txt",
    "own_shells": "COMMAND cd / COMMAND cat IN > ${B}/out.txt "
                  "COMMAND pwd | grep -c build >> ${B}/out.txt || :",
    "empty_commands": 'COMMAND "" false COMMAND cat IN > out.txt COMMAND "$<0:x>" false COMMAND $<0:y>',
    "empty_verbatim": 'COMMAND "" false COMMAND cat IN > out.txt COMMAND "$<0:x>" VERBATIM',
    "flag_inside": "COMMAND show VERBATIM IN 'x' > out.txt USES_TERMINAL",
    "directory": "COMMAND cat in.txt > ${B}/out.txt WORKING_DIRECTORY $<1:${S}> JOB_POOL one",
    "static": "COMMAND busybox cat IN > out.txt BYPRODUCTS side.txt COMMAND touch side.txt",
    "appended": "COMMAND echo a > out.txt)\nADD(OUTPUT out.txt APPEND COMMAND show IN >> out.txt)\n"
                "ADD(OUTPUT out.txt APPEND COMMAND echo z >> out.txt",
    "appended_to_nothing": "COMMENT x VERBATIM)\nADD(OUTPUT out.txt APPEND COMMAND show IN 'x' > out.txt",
    "repeated": "COMMAND cat IN > out.txt)\nADD(OUTPUT out.txt COMMAND cat IN > out.txt",
    "many_commands": "COMMAND cat IN > out.txt " + f"COMMAND echo {'x' * 2000} >> out.txt " * 80,
}


def build_all_lines(root, generator, function):
    """Builds one project with a subdirectory for each of LINES, so that CMake checks the compiler once."""
    project = CMakeProject(root, generator)
    project.write({"show.c": SHOW})
    for name, line in LINES.items():
        text = f"ADD(OUTPUT out.txt {line})".replace("ADD(", f"{function}(").replace(" IN", " ${S}/in.txt")
        project.write({f"{name}/in.txt": "old", f"{name}/CMakeLists.txt": (
            "set(S ${CMAKE_CURRENT_SOURCE_DIR})\nset(B ${CMAKE_CURRENT_BINARY_DIR})\n"
            f"{text.replace(';IN', ';${S}/in.txt')}\nadd_custom_target(make_{name} ALL DEPENDS out.txt)\n")})
    project.write_lists("find_package(Truedep REQUIRED)\nset_property(GLOBAL PROPERTY JOB_POOLS one=1)\n"
                        "add_executable(show show.c)\nadd_executable(p::show ALIAS show)\n"
                        + "".join(f"add_subdirectory({name})\n" for name in LINES)
                        + "add_executable(later show.c)\n", "C")
    project.configure()
    project.run_build()
    return project


def read_outputs(project):
    return {name: project.read(f"{name}/out.txt") for name in LINES}


@pytest.mark.slow_except_first
@every_generator
def test_wrapped_commands_match_plain_cmake(tmp_path, generator):
    expected = read_outputs(build_all_lines(tmp_path / "plain", generator, "add_custom_command"))
    project = build_all_lines(tmp_path / "traced", generator, "truedep_add_custom_command")
    assert read_outputs(project) == expected
    assert all("old" in text.lower() for text in expected.values())
    project.assert_up_to_date()

    project.write({f"{name}/in.txt": "new" for name in LINES})
    project.run_build()
    assert read_outputs(project) == {name: text.replace("old", "new").replace("OLD", "NEW")
                                     for name, text in expected.items()}
    project.assert_up_to_date()


@ninja_and_make
def test_the_shells_own_glob_is_traced(tmp_path, generator):
    project = CMakeProject(tmp_path, generator)
    project.configure_wrapped("ADD(OUTPUT out COMMAND cat ${S}/d/*.def > out)\nadd_custom_target(t ALL DEPENDS out)",
                              {"d/a.def": "a"})
    project.run_build()
    project.write({"d/b.def": "b"})
    project.run_build()
    assert project.read("out") == "ab"


@pytest.mark.slow_except_first
@ninja_and_make
def test_a_failing_command_aborts_the_rule_in_every_build(tmp_path, generator):
    project = CMakeProject(tmp_path, generator)
    project.configure_wrapped("ADD(OUTPUT out COMMAND touch out COMMAND echo @first COMMAND false COMMAND echo @last)\n"
                              "add_custom_target(t ALL DEPENDS out)")
    for _ in range(2):
        assert project.run_build(status=None) == ["first"] and project.status


@pytest.mark.slow_except_first
@every_generator
@pytest.mark.parametrize("verbatim", ["VERBATIM", ""])
def test_special_characters_in_directories(tmp_path, generator, verbatim):
    project = CMakeProject(tmp_path / "a b (é)", generator)
    project.configure_wrapped("add_executable(show show.c)\n"
                              f'ADD(OUTPUT "o ut" COMMAND show ../src/in > "o ut" {verbatim})\n'
                              'add_custom_target(t ALL DEPENDS "o ut")', {"in": "old", "show.c": SHOW}, languages="C")
    project.run_build()
    project.write({"in": "new"})
    project.run_build()
    assert project.read("o ut") == "new"
    project.assert_up_to_date()


@pytest.mark.slow
@ninja_and_make
def test_cross_compiled_programs_run_in_their_emulator(tmp_path, generator):
    project = CMakeProject(tmp_path, generator)
    project.configure_wrapped("""
        ADD(OUTPUT out COMMAND show ${S}/in > out COMMAND cat ${S}/in >> out)
        add_executable(show show.c)
        set_property(TARGET show PROPERTY CROSSCOMPILING_EMULATOR sh "${S}/an emulator")
        add_executable(cat show.c)
        add_custom_target(t DEPENDS out)
        """, {"in": "a", "show.c": SHOW, "an emulator": 'printf emulated; "$@" x'},
                    "-DCMAKE_SYSTEM_NAME=Linux", languages="C")
    project.run_build("--target t")
    assert project.read("out") == "emulateda<x>a"


@pytest.mark.slow_except_first
@ninja_and_make
def test_the_projects_launcher_still_applies(tmp_path, generator):
    project = CMakeProject(tmp_path, generator)
    project.configure_wrapped('set_property(GLOBAL PROPERTY RULE_LAUNCH_CUSTOM "sh ${S}/launch.sh")\n'
                              "ADD(OUTPUT out COMMAND printenv LAUNCHED > out COMMAND cat ${S}/in >> out)\n"
                              "add_custom_target(t ALL DEPENDS out)",
                              {"in": "a", "launch.sh": 'LAUNCHED=yes "$@"; exit'})
    project.run_build()
    project.write({"in": "b"})
    project.run_build()
    assert project.read("out") == "yes\nb"
    project.assert_up_to_date()


def test_a_sub_make_keeps_the_jobserver_and_dry_runs_change_nothing(tmp_path):
    project = CMakeProject(tmp_path, MAKE)
    project.configure_wrapped("ADD(OUTPUT out COMMAND $(MAKE) -f ${S}/sub.mk COMMAND cp made out VERBATIM)\n"
                              "add_custom_target(t ALL DEPENDS out)",
                              {"in": "a", "sub.mk": "made: ../src/in\n\t@cp $< $@\n"})
    project.run_build()
    assert "jobserver" not in project.output
    project.run_shell("rm out made; make -n; test ! -e out")
    project.write({"in": "b"})
    project.run_build()
    assert project.read("out") == "b"


@pytest.mark.parametrize("cross", ["", "-DCMAKE_CROSS_CONFIGS=all"])
def test_each_configuration_has_its_own_dependencies(tmp_path, cross):
    project = CMakeProject(tmp_path, MULTI)
    project.configure_wrapped("""
        ADD(OUTPUT $<CONFIG>.out COMMAND echo @$<CONFIG> COMMAND cp ${S}/$<CONFIG>.in $<CONFIG>.out)
        ADD(OUTPUT shared COMMAND echo @shared COMMAND cp ${S}/in shared DEPENDS in)
        add_custom_target(t ALL DEPENDS $<CONFIG>.out shared)
        """, {"Debug.in": "", "Release.in": "", "in": ""}, cross)
    assert project.run_build("--config Debug") == ["Debug", "shared"]
    assert project.run_build("--config Release") == ["Release"]
    project.append("Release.in")
    project.assert_up_to_date("--config Debug")
    assert project.run_build("--config Release") == ["Release"]


@pytest.mark.slow_except_first
@ninja_and_make
@pytest.mark.parametrize("name", ["a+b,c@d", "a=b", "a[b]", "a%b", "é", "deep/../out"])
def test_special_characters_in_output_names(tmp_path, generator, name):
    project = CMakeProject(tmp_path, generator)
    project.configure_wrapped(f'ADD(OUTPUT "{name}" COMMAND cp ${{S}}/in "{name.split("/")[-1]}" VERBATIM)\n'
                              f'add_custom_target(t ALL DEPENDS "{name}")', {"in": "old"})
    project.run_build()
    project.write({"in": "new"})
    project.run_build()
    assert project.read(name.split("/")[-1]) == "new"
    project.assert_up_to_date()


def test_invalid_arguments_give_the_cmake_error(tmp_path):
    project = CMakeProject(tmp_path, NINJA)
    project.write_lists("find_package(Truedep REQUIRED)\ntruedep_add_custom_command(COMMAND a b c)")
    assert "A TARGET or OUTPUT must be specified" in project.configure(status=1)


def test_the_cmake_subcommand_reports_a_missing_or_corrupt_rule(project):
    assert "run CMake again" in project.run_shell("truedep cmake missing", 125)
    assert "damaged" in project.run_shell(": > rule; truedep cmake rule", 125)


@pytest.mark.slow_except_first
@pytest.mark.parametrize("verbatim", ["VERBATIM", ""])
def test_make_recipe_prefixes_apply(tmp_path, verbatim):
    project = CMakeProject(tmp_path, MAKE)
    project.configure_wrapped(f"ADD(OUTPUT out COMMAND -false COMMAND @cp ${{S}}/in out COMMAND @-false {verbatim})\n"
                              "add_custom_target(t ALL DEPENDS out)", {"in": "a"})
    project.run_build()
    assert project.read("out") == "a"
    project.assert_up_to_date()


@pytest.mark.slow
def test_make_automatic_variables_expand(tmp_path):
    project = CMakeProject(tmp_path, MAKE)
    project.configure_wrapped("ADD(OUTPUT out COMMAND cp $< $@ DEPENDS in)\nadd_custom_target(t ALL DEPENDS out)",
                              {"in": "a"})
    for text in "ab":
        project.run_build()
        assert project.read("out") == text
        project.assert_up_to_date()
        project.write({"in": "b"})
