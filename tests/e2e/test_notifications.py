"""A dynamically linked program causes seccomp notifications only while it loads libraries."""
import re

import pytest

PROGRAM = r"""
#define _GNU_SOURCE
#include <dirent.h>
#include <dlfcn.h>
#include <fcntl.h>
#include <fts.h>
#include <ftw.h>
#include <glob.h>
#include <libintl.h>
#include <locale.h>
#include <mntent.h>
#include <pwd.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ipc.h>
#include <sys/statvfs.h>
#include <time.h>
#include <unistd.h>
#include <wordexp.h>
long buffer[1024];
int visit() { return 0; }
int main(int count, char **arguments) {
    void *scratch = buffer;
    %s;
}
"""
COMPOSITES = [
    'setlocale(LC_ALL, "C.UTF-8"), dcgettext("coreutils", "memory exhausted", LC_MESSAGES)',
    'freopen("../src/in", "r", stdin)', 'setmntent("../src/in", "r")',
    'fopen("../src/in", "r")', 'mkstemp(strcpy(scratch, "XXXXXX"))', 'mkdtemp(strcpy(scratch, "XXXXXX"))', "tmpfile()",
    'readdir(opendir("../src"))', 'scandir("../src", scratch, 0, 0)', 'glob("../src/*", 0, 0, scratch)',
    'nftw("../src", visit, 9, FTW_CHDIR)', 'for (FTS *t = fts_open((char *[]){"../src", 0}, 0, 0); fts_read(t);)',
    'realpath("../src/in", scratch)', 'canonicalize_file_name("../src/in")', 'euidaccess("../src/in", R_OK)',
    'statvfs("../src", scratch)', 'pathconf("../src", _PC_NAME_MAX)', 'remove("../src/in")',
    'wordexp("../src/*", scratch, 0)', 'execlp("./none", "none", 0)',
    'posix_spawn(scratch, "./none", 0, 0, arguments, 0)',
    "localtime(scratch), localtime(scratch)", "getpwuid(0), getpwuid(0)"]


def list_notified_paths(project, command):
    project.run_shell(f"strace -f -s 256 -e trace=process_vm_readv -o calls truedep trace --log log -- {command}")
    return re.findall(r'iov_base="([./][^"\\]*)', project.read("calls"))


def test_a_small_program_causes_notifications_only_in_the_loader(project):
    assert {path.rpartition("/")[2] for path in list_notified_paths(project, "cat /dev/null")} == {
        "ld.so.preload", "ld.so.cache", "libtruedep.so", "libc.so.6"}


@pytest.mark.slow_except_first
@pytest.mark.parametrize("statement", COMPOSITES)
def test_internal_libc_calls_cause_no_notifications(project, statement):
    project.write({"in": ""})
    paths = list_notified_paths(project, project.compile("composite", PROGRAM % statement))
    assert paths and all(".so" in path for path in paths)


def test_no_access_is_lost_during_or_after_many_distinct_paths(project):
    uses, _ = project.trace(project.compile("distinct", PROGRAM % r"""
    for (int i = 0; i < 3000; i++)
        sprintf(scratch, "../src/%d", i < 1000 ? i : i < 2000 ? i % 7 : i - 1000), open(scratch, O_RDONLY)"""))
    assert {path for path in uses if path.startswith("src/")} == {f"src/{n}" for n in range(2000)}
