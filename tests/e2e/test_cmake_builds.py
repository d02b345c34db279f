"""What a CMake build reruns, and what it skips."""
import pytest

from cmake_project import DROP_DEPENDS_FLAG, MAKE, NINJA, WRAP_ALL_FLAG, CMakeProject, every_generator, ninja_and_make

GENERATE = "COMMAND echo @gen COMMAND head -1 ${S}/in > out"
DOWNSTREAM = """
    add_custom_command(OUTPUT down COMMAND echo @down COMMAND cp out down DEPENDS out)
    add_custom_target(t ALL DEPENDS down)
"""


def build_rules(project, text, files=None, options="", **settings):
    project.configure_wrapped(text, {"in": "a\n", **(files or {})}, options, **settings)
    assert "gen" in project.run_build()
    project.assert_up_to_date()


def assert_rebuilds(project, *steps):
    assert project.run_build() == sorted(steps)
    project.assert_up_to_date()


@every_generator
@pytest.mark.parametrize("policy", ["OLD", "NEW"])
def test_dependent_steps_are_skipped_when_the_output_is_unchanged(cmake, policy):
    build_rules(cmake, f"cmake_policy(SET CMP0116 {policy})\n"
                f"ADD(OUTPUT out {GENERATE})" + DOWNSTREAM, options="-Wno-deprecated")
    cmake.write({"in": "a\n", "unrelated": ""})
    assert_rebuilds(cmake)
    cmake.append("in", "b\n")
    assert_rebuilds(cmake, "gen")
    cmake.write({"in": "c\n"})
    assert_rebuilds(cmake, "gen", "down")
    assert cmake.read("down") == "c\n"
    assert "src/in changed" in cmake.run_shell("truedep why out")


@pytest.mark.slow_except_first
@ninja_and_make
@pytest.mark.parametrize("declaration", [
    "DEPENDS stamp", "DEPENDS ${S}/stamp", 'DEPENDS "in;stamp"', "DEPENDS $<1:${S}/stamp>",
    "MAIN_DEPENDENCY stamp", "IMPLICIT_DEPENDS C ${S}/stamp", ")\nADD(OUTPUT out APPEND DEPENDS stamp",
    "DEPENDS alias)\nADD(OUTPUT alias DEPENDS stamp"])
def test_a_declared_unread_input_reruns_dependent_steps(cmake, generator, declaration):
    cmake.configure_wrapped(f"ADD(OUTPUT out {GENERATE} {declaration})" + DOWNSTREAM, {"in": "a\n", "stamp": ""})
    cmake.run_build()
    cmake.write({"in": "a\n", "stamp": ""})
    assert cmake.run_build() == ["down", "gen"]
    # make, with or without truedep, always reruns what depends on a target that is not a file.
    if generator != MAKE or "alias" not in declaration:
        cmake.assert_up_to_date()


@pytest.mark.slow
@ninja_and_make
def test_declared_targets_are_built_first_and_are_dependencies(cmake):
    build_rules(cmake, f"""
        ADD(OUTPUT out COMMAND test -e prepared {GENERATE} DEPENDS library prepare)
        add_library(library library.c)
        add_custom_target(prepare DEPENDS prepared)
        add_custom_command(OUTPUT prepared COMMAND touch prepared)
        """ + DOWNSTREAM, {"library.c": "int a;"}, languages="C")
    cmake.write({"in": "a\n"})
    assert_rebuilds(cmake)
    cmake.write({"in": "a\n", "library.c": "int b;"})
    assert_rebuilds(cmake, "gen", "down")


@pytest.mark.slow
@every_generator
def test_a_rebuilt_tool_reruns_its_command_in_the_same_build(cmake):
    tool = '#include <stdio.h>\nint main(void) { return puts("%s") < 0; }'
    build_rules(cmake, "set(value cached CACHE STRING \"\")\nadd_executable(tool tool.c)\n"
                "ADD(OUTPUT out COMMAND echo @gen COMMAND tool > out)" + DOWNSTREAM,
                {"tool.c": tool % "old"}, languages="C")
    cmake.write({"tool.c": tool % "new"})
    assert_rebuilds(cmake, "gen", "down")
    assert cmake.read("down") == "new\n"


@pytest.mark.slow
@ninja_and_make
def test_a_plain_append_keeps_its_order_and_its_dependencies(cmake):
    build_rules(cmake, f"ADD(OUTPUT out {GENERATE})\n"
                "add_custom_command(OUTPUT out APPEND COMMAND cat ${S}/more >> out DEPENDS more)"
                + DOWNSTREAM, {"more": "1"})
    for name, text, result in (("more", "2", "a\n2"), ("in", "b\n", "b\n2"), ("in", "b\n", "b\n2")):
        cmake.write({name: text})
        cmake.run_build()
        assert cmake.read("down") == result
        cmake.assert_up_to_date()


