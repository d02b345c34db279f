"""`truedep build` with the build files that CMake and Meson generate."""
import pytest

from cmake_project import WRAP_ALL_FLAG, every_generator, ninja_and_make
from project import PREFIX

BUILD = "truedep build -- cmake --build ."
LINKS = PREFIX / "lib/truedep/bin"
RULE = """add_custom_command(OUTPUT out COMMAND echo @gen COMMAND cat ${S}/in ${S}/undeclared > out DEPENDS in)
add_custom_target(t ALL DEPENDS out)
"""


def assert_no_op(cmake, command=BUILD):
    output = cmake.run_shell(command)
    assert not any(word in output for word in ("@gen", "Configuring", "Building", "Linking", "truedep:")), output


@pytest.mark.slow_except_first
@every_generator
@pytest.mark.parametrize("options", ["", WRAP_ALL_FLAG], ids=["plain", "flag"])
def test_cmake_custom_commands(cmake, options):
    cmake.write({"in": "a", "undeclared": "1"})
    cmake.write_lists(RULE)
    cmake.configure(options)
    cmake.run_build()
    cmake.write({"undeclared": "2"})
    cmake.run_shell(BUILD)
    assert cmake.read("out") == "a2"
    assert_no_op(cmake)
    cmake.run_shell("touch ../src/in")
    assert "\n@gen\n" not in cmake.run_shell(BUILD)
    assert_no_op(cmake)
    assert cmake.run_build() == []


@pytest.mark.slow_except_first
@ninja_and_make
@pytest.mark.parametrize("in_source", [False, True])
def test_files_read_while_configuring_and_after_linking(cmake, in_source):
    if in_source:
        cmake.src = cmake.build
    cmake.write({"VERSION": "1\n", "NAME": "a", "version.in": "@VERSION@@NAME@", "asset.in": "old",
                 "m.c": "int main(void) {}\n"})
    cmake.write_lists("""file(STRINGS VERSION VERSION)
        execute_process(COMMAND cat ${S}/NAME OUTPUT_VARIABLE NAME)
        configure_file(version.in version.txt)
        add_executable(m m.c)
        add_custom_command(TARGET m POST_BUILD COMMAND cp ${S}/asset.in asset)""", languages="C")
    cmake.configure(source=cmake.src)
    cmake.write({"VERSION": "2\n"})
    cmake.run_shell(BUILD)
    assert cmake.read("version.txt").strip() == "2a"
    assert_no_op(cmake)
    cmake.write({"NAME": "b", "asset.in": "new"})
    cmake.run_shell(BUILD)
    assert (cmake.read("version.txt").strip(), cmake.read("asset")) == ("2b", "new")
    assert_no_op(cmake)
    cmake.append("m.c")
    assert "Configuring" not in cmake.run_shell(BUILD)


@pytest.mark.slow
@ninja_and_make
def test_a_link_as_cmakes_make_program(cmake):
    cmake.write({"in": "a", "undeclared": "1"})
    cmake.write_lists(RULE, languages="C")
    cmake.configure(f"-DCMAKE_MAKE_PROGRAM={LINKS}/{'ninja' if cmake.generator == 'Ninja' else 'make'}")
    assert cmake.run_build() == ["gen"]
    cmake.write({"undeclared": "2"})
    assert cmake.run_build() == ["gen"] and cmake.read("out") == "a2"
    assert_no_op(cmake)


@pytest.mark.slow
@pytest.mark.parametrize("variable, command", [("", "truedep build -- meson compile"),
                                               (f"NINJA={LINKS}/ninja", "meson compile")], ids=["prefix", "link"])
def test_meson(project, variable, command):
    project.write({"VERSION": "1", "a": "a", "meson.build": """project('p')
version = run_command('sh', '-c', 'cat VERSION', check: true).stdout()
custom_target(output: 'out', command: ['sh', '-c', 'cat ../src/a; printf ' + version], capture: true,
              build_by_default: true)
"""})
    project.run_shell(f"{variable} meson setup . ../src; {variable} {command}")
    for name, text, expected in (("a", "b", "b1"), ("VERSION", "2", "b2")):
        project.write({name: text})
        project.run_shell(f"{variable} {command}")
        assert project.read("out") == expected
    assert "no work to do" in project.run_shell(f"{variable} {command}")


@pytest.mark.slow_except_first
@ninja_and_make
def test_configuring_follows_copied_and_optional_files_but_not_variables(cmake):
    cmake.write({"data": "1", "optional": ""})
    cmake.write_lists("""file(COPY data DESTINATION ${B})
        if(EXISTS ${S}/optional)
          set(OPTIONAL yes)
        endif()
        file(WRITE ${B}/result "$ENV{SDK}${OPTIONAL}")""")
    cmake.run_shell(f"export SDK=sdk; cmake -G '{cmake.generator}' ../src; {BUILD}")
    assert_no_op(cmake)
    assert cmake.read("result") == "sdkyes"
    cmake.run_shell(f"echo 22 > ../src/data; touch -d '2001-01-01' ../src/data; {BUILD}")
    assert cmake.read("data") == "22\n"
    cmake.run_shell("cmake .")
    cmake.run_shell(f"rm ../src/optional; {BUILD}")
    assert cmake.read("result") == ""


@pytest.mark.slow
@ninja_and_make
def test_post_build_of_a_versioned_library(cmake):
    cmake.write({"l.c": "int l;", "asset": "1"})
    cmake.write_lists("""add_library(l SHARED l.c)
        set_target_properties(l PROPERTIES VERSION 1.2 SOVERSION 1)
        add_custom_command(TARGET l POST_BUILD COMMAND cp ${S}/asset post)""", languages="C")
    cmake.configure()
    cmake.run_shell(BUILD)
    cmake.write({"asset": "2"})
    cmake.run_shell(BUILD)
    assert cmake.read("post") == "2"
    assert_no_op(cmake)


@pytest.mark.slow
@ninja_and_make
def test_cmake_finds_the_links_on_path(cmake):
    cmake.env["PATH"] = f"{LINKS}:{cmake.env['PATH']}"
    cmake.write({"in": "a", "undeclared": "1"})
    cmake.write_lists(RULE)
    cmake.configure()
    cmake.run_build()
    cmake.write({"undeclared": "2"})
    assert cmake.run_build() == ["gen"]
