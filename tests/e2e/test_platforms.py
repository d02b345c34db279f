"""Environments that one machine can simulate. tests/platforms has those that need another system."""
import os
import platform

import pytest

from audit_project import run_audit, write_ninja_file
from project import TRUEDEP
from rules import Rule

UNSHARE = "unshare " + ("-r " if os.geteuid() else "")
SYSCALL_PROGRAM = r"""
#define _GNU_SOURCE
#include <fcntl.h>
#include <linux/openat2.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <unistd.h>
long buffer[64];
int main(void) {
    struct open_how in_root = {.resolve = RESOLVE_IN_ROOT};
    int source = open("../src", O_RDONLY);
    %s;
}
"""
INLINE_SYSCALL = r"""
long open_inline(long number, const char *path) {
    __asm__ volatile("syscall" : "+a"(number) : "D"(-100L), "S"(path), "d"(0L) : "rcx", "r11", "memory");
    return number;
}
int main(void) { return open_inline(257, "../src/in") < 0; }
"""
both_tracers = pytest.mark.parametrize("tracer", ["auto", "shim"])


def test_a_pid_namespace_with_the_outer_procfs(project):
    project.write({"in": "in"})
    assert project.run_shell(f"{UNSHARE}-pf truedep run --stdout out -- sh -c 'cat ../src/in'") == ""
    assert project.list_sources() == {"in"} and not project.is_dirty()
    assert "incomplete" in project.run_shell(f"{UNSHARE}-pf truedep run --stdout out -- busybox cat ../src/in")


def test_cmake_and_the_audit_in_a_pid_namespace_with_the_outer_procfs(project):
    project.write({"in": "old", "CMakeLists.txt": """cmake_minimum_required(VERSION 3.21)
project(p NONE)
find_package(Truedep REQUIRED)
truedep_add_custom_command(OUTPUT out COMMAND cat ../src/in > out)
add_custom_target(t ALL DEPENDS out)"""})
    project.run_shell(f"cmake -GNinja -DCMAKE_PREFIX_PATH={TRUEDEP.parent.parent} ../src; {UNSHARE}-pf ninja")
    project.write({"in": "new"})
    project.run_shell(f"{UNSHARE}-pf sh -ec 'ninja; truedep audit .'")
    assert project.read("out") == "new"


def test_qemu_user(project):
    project.write({"in": "in"})
    emulator = f"qemu-{platform.machine()}-static {TRUEDEP}"
    assert project.run_shell(f"{emulator} run --stdout out -- cat ../src/in") == ""
    assert project.list_sources() == {"in"} and not project.is_dirty()
    assert "cannot run 'missing'" in project.run_shell(f"{emulator} run -o out -- missing", 127)


def test_a_jobserver_token_from_a_named_pipe_is_no_input(project):
    project.write({"in": "in"})
    rule = Rule(project, "ninja", 'exec 7<> "${MAKEFLAGS##*fifo:}"; dd bs=1 count=1 status=none <&7 >&7\n'
                                  "cat ../src/in > out")
    rule.command = ('mkfifo ../fifo$$; exec 8<> ../fifo$$; printf + >&8; '
                    'MAKEFLAGS="-j2 --jobserver-auth=fifo:$(realpath ../fifo$$)" ninja')
    rule.assert_reruns("in")
    project.write({"in": "in"})
    rule.assert_skips()


@pytest.mark.slow_except_first
@both_tracers
@pytest.mark.parametrize("path, is_complete", [("/in", True), ("sub/../in", True), ("/../in", False),
                                               ("absolute", False)])
def test_openat2_resolves_in_its_root(project, tracer, path, is_complete):
    project.write({"in": "", "sub/file": ""})
    (project.src / "absolute").symlink_to("/in")
    statement = f'return syscall(SYS_openat2, source, "{path}", &in_root, sizeof in_root) < 0'
    uses, report = project.trace(project.compile("open", SYSCALL_PROGRAM % statement), f"--tracer {tracer}")
    assert report["complete"] == is_complete
    assert not is_complete or uses["src/in"] == {"read"}


@pytest.mark.parametrize("flags, tracer", [("", "auto"), ("", "shim"), ("-static", "auto")])
def test_newer_system_calls_are_traced(project, flags, tracer):
    numbers = [452, 463, 464, 465, 466, 467, 468, 469]
    statement = "".join(f'syscall({number}, source, "{number}", 0, 0, 0, 0);' for number in numbers)
    uses, _ = project.trace(project.compile("new", SYSCALL_PROGRAM % statement, flags), f"--tracer {tracer}")
    # The shim logs nothing for a call that the kernel lacks, or refuses before it looks at the path.
    expected = numbers if flags else [463, 464]
    assert {f"src/{number}" for number in expected} <= set(uses)


@pytest.mark.parametrize("flags", ["-O0", "-O2", "-Os", "-O2 -fno-inline"])
def test_the_shim_alone_detects_inline_system_calls(project, flags):
    project.write({"in": ""})
    _, report = project.trace(project.compile("inline", INLINE_SYSCALL, flags), "--tracer shim")
    assert report["incomplete_because"].endswith("inline makes its own system calls")


def test_the_shim_alone_detects_inline_system_calls_in_a_library(project):
    project.write({"in": ""})
    library = project.compile("inline.so", INLINE_SYSCALL, "-shared -fPIC")
    _, report = project.trace(f"/usr/bin/python3 -c 'import ctypes; ctypes.CDLL(\"{library}\")'", "--tracer shim")
    assert report["incomplete_because"].endswith("inline.so makes its own system calls")


def test_rust_coreutils_is_never_wrongly_complete_for_the_shim_alone(project):
    project.write({"in": ""})
    uses, report = project.trace("coreutils cp ../src/in out", "--tracer shim")
    assert not report["complete"] or "read" in uses["src/in"]


@pytest.mark.parametrize("library", ["", "int unused;"])
def test_a_shim_that_fails_to_load_gives_an_incomplete_trace(project, library):
    project.run_shell(f"mkdir -p ../prefix/bin ../prefix/lib/truedep; cp {TRUEDEP} ../prefix/bin")
    project.run_shell(f"cp {project.compile('empty.so', library, '-shared') if library else '/dev/null'} "
                      "../prefix/lib/truedep/libtruedep.so")
    assert "did not load the shim" in project.run_shell("../prefix/bin/truedep run --tracer shim -o out -- touch out")
    assert project.is_dirty()


def install_ninja_version(project, version):
    project.write({"ninja": f'#!/bin/sh\ntest "$1" != --version || exec echo {version}\n'
                            f'PATH="{project.env["PATH"]}" exec ninja "$@"\n'}, project.root / "bin")
    (project.root / "bin/ninja").chmod(0o755)
    project.env["PATH"] = f"{project.root}/bin:{project.env['PATH']}"


@pytest.mark.parametrize("version, expected", [("1.13.2", "file"), ("1.14.0.git", "rule")])
def test_a_file_variable_shadows_a_rule_only_before_ninja_1_14(project, version, expected):
    project.write({"file": "", "rule": ""})
    write_ninja_file(project, "command = cat ../src/file > out\n"
                     "rule r\n  command = cat ../src/rule > out\nbuild out: r\n")
    install_ninja_version(project, version)
    assert run_audit(project) == {("missing-input", "out", expected)}


def test_an_old_build_tool_is_refused(project):
    write_ninja_file(project, "build out: run\n  line = touch out\n")
    install_ninja_version(project, "1.7.2")
    assert "ninja is version 1.7, and truedep needs 1.8 or later" in project.run_shell("truedep audit .", 2)