@pytest.mark.slow
@pytest.mark.parametrize("generator", [MAKE])
def test_implicit_depends_includes_remain_dependencies(cmake):
    build_rules(cmake, f"ADD(OUTPUT out {GENERATE} IMPLICIT_DEPENDS C ${{S}}/a.c)" + DOWNSTREAM,
                {"a.c": '#include "a.h"\n', "a.h": ""}, languages="C")
    cmake.append("a.h")
    assert_rebuilds(cmake, "gen", "down")


@pytest.mark.slow
@ninja_and_make
def test_a_main_dependency_attaches_its_rule_to_a_target(cmake):
    build_rules(cmake, f"ADD(OUTPUT out {GENERATE} MAIN_DEPENDENCY main.x)\n"
                "add_library(t main.x a.c)", {"main.x": "", "a.c": "int a;"}, languages="C")
    cmake.write({"in": "b\n"})
    assert_rebuilds(cmake, "gen")


@pytest.mark.slow_except_first
@ninja_and_make
@pytest.mark.parametrize("stamp_command", ["COMMAND touch stamp", "COMMAND echo done > stamp",
                                           "COMMAND echo done > stamp BYPRODUCTS out"])
def test_a_stamp_propagates_changes_to_other_outputs(cmake, stamp_command):
    build_rules(cmake, f"ADD(OUTPUT stamp {GENERATE} {stamp_command})"
                + DOWNSTREAM.replace("DEPENDS out", "DEPENDS stamp"))
    cmake.write({"in": "b\n"})
    assert_rebuilds(cmake, "gen", "down")
    assert cmake.read("down") == "b\n"
    cmake.write({"in": "b\n"})
    assert_rebuilds(cmake)


@pytest.mark.slow_except_first
@ninja_and_make
def test_a_changed_or_missing_second_output_is_detected(cmake):
    build_rules(cmake, f"ADD(OUTPUT first out {GENERATE} COMMAND echo same > first)" + DOWNSTREAM)
    cmake.write({"in": "b\n"})
    assert_rebuilds(cmake, "gen", "down")
    cmake.run_shell("rm out")
    assert "gen" in cmake.run_build()
    cmake.assert_up_to_date()


@pytest.mark.slow_except_first
@ninja_and_make
def test_a_generator_that_keeps_its_output_becomes_up_to_date(cmake):
    build_rules(cmake, "ADD(OUTPUT out COMMAND echo @gen COMMAND head -1 ${S}/in > tmp DEPENDS in\n"
                "COMMAND ${CMAKE_COMMAND} -E copy_if_different tmp out COMMAND rm tmp)" + DOWNSTREAM)
    cmake.append("in", "b\n")
    assert_rebuilds(cmake, "gen")


@pytest.mark.slow_except_first
@ninja_and_make
@pytest.mark.parametrize("rule", [
    f"ADD(OUTPUT out {GENERATE} DEPENDS always)\nADD(OUTPUT always COMMAND true)\n"
    "set_property(SOURCE always PROPERTY SYMBOLIC ON)",
    f"ADD(OUTPUT out never {GENERATE})"])
def test_always_run_commands_always_run(cmake, rule):
    cmake.configure_wrapped(rule + DOWNSTREAM, {"in": "a\n"})
    for _ in range(3):
        assert cmake.run_build() == ["down", "gen"]


@ninja_and_make
def test_a_symbolic_rule_is_not_traced(cmake):
    cmake.configure_wrapped("ADD(OUTPUT flash COMMAND printenv LD_PRELOAD || echo @untraced)\n"
                            "set_property(SOURCE flash PROPERTY SYMBOLIC ON)\nadd_custom_target(t ALL DEPENDS flash)")
    for _ in range(2):
        assert cmake.run_build() == ["untraced"] and "Warning" not in cmake.output


@pytest.mark.slow_except_first
@ninja_and_make
def test_directories_and_links_as_outputs_and_dependencies(cmake):
    build_rules(cmake, """
        ADD(OUTPUT gen COMMAND mkdir -p gen)
        ADD(OUTPUT gen/made COMMAND echo @gen COMMAND cp ${S}/in gen/made DEPENDS gen)
        ADD(OUTPUT out COMMAND ln -sf gen/made out DEPENDS gen/made)
        """ + DOWNSTREAM)
    cmake.write({"in": "b\n"})
    assert_rebuilds(cmake, "gen", "down")


