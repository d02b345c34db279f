"""Enabling truedep in a CMake project: the flag, the documented fallback, and the samples."""
import re
import shutil

import pytest

from cmake_project import DROP_DEPENDS_FLAG, MAKE, NINJA, WRAP_ALL_FLAG, every_generator, ninja_and_make
from project import ROOT

RULE = ("add_custom_command(OUTPUT out COMMAND echo @gen COMMAND cp ${S}/in out)\n"
        "add_custom_target(t ALL DEPENDS out)\n")
OVERRIDE = ("function(add_custom_command)\n  message(STATUS overridden)\n"
            "  _add_custom_command(${ARGV})\nendfunction()\n")


def assert_traced(project):
    project.write({"in": "a"})
    project.run_build()
    project.write({"in": "b"})
    assert project.run_build() == ["gen"] and project.read("out") == "b"
    project.assert_up_to_date()


@every_generator
def test_the_flag_and_the_function_work_together(cmake):
    cmake.write_lists("find_package(Truedep 0.1 REQUIRED)\nfind_package(Truedep REQUIRED)\n"
                      "truedep_add_custom_command(OUTPUT out COMMAND echo @gen)\n"
                      "add_custom_command(OUTPUT out APPEND COMMAND cp ${S}/in out)\n"
                      "add_custom_target(t ALL DEPENDS out)", version="3.10")
    cmake.configure(WRAP_ALL_FLAG)
    assert_traced(cmake)


@pytest.mark.slow_except_first
@ninja_and_make
@pytest.mark.parametrize("location", ["project", "toolchain"])
def test_the_flag_works_with_an_overridden_add_custom_command(cmake, location):
    cmake.write({"toolchain.cmake": "include_guard(GLOBAL)\n" + OVERRIDE * (location == "toolchain")})
    cmake.write_lists(OVERRIDE * (location == "project") + RULE)
    assert "overridden" in cmake.configure(f"{WRAP_ALL_FLAG} --toolchain ../src/toolchain.cmake")
    assert_traced(cmake)


@pytest.mark.slow
@ninja_and_make
def test_other_command_forms_are_not_traced(cmake):
    untraced = "COMMAND printenv LD_PRELOAD || echo"
    cmake.write({"in": "", "m.c": "int main(void) {}"})
    cmake.write_lists(f"""
        include(CheckSymbolExists)
        check_symbol_exists(puts stdio.h HAS_PUTS)
        add_executable(m m.c)
        add_custom_command(TARGET m POST_BUILD {untraced} @event)
        add_custom_target(always ALL {untraced} @always)
        include(ExternalProject)
        ExternalProject_Add(external SOURCE_DIR ${{S}} CONFIGURE_COMMAND "" INSTALL_COMMAND ""
                            BUILD_COMMAND sh -c "printenv LD_PRELOAD || echo @external")
        """, "C")
    assert "truedep: custom commands: 0 traced, " in cmake.configure(WRAP_ALL_FLAG)
    assert cmake.run_build() == ["always", "event", "external"]
    assert cmake.run_build() == ["always"]


@ninja_and_make
@pytest.mark.parametrize("policy", ["OLD", "NEW"])
def test_a_commands_own_depfile_is_merged_with_the_trace(cmake, policy):
    # Relative paths are from the top build directory only under Ninja with the old policy.
    is_from_top = policy == "OLD" and cmake.generator == NINJA
    depfile, prefix = ("sub/own.d", "..") if is_from_top else ("own.d", "../..")
    cmake.write({"listed": "", "plugin": "", "sub/CMakeLists.txt": f"""
        add_custom_command(OUTPUT own COMMAND echo @own COMMAND cp ${{S}}/plugin own
                           COMMAND echo own: {prefix}/src/listed > own.d DEPFILE {depfile})
        add_custom_target(u ALL DEPENDS own)"""})
    cmake.write_lists(f"cmake_policy(SET CMP0116 {policy})\nadd_subdirectory(sub)\n"
                      "cmake_policy(GET CMP0116 after)\nmessage(STATUS policy=${after})")
    output = cmake.configure(f"{WRAP_ALL_FLAG} -Wno-deprecated")
    assert f"policy={policy}" in output and "custom commands: 1 traced, 0 left alone" in output
    for name in ("listed", "plugin", "listed"):
        cmake.append(name)
        assert cmake.run_build() == ["own"]
        cmake.assert_up_to_date()


