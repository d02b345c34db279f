"""Installs from the tarball, the .deb and a git URL, outside the checkout, and traces a CMake rule there."""
import os
import re
from shlex import quote

import pytest

from cmake_project import MAKE, NINJA, CMakeProject
from project import PREFIX, ROOT, TRUEDEP, Project

RULE = ("truedep_add_custom_command(OUTPUT out COMMAND echo @gen COMMAND busybox cat ${S}/in > out)\n"
        "add_custom_target(t ALL DEPENDS out)")


def isolate_from_checkout(project):
    project.env["PATH"] = os.pathsep.join(entry for entry in os.environ["PATH"].split(os.pathsep)
                                          if entry != str(TRUEDEP.parent))
    return project


def unpack_tarball(project):
    project.run_shell(f"make -s -C {quote(str(ROOT))} dist BUILD={project.build} && tar xf truedep-*.tar.gz")
    return next(path for path in project.build.glob("truedep-*") if path.is_dir())


def assert_cmake_rule_is_traced(project, preamble, options=""):
    project.write({"in": "a"})
    project.write_lists(f"{preamble}\n{RULE}")
    project.run_shell(f"cmake -G '{project.generator}' {options} ../src")
    assert project.run_build() == ["gen"]
    project.write({"in": "b"})
    assert project.run_build() == ["gen"] and project.read("out") == "b"
    project.assert_up_to_date()
    assert str(PREFIX) not in project.run_shell("cat build.ninja CMakeFiles/t.dir/build.make", None)


def assert_installation_works(root, prefix, generator):
    project = isolate_from_checkout(CMakeProject(root, generator))
    assert_cmake_rule_is_traced(project, "find_package(Truedep REQUIRED)", quote(f"-DCMAKE_PREFIX_PATH={prefix}"))
    truedep = quote(str(prefix / "bin/truedep"))
    assert "up to date" in project.run_shell(f"{truedep} why out")
    project.run_shell(f"{truedep} verify --root ../src -- cat ../src/in")


def list_files(directory):
    return {str(path.relative_to(directory)) for path in directory.rglob("*") if not path.is_dir()}


@pytest.mark.slow
def test_installs_from_the_tarball_and_its_deb(tmp_path):
    project = isolate_from_checkout(Project(tmp_path / "packing"))
    source = unpack_tarball(project)
    install_variables = f"DESTDIR='{tmp_path}/a stage' PREFIX=/opt/td"
    project.run_shell(f"make -s -j2 install {install_variables} && make -s deb dist", cwd=source)
    assert project.run_shell(f"tar tf {source}/build/*.tar.gz") == project.run_shell("tar tf *.tar.gz")
    prefix = tmp_path / "a stage/opt/td"
    assert list_files(prefix) == {name for name in list_files(source / "build")
                                  if name.startswith(("bin/", "lib/", "share/"))}

    project.run_shell(f"mv {source}/build . && dpkg-deb -x build/*.deb ../deb")
    assert_installation_works(tmp_path / "installed", prefix, NINJA)
    assert_installation_works(tmp_path / "unpacked", project.root / "deb/usr", MAKE)
    assert project.run_shell("dpkg-deb -f build/*.deb Package") == "truedep\n"
    assert "GPL-2" in project.read("../deb/usr/share/doc/truedep/copyright")

    project.write({"bin/another": ""}, prefix)
    project.run_shell(f"make -s uninstall {install_variables}", cwd=source)
    assert list_files(prefix) == {"bin/another"}


@pytest.mark.slow
def test_fetch_content_from_a_git_url(tmp_path):
    origin = isolate_from_checkout(Project(tmp_path / "origin"))
    source = unpack_tarball(origin)
    origin.run_shell("git init -qb main && git add . && git -c user.name=t -c user.email=t@localhost commit -qm t",
                     cwd=source)
    blocks = re.findall(r"```cmake\n(.*?)```", (ROOT / "docs/cmake.md").read_text(), re.DOTALL)
    project = isolate_from_checkout(CMakeProject(tmp_path / "a user", NINJA))
    project.env["CC"] = "a-compiler-for-another-machine"
    assert_cmake_rule_is_traced(project, next(block for block in blocks if "FetchContent" in block),
                                f"-DTRUEDEP_URL=file://{source}")


@pytest.mark.parametrize("version, is_found", [("0.1", True), ("0.1...<1", True), ("99", False)])
def test_package_version(tmp_path, version, is_found):
    project = CMakeProject(tmp_path, MAKE)
    project.write_lists(f"find_package(Truedep {version} REQUIRED)")
    assert ("requested version" in project.configure(status=int(not is_found))) != is_found


def list_commands_and_options(project):
    """Returns {command: its options}, from --help."""
    return {command: re.findall(r"^  (-\S+)", project.run_shell(f"truedep {command} --help"), re.MULTILINE)
            for command in re.findall(r"^  (\w+)", project.run_shell("truedep --help"), re.MULTILINE)}


def test_the_manual_has_every_option(project):
    page = quote(str(PREFIX / "share/man/man1/truedep.1"))
    assert project.run_shell(f"groff -man -ww -z {page}") == ""
    text = project.run_shell(f"groff -man -Tascii -P-cbou {page}")
    sections = dict(re.findall(r"^   (\w+)\n((?:(?: {4}.*)?\n)*)", text, re.MULTILINE))
    assert list(sections) == list(list_commands_and_options(project)) and "run" in sections
    for command, options in list_commands_and_options(project).items():
        assert set(options) <= set(re.findall(r"^ +(-\S+)", sections[command], re.MULTILINE))


def get_completions(project, line):
    script = (f"source {quote(str(PREFIX))}/share/bash-completion/completions/truedep\n"
              'COMP_WORDS=(truedep "$@") COMP_CWORD=$#\n'
              '_truedep truedep "${COMP_WORDS[-1]}" "${COMP_WORDS[-2]}"; echo "${COMPREPLY[@]}"')
    return project.run_shell(f"bash -c {quote(script)} bash {line}").split()


def test_completion(project):
    project.run_shell("mkdir tree; touch trap")
    assert get_completions(project, "''") == ["--help", "--version", *list_commands_and_options(project)]
    for command, options in list_commands_and_options(project).items():
        assert get_completions(project, f"{command} -") == ["--help", *options]
    assert get_completions(project, "run --format ''") == ["ninja", "cmake", "make"]
    assert get_completions(project, "run --format = c") == ["cmake"]
    assert get_completions(project, "run --build-dir tr") == get_completions(project, "watch tr") == ["tree"]
    assert get_completions(project, "run -o tr") == []
    assert "truedep" in get_completions(project, "run -o out -- trued")