@pytest.mark.slow_except_first
@ninja_and_make
def test_a_directory_that_other_steps_write_to_is_created_once(cmake):
    cmake.configure_wrapped("""
        ADD(OUTPUT gen COMMAND mkdir gen COMMAND echo @directory)
        ADD(OUTPUT gen/made COMMAND sleep 0.05 COMMAND cp ${S}/in gen/made DEPENDS gen)
        add_custom_target(t ALL DEPENDS gen/made)
        """, {"in": "a"})
    assert cmake.run_build() == ["directory"]
    assert_rebuilds(cmake)


def test_a_directory_output_is_skipped_under_cmake_3_29_ninja_rules(project):
    project.write({"build.ninja": "rule directory\n  command = truedep run --restat -o gen -- mkdir gen\n"
                                  "  depfile = gen.d\n  deps = gcc\n  restat = 1\nbuild gen: directory\n"},
                  project.build)
    project.run_shell("ninja")
    project.write({"gen/made": ""}, project.build)
    project.run_shell("ninja")
    assert "was last skipped" in project.run_shell("truedep why gen")


@pytest.mark.slow_except_first
@ninja_and_make
def test_a_chain_over_directories_and_targets_needs_one_build(cmake):
    build_rules(cmake, f"""
        ADD(OUTPUT out {GENERATE})
        add_custom_target(first DEPENDS out)
        add_custom_target(duplicate ALL DEPENDS out)
        add_dependencies(duplicate first)
        add_subdirectory(sub)
        """, {"sub/CMakeLists.txt": """
        truedep_add_custom_command(OUTPUT down COMMAND echo @down COMMAND cp ../out down)
        add_custom_target(second ALL DEPENDS down)
        add_dependencies(second first)
        """})
    cmake.write({"in": "b\n"})
    assert_rebuilds(cmake, "gen", "down")
    assert cmake.read("sub/down") == "b\n"


@pytest.mark.slow
@every_generator
def test_builds_are_correct_after_clean_reconfigure_and_state_deletion(cmake):
    build_rules(cmake, f"ADD(OUTPUT out {GENERATE})" + DOWNSTREAM)
    cmake.configure()
    assert_rebuilds(cmake)
    cmake.run_build("--target clean")
    assert not (cmake.build / "out").exists()
    assert_rebuilds(cmake, "gen", "down")
    cmake.run_shell("rm -r .truedep")
    cmake.write({"in": "b\n"})
    assert_rebuilds(cmake, "gen", "down")


@pytest.mark.slow_except_first
@ninja_and_make
def test_a_changed_command_runs(cmake):
    build_rules(cmake, f"ADD(OUTPUT out {GENERATE} COMMAND echo ${{WORD}} >> out)" + DOWNSTREAM)
    cmake.configure("-DWORD=more")
    assert_rebuilds(cmake, "gen", "down")


@pytest.mark.slow
@pytest.mark.parametrize("generator", [MAKE])
def test_a_deleted_input_is_removed_from_make_dependencies(cmake):
    build_rules(cmake, "ADD(OUTPUT out COMMAND echo @gen COMMAND cat ${S}/i* > out)" + DOWNSTREAM, {"it-goes": "x"})
    cmake.run_shell("rm ../src/it-goes")
    assert_rebuilds(cmake, "gen", "down")
    assert "it-goes" not in cmake.read("CMakeFiles/t.dir/compiler_depend.make")


@pytest.mark.slow_except_first
@ninja_and_make
def test_always_check_from_the_settings(cmake):
    cmake.write({"truedep.yaml": "tools:\n  head:\n    always-check: true\n"}, cmake.root)
    cmake.configure_wrapped(f"ADD(OUTPUT out {GENERATE})" + DOWNSTREAM, {"in": "a\n"})
    cmake.run_build()
    assert cmake.run_build() == []
    cmake.run_shell("cp -p ../src/in ../time; echo b > ../src/in; touch -r ../time ../src/in")
    assert cmake.run_build() == ["down", "gen"]