@pytest.mark.slow_except_first
@ninja_and_make
def test_newer_keywords_pass_through(cmake):
    minimum_versions = {"DEPENDS_EXPLICIT_ONLY": (3, 27), "JOB_SERVER_AWARE ON": (3, 28), "CODEGEN": (3, 31)}
    supported = " ".join(keyword for keyword, version in minimum_versions.items() if cmake.get_version() >= version)
    cmake.write_lists(RULE.replace("in out)", f"in out {supported})"), version="3.21...4.0")
    cmake.configure(WRAP_ALL_FLAG)
    assert_traced(cmake)
    cmake.append("in")
    assert cmake.run_build("--target codegen" * ("CODEGEN" in supported)) == ["gen"]


@pytest.mark.slow
@ninja_and_make
def test_the_flag_traces_commands_of_standard_modules(cmake):
    cmake.write({"a.proto": 'syntax = "proto3"; import "b.proto"; message A { B b = 1; }',
                 "b.proto": 'syntax = "proto3"; message B {}',
                 "g.y": '%skeleton "./own.m4"\n%%\ns: ;\n', "own.m4": "m4_include(b4_skeletonsdir/[yacc.c])"})
    cmake.write_lists("""
        find_package(Protobuf REQUIRED)
        find_package(BISON REQUIRED)
        protobuf_generate_cpp(sources headers a.proto)
        bison_target(parser g.y ${B}/g.c)
        add_custom_target(t ALL DEPENDS ${sources} ${B}/g.c)
        """, "CXX")
    cmake.configure(WRAP_ALL_FLAG)
    cmake.run_build()
    cmake.write({"b.proto": 'syntax = "proto3"; enum B { X = 0; }'})
    cmake.run_build()
    assert "::B b() const" in cmake.read("a.pb.h") and "BISON" not in cmake.output
    cmake.append("own.m4")
    cmake.run_build()
    assert "BISON" in cmake.output


@pytest.mark.parametrize("generator", [MAKE])
def test_the_documented_fallback_preserves_arguments(cmake):
    blocks = re.findall(r"```cmake\n(.*?)```", (ROOT / "docs/cmake.md").read_text(), re.DOTALL)
    cmake.write_lists(next(block for block in blocks if "QUIET" in block) + """
        truedep_add_custom_command(OUTPUT out COMMAND printf "<%s>" "" "a;b" "[" > out VERBATIM)
        add_custom_target(t ALL DEPENDS out)
        """)
    cmake.configure("-DCMAKE_DISABLE_FIND_PACKAGE_Truedep=ON")
    cmake.run_build()
    assert cmake.read("out") == "<><a;b><[>" and not (cmake.build / ".truedep").exists()


def build_sample(project, name, directory=".", options=""):
    shutil.copytree(ROOT / "samples" / name, project.src, dirs_exist_ok=True)
    project.configure(options, project.src / directory)
    project.run_build()
    project.assert_up_to_date()


def edit_and_list_generated(project, name, text="\n"):
    project.append(name, text)
    project.run_build()
    return sorted(re.findall(r"Generating (?:shop/)?(\w+)\.", project.output))


@pytest.mark.slow_except_first
@ninja_and_make
@pytest.mark.parametrize("directory, options",
                         [("before", ""), ("after", ""), ("before", f"{WRAP_ALL_FLAG} {DROP_DEPENDS_FLAG}")],
                         ids=["before", "after", "no-edits"])
def test_tablegen_sample(cmake, directory, options):
    build_sample(cmake, "cmake-tablegen", directory, options)
    is_traced = directory == "after" or bool(options)
    assert edit_and_list_generated(cmake, "td/opcodes.td") == ["opcodes"] + ["registers"] * (not is_traced)
    cmake.write({"td/shared/width.td": "defvar RegisterWidth = 64;"})
    cmake.run_build()
    assert ('"Width":64' in cmake.read("registers.json")) == is_traced


@pytest.mark.slow_except_first
@ninja_and_make
def test_protobuf_sample(cmake):
    build_sample(cmake, "cmake-protobuf")
    assert edit_and_list_generated(cmake, "proto/shop/money.proto") == ["item", "money", "order"]
    assert edit_and_list_generated(cmake, "proto/shop/order.proto") == ["order"]
    assert "money.proto" in cmake.run_shell("truedep why --inputs shop/order.pb.cc")


@pytest.mark.slow
@ninja_and_make
def test_jinja_sample(cmake):
    build_sample(cmake, "cmake-jinja", options="-DPython3_EXECUTABLE=/usr/bin/python3")
    assert edit_and_list_generated(cmake, "naming.py") == ["errors"] and "Building" not in cmake.output
    assert edit_and_list_generated(cmake, "templates/banner.j2", "/* x */") == ["errors"]
    cmake.write({"errors/user.json": '{"asleep": "nobody is there"}'})
    cmake.run_build()
    assert "USER_ASLEEP: nobody is there" in cmake.run_shell("./list-errors")
    cmake.assert_up_to_date()