@pytest.mark.slow_except_first
@ninja_and_make
@pytest.mark.parametrize("layout", ["in-source", "linked", "inside", "around"])
def test_unusual_build_directories(cmake, layout):
    cmake.write({"in": "a\n"})
    cmake.write_lists(f"add_custom_command(OUTPUT out {GENERATE})\n"
                      "add_custom_command(OUTPUT down COMMAND echo @down COMMAND cp out down)\n"
                      "add_custom_target(first DEPENDS out)\nadd_custom_target(t ALL DEPENDS down)\n"
                      "add_dependencies(t first)")
    cmake.run_shell("mkdir -p ../far/away; ln -s far/away ../link")
    build = {"in-source": cmake.src, "linked": cmake.root / "link", "inside": cmake.src / "build",
             "around": cmake.root}[layout]
    cmake.configure(f"{WRAP_ALL_FLAG} -B {build} -S", cmake.src)
    cmake.build = build
    for text in ("b\n", "c\n"):
        cmake.write({"in": text})
        assert cmake.run_build() == ["down", "gen"] and cmake.read("down") == text
        assert cmake.run_build() == []


@pytest.mark.slow
@every_generator
def test_drop_source_depends_removes_sources_and_keeps_generated_files(cmake):
    rules = f"""
        file(GLOB everything ${{S}}/*.x)
        ADD(OUTPUT out {GENERATE} DEPENDS in ${{everything}} unread.x made ${{B}}/configured tool)
        ADD(OUTPUT made COMMAND cp ${{S}}/made.in made)
        configure_file(configured.in configured)
        add_custom_target(tool DEPENDS ${{S}}/checked-in.x)
        ADD(OUTPUT ${{S}}/checked-in.x COMMAND cp ${{S}}/checked.in ${{S}}/checked-in.x)
        """
    sources = dict.fromkeys(["unread.x", "checked-in.x", "made.in", "configured.in", "checked.in"], "")
    cmake.configure_wrapped(rules + DOWNSTREAM, {"in": "a\n", **sources}, DROP_DEPENDS_FLAG)
    cmake.run_build()
    cmake.run_build()
    cmake.append("unread.x")
    cmake.assert_up_to_date()
    for name in ("made.in", "configured.in", "checked.in", "in"):
        cmake.append(name, "x")
        assert cmake.run_build() == ["down"] * (name != "in") + ["gen"], name


def format_edit_step(name, line, after=""):
    return f"ADD(OUTPUT {name} COMMAND echo @{name} COMMAND {line} COMMAND touch {name} DEPENDS {after})\n"


@pytest.mark.slow
@every_generator
def test_rules_that_edit_one_file_in_sequence_run_once(cmake):
    cmake.configure_wrapped("configure_file(in work COPYONLY)\n"
                            + format_edit_step("first", "sed -i s/$$/1/ work")
                            + format_edit_step("between", "true", "first")
                            + format_edit_step("second", "sed -i s/$$/2/ work", "between")
                            + format_edit_step("third", "sed -i s/$$/3/ work", "second")
                            + "add_custom_target(t ALL DEPENDS third)", {"in": "a\n"})
    for text in "ab":
        assert cmake.run_build() == ["between", "first", "second", "third"]
        assert cmake.run_build() == []
        cmake.assert_up_to_date()
        assert cmake.read("work") == f"{text}123\n"
        cmake.write({"in": "b\n"})


@ninja_and_make
def test_an_edit_by_a_later_rule_reruns_an_earlier_reader(cmake):
    cmake.configure_wrapped("ADD(OUTPUT out COMMAND cp ${S}/in out)\n"
                            + format_edit_step("tidy", "sed -i s/a/A/ ${S}/in", "out")
                            + "add_custom_target(t ALL DEPENDS tidy)", {"in": "a\n"})
    cmake.run_build()
    cmake.run_build()
    assert cmake.read("out") == "A\n"


@ninja_and_make
def test_a_command_that_reads_the_build_tree_becomes_up_to_date(cmake):
    cmake.configure_wrapped("ADD(OUTPUT out COMMAND echo @gen COMMAND grep -rc word ${S} ${B} > /dev/null "
                            "COMMAND touch out)\n"
                            "add_custom_target(t ALL DEPENDS out)")
    cmake.run_build()
    cmake.run_build()
    cmake.assert_up_to_date()


@pytest.mark.slow
@ninja_and_make
@pytest.mark.parametrize("later_output", ["down", "${S}/down"])
def test_reading_a_later_steps_output_makes_no_cycle(cmake, later_output):
    cmake.configure_wrapped(f"""
        ADD(OUTPUT out {GENERATE} COMMAND cat {later_output} > /dev/null 2>&1 || :)
        ADD(OUTPUT {later_output} COMMAND echo @down COMMAND cp out {later_output} DEPENDS out)
        add_custom_target(t ALL DEPENDS out {later_output})""")
    for text in "abcd":
        cmake.write({"in": text})
        assert cmake.run_build() == ["down", "gen"]
        assert cmake.read(later_output.replace("${S}", "../src")) == text
        cmake.run_build()
        cmake.assert_up_to_date()


@pytest.mark.slow
@ninja_and_make
def test_reading_the_targets_own_program_makes_no_cycle(cmake):
    cmake.configure_wrapped("ADD(OUTPUT out.c COMMAND echo @gen COMMAND cp ${S}/in out.c COMMAND test -s m || :)\n"
                            "add_executable(m out.c)", {"in": "int main(void) { return 0; }"}, languages="C")
    # Under Makefiles, the appearance of the program reruns the command once.
    for _ in range(1 if cmake.generator == NINJA else 2):
        assert cmake.run_build() == ["gen"]
    cmake.assert_up_to_date()
    for status in 1, 2, 3:
        cmake.write({"in": f"int main(void) {{ return {status}; }}"})
        cmake.run_build()
        cmake.run_shell("./m", status)
        cmake.assert_up_to_date()


@pytest.mark.slow_except_first
@ninja_and_make
def test_settings_in_the_source_root_apply(cmake):
    cmake.configure_wrapped("ADD(OUTPUT out COMMAND cat ${S}/in ${S}/noise > out COMMAND echo @out)\n"
                            "add_custom_target(everything ALL DEPENDS out)\n",
                            {"in": "", "noise": "", "truedep.yaml": "ignore: [noise]\n"})
    assert cmake.run_build() == ["out"]
    cmake.append("noise")
    cmake.assert_up_to_date()
    cmake.write({"truedep.yaml": ""})
    assert cmake.run_build() == ["out"]


@pytest.mark.slow
@ninja_and_make
def test_a_rule_can_be_removed_and_added_again(tmp_path, generator):
    project = CMakeProject(tmp_path, generator)
    project.configure_wrapped("""
option(EXTRA "" ON)
ADD(OUTPUT base COMMAND cp ${S}/b base)
if(EXTRA)
  ADD(OUTPUT extra COMMAND cp ${S}/a extra)
  set(extra extra)
endif()
add_custom_target(t ALL DEPENDS base ${extra})
""", {"a": "1", "b": ""})
    for setting in ("ON", "OFF", "ON"):
        project.configure(f"-DEXTRA={setting}")
        project.run_build()
        project.assert_up_to_date()
    project.write({"a": "2"})
    project.run_build()
    assert project.read("extra") == "2"
    project.configure()
    project.assert_up_to_date()


@pytest.mark.slow
@every_generator
def test_a_file_that_was_read_becomes_a_byproduct(tmp_path, generator):
    project = CMakeProject(tmp_path, generator)
    for text, byproducts in (("1", ""), ("2", ""), ("3", "BYPRODUCTS side"), ("4", ""), ("5", "BYPRODUCTS side")):
        project.configure_wrapped(f"""
ADD(OUTPUT out {byproducts} COMMAND cp ${{S}}/in out COMMAND ${{CMAKE_COMMAND}} -E copy_if_different out side)
add_custom_target(t ALL DEPENDS out)
""", {"in": text})
        project.run_build()
        assert project.read("side") == text
        project.assert_up_to_date()
    assert len(list(project.build.glob("CMakeFiles/truedep/*.d"))) == 1


@pytest.mark.slow
@every_generator
def test_the_dependency_between_two_rules_can_be_reversed(tmp_path, generator):
    project = CMakeProject(tmp_path / "c++ (1)", generator)
    for text, first, second in (("1", "a", "b"), ("2", "b", "a"), ("3", "a", "b")):
        project.configure_wrapped(f"""
ADD(OUTPUT {first} COMMAND sh ${{S}}/{first}.sh VERBATIM)
ADD(OUTPUT {second} COMMAND sh ${{S}}/{second}.sh DEPENDS ${{B}}/{first} VERBATIM)
add_custom_target(t ALL DEPENDS b a)
""", {"in": text, f"{first}.sh": f"cat ../src/in > {first}", f"{second}.sh": f"cat {first} > {second}"})
        project.run_build()
        assert project.read("a") == project.read("b") == text and "Circular" not in project.output
        project.assert_up_to_date()


@pytest.mark.slow_except_first
@ninja_and_make
def test_a_fresh_configuration_runs_a_command_at_most_once(tmp_path, generator):
    project = CMakeProject(tmp_path, generator)
    project.configure_wrapped("ADD(OUTPUT out COMMAND echo @gen COMMAND cp ${S}/in out)\n"
                              "add_custom_target(t ALL DEPENDS out)\n",
                              {"in": "text"})
    project.run_build()
    project.configure("--fresh")
    project.run_build()
    assert project.run_build() == []
    project.assert_up_to_date()
