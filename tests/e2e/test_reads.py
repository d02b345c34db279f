"""The trace lists every kind of file access, both with the seccomp tracer and with the shim alone."""
import json

import pytest

PROGRAM = r"""
#define _GNU_SOURCE
#include <dirent.h>
#include <dlfcn.h>
#include <fcntl.h>
#include <fts.h>
#include <ftw.h>
#include <glob.h>
#include <linux/openat2.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/inotify.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <sys/xattr.h>
#include <unistd.h>
#define IN "../src/in"
#define RAW(n, a, b) ({ long r = n; asm volatile("syscall" : "+a"(r) : "D"(a), "S"(b) : "rcx", "r11", "memory"); r; })
int __xstat(int, const char *, struct stat *), __xmknod(int, const char *, mode_t, void *);
char *cat[] = {"/bin/cat", IN, 0}, *none[] = {0}, text[4096];
struct stat st; struct statx stx; struct statvfs vfs; struct dirent **names; struct open_how how;
glob_t matches; pid_t pid; pthread_t thread; posix_spawn_file_actions_t actions; volatile int rdonly;
void *read_input(void *p) { open(IN, O_RDONLY); return p; }
void *read_in_private_cwd(void *p) { unshare(CLONE_FS); chdir("../src"); open("in", O_RDONLY); return p; }
void handler(int s) { open(IN, O_RDONLY); }
int visit() { return 0; }
int main(void) { open("warm-up", O_RDONLY); %s; while (wait(0) > 0); return 0; }
"""
SPAWN = ("posix_spawn_file_actions_init(&actions); posix_spawn_file_actions_%s;"
         "posix_spawn(&pid, *cat, &actions, 0, cat, 0)")
PLAIN = "open(IN, O_RDONLY)"

# name: (statement, path under src/, use[, compiler flags])
ACCESS_METHODS = {
    "open": (PLAIN, "in", "read"),
    "open64": (PLAIN, "in", "read", "-D_FILE_OFFSET_BITS=64"),
    "fortified": ("open(IN, rdonly)", "in", "read", "-O2 -D_FORTIFY_SOURCE=2"),
    "read-write": ("open(IN, O_RDWR | O_CREAT, 0644)", "in", "read"),
    "openat": ('openat(open("../src", O_PATH), "in", O_RDONLY)', "in", "read"),
    "reused-descriptor": ('mkdir("d", 0777); int d = open("d", 0); openat(d, "in", 0); close(d); rmdir("d");'
                          'mkdir("../src/d", 0777); openat(open("../src/d", 0), "../in", 0)', "in", "read"),
    "openat2": ("syscall(SYS_openat2, AT_FDCWD, IN, &how, sizeof how)", "in", "read"),
    "reopened": ('dup2(open(IN, O_PATH), 9); open("/proc/self/fd/9", O_RDONLY)', "in", "read"),
    "through-procfs": ('open("/proc/self/cwd/" IN, O_RDONLY)', "in", "read"),
    "fopen": ('fopen(IN, "r")', "in", "read"),
    "fopen-nocancel": ('fopen(IN, "rc")', "in", "read"),
    "freopen": ('freopen(IN, "r", stdin)', "in", "read"),
    "chdir": ('open("in", O_RDONLY); chdir("../src"); open("in", O_RDONLY)', "in", "read"),
    "fchdir": ('fchdir(open("../src", O_RDONLY)); open("in", O_RDONLY)', "in", "read"),
    "private-directory": ("pthread_create(&thread, 0, read_in_private_cwd, 0); pthread_join(thread, 0)", "in", "read"),
    "vfork-chdir": ('if (!vfork()) { chdir("/"); open("x", 0); _exit(0); } ' + PLAIN, "in", "read"),
    "fork-chdir": ('if (!fork()) { chdir("../src"); open("in", 0); _exit(0); }', "in", "read"),
    "directory-renamed": ('mkdir("a", 0777); chdir("a"); open("x", 0); rename("../a", "../../src/a");'
                          'open("../in", 0)', "in", "read"),
    "thread": ("pthread_create(&thread, 0, read_input, 0); pthread_join(thread, 0)", "in", "read"),
    "small-signal-stack": ("sigaltstack(&(stack_t){mmap(0, 8192, 3, 0x22, -1, 0), 0, 8192}, 0);"
                           "sigaction(SIGUSR1, &(struct sigaction){handler, .sa_flags = SA_ONSTACK}, 0);"
                           "raise(SIGUSR1)", "in", "read", "-Wl,-z,now"),
    "killed": ("if (!fork()) { " + PLAIN + "; raise(SIGKILL); }", "in", "read"),
    "closed-descriptors": ("closefrom(3); execv(*cat, cat)", "in", "read"),
    "system": ('system("cat " IN)', "in", "read"),
    "popen": ('FILE *p = popen("cat " IN, "r"); while (getc(p) != EOF); pclose(p)', "in", "read"),
    "execlp": ('execlp("cat", "cat", IN, NULL)', "in", "read"),
    "fexecve": ("fexecve(open(*cat, O_RDONLY), cat, none)", "in", "read"),
    "cleared-environment": ('clearenv(); system("/bin/cat " IN)', "in", "read"),
    "own-preload": ('execve(*cat, cat, (char *[]){"LD_PRELOAD=libm.so.6", 0})', "in", "read"),
    "spawn-open": ("cat[1] = 0;" + SPAWN % "addopen(&actions, 0, IN, O_RDONLY, 0)", "in", "read"),
    "spawn-chdir": ('cat[1] = "in";' + SPAWN % 'addchdir_np(&actions, "../src")', "in", "read"),
    "hard-link": ('link(IN, "copy")', "in", "read"),
    "temporary-link": ('symlink("../src", "l"); open("l/in", 0); unlink("l")', "in", "read"),
    "reused-link": ('symlink("../src/dir", "l"); open("l/in", 0); unlink("l"); symlink("../src", "l");'
                    'open("l/in", 0); unlink("l")', "in", "read"),
    "script": ('execl("../src/script", "script", NULL)', "interpreter", "exec"),
    "missing-library": ('dlopen("../src/no.so", RTLD_NOW)', "no.so", "absent"),
    "stat": ("stat(IN, &st)", "in", "stat"),
    "old-stat": ("__xstat(1, IN, &st)", "in", "stat"),
    "statx": ("statx(AT_FDCWD, IN, 0, STATX_SIZE, &stx)", "in", "stat"),
    "statx-syscall": ("syscall(SYS_statx, AT_FDCWD, IN, 0, STATX_SIZE, &stx)", "in", "stat"),
    "statvfs": ("statvfs(IN, &vfs)", "in", "stat"),
    "access": ("access(IN, R_OK)", "in", "stat"),
    "euidaccess": ("euidaccess(IN, R_OK)", "in", "stat"),
    "readlink": ("readlink(IN, text, 9)", "in", "stat"),
    "readlinkat": ('readlinkat(open("../src", O_PATH), "no", text, 9)', "no", "absent"),
    "realpath": ("realpath(IN, text)", "in", "stat"),
    "watch": ("inotify_add_watch(inotify_init(), IN, IN_MODIFY)", "in", "stat"),
    "handle": ("name_to_handle_at(AT_FDCWD, IN, (void *)text, (int *)&pid, 0)", "in", "stat"),
    "open_tree": ("syscall(SYS_open_tree, AT_FDCWD, IN, 0)", "in", "stat"),
    "set-attribute": ('setxattr("../src/no", "user.a", "b", 1, 0)', "no", "absent"),
    "remove-attribute": ('lremovexattr("../src/no", "user.a")', "no", "absent"),
    "old-mknod": ('__xmknod(0, "../src/new", S_IFIFO | 0600, text); access("../src/new", F_OK) && (abort(), 0)',
                  "new", "write"),
    "missing": ('fopen("../src/no", "r")', "no", "absent"),
    "missing-directory": ('opendir("../src/no")', "no", "absent"),
    "readdir": ('readdir(opendir("../src/dir"))', "dir", "list"),
    "scandir": ('scandir("../src/dir", &names, 0, 0)', "dir", "list"),
    "glob": ('glob("../src/dir/*", 0, 0, &matches)', "dir", "list"),
    "nftw": ('nftw("../src", visit, 9, FTW_CHDIR)', "dir", "list"),
    "fts": ('FTS *f = fts_open((char *[]){"../src", 0}, FTS_PHYSICAL, 0); while (fts_read(f));', "dir", "list"),
    "remove": ("remove(IN)", "in", "delete"),
    "nameless-file": ('sprintf(text, "/proc/self/fd/%d", open(".", O_TMPFILE | O_RDWR, 0600));'
                      'linkat(AT_FDCWD, text, AT_FDCWD, "../src/new", AT_SYMLINK_FOLLOW)', "new", "write"),
}
INLINE_SYSCALL_METHODS = {
    "inline": ("RAW(SYS_open, IN, 0)", "in", "read"),
    "inline-chdir": ('RAW(SYS_chdir, "../src", 0); open("in", 0)', "in", "read"),
    "bypass-token-is-cleared": ('fopen("../src/dir/a", "r"); RAW(SYS_open, IN, 0)', "in", "read"),
}
TOOLCHAINS_WITHOUT_SHIM = {"static": ("cc", "-static"), "32-bit": ("cc", "-m32"), "musl": ("musl-gcc", "")}
PORTABLE = r"""
#include <dirent.h>
#include <stdio.h>
#include <sys/stat.h>
int main(void) {
    struct stat st;
    return !fopen("../src/in", "r") || fopen("../src/no", "r") || stat("../src/script", &st) ||
           !readdir(opendir("../src/dir")) || !fopen("made", "w") || rename("made", "moved");
}
"""


@pytest.fixture
def sources(project):
    project.write({"in": "in\n", "other": "", "dir/a": "", "script": "#! ../src/interpreter -e\n"})
    project.run_shell("cp /bin/sh ../src/interpreter; chmod +x ../src/script")
    return project


def assert_access_is_traced(project, tracer, statement, path, use, flags=""):
    uses, report = project.trace(project.compile("probe", PROGRAM % statement, flags), f"--tracer {tracer}")
    assert report["complete"], report["incomplete_because"]
    assert use in uses[f"src/{path}"]
    assert "read" not in uses.get("src/other", ())


@pytest.mark.slow_except_first
@pytest.mark.parametrize("tracer", ["auto", "shim"])
@pytest.mark.parametrize("method", ACCESS_METHODS)
def test_libc_accesses_are_traced(sources, method, tracer):
    assert_access_is_traced(sources, tracer, *ACCESS_METHODS[method])


@pytest.mark.parametrize("method", INLINE_SYSCALL_METHODS)
def test_inline_system_calls_are_traced(sources, method):
    assert_access_is_traced(sources, "auto", *INLINE_SYSCALL_METHODS[method])


@pytest.mark.parametrize("kind", TOOLCHAINS_WITHOUT_SHIM)
def test_programs_that_cannot_load_the_shim_need_the_seccomp_tracer(sources, kind):
    compiler, flags = TOOLCHAINS_WITHOUT_SHIM[kind]
    program = sources.compile("probe", PORTABLE, flags, compiler)
    assert sources.run_shell(f"truedep run -o moved -- sh -c {program}") == ""
    uses, report = sources.trace(program)
    assert report["complete"]
    assert {path: use for path, use in uses.items() if path.startswith(("src/", "build/m"))} == {
        "src/in": {"read"}, "src/no": {"absent"}, "src/script": {"stat"}, "src/dir": {"stat", "list"},
        "build/made": {"write", "delete"}, "build/moved": {"write"}}

    output = sources.run_shell(f"truedep run --tracer shim -o moved -- sh -c {program}")
    assert "incomplete" in output and "tools/probe" in output and output.count("\n") == 1
    assert sources.is_dirty("moved.d")


def test_the_shim_alone_traces_loaded_libraries(project):
    project.write({"plugin.c": "int x;\n", "first/keep": ""})
    project.run_shell("cc -shared -fPIC ../src/plugin.c -o ../src/plugin.so")
    host = project.compile("host", '#include <dlfcn.h>\nmain() { dlclose(dlopen("plugin.so", 2)); _exit(0); }',
                           "-std=gnu89 '-Wl,-rpath,$ORIGIN/../src/first:$ORIGIN/../src'")
    uses, _ = project.trace(host, "--tracer shim")
    assert uses["src/first/plugin.so"] == {"absent"} and uses["src/plugin.so"] == {"read"}


def test_io_uring_is_refused(project):
    probe = project.compile("ring", "#include <errno.h>\n#include <unistd.h>\n#include <sys/syscall.h>\n"
                            "int main(void) { char p[128] = {0}; syscall(SYS_io_uring_setup, 1, p); return errno; }",
                            "-static")
    project.run_shell(f"truedep trace --log log -- {probe}", 38)


def test_deep_paths(project):
    deep = "/".join(["d" * 40] * 70)
    project.write({f"{deep}/in": ""})
    for reader in ("cat", "busybox cat"):
        project.run_shell(f"truedep run --stdout out -- sh -c 'cd ../src/{deep} && {reader} in'")
        assert project.list_sources() == {f"{deep}/in"}


def test_a_mount_makes_the_trace_incomplete(project):
    _, report = project.trace("unshare -rm mount --bind ../src ../build")
    assert "changed its view of the file system" in report["incomplete_because"]


def test_the_listing_keeps_names_on_one_line(project):
    output = project.run_shell("truedep trace -- cat \"$(printf 'a\\nb\\033')\" 2>&1 >/dev/null | grep ^absent", None)
    assert f"absent      {project.build}/a\\x0ab\\x1b\n" in output


def test_json_escapes_names_that_are_not_utf8(project):
    uses, _ = project.trace("sh -c 'test -e é || test -e \"$(printf \"a\\377\")\" || true'")
    assert uses["build/é"] == uses["build/a\\xff"] == {"absent"}


@pytest.mark.parametrize("tracer", ["auto", "shim"])
def test_the_loaders_own_files_are_listed_and_the_shim_is_not(project, tracer):
    project.env["LD_LIBRARY_PATH"] = str(project.src)
    uses, report = project.trace("true", f"--tracer {tracer}")
    by_path = {access["path"]: access["uses"] for access in report["accesses"]}
    # The loader reads its own files before the shim can run.
    assert tracer == "shim" or (by_path["/etc/ld.so.cache"] == ["read"] and "/etc/ld.so.preload" in by_path)
    assert uses["src/libc.so.6"] == {"absent"}
    assert not any("libtruedep" in path for path in by_path)


def test_a_log_replaces_an_existing_file_of_any_size(project):
    def trace_absent_paths(count, name):
        project.run_shell(f"truedep trace --log {name} -- sh -c 'for n in $(seq {count}); do test -e no$n; done; true'")
        return [line for line in project.read(name).split("\n") if "/build/no" in line or not line.strip()]

    for count in (9, 1, 5000, 2, 30):
        assert trace_absent_paths(count, "log") == [f"absent      {project.build}/no{n + 1}"
                                                    for n in range(count)] + [""]
    project.run_shell("echo old > log; ln log hard-link; ln -s target link")
    assert trace_absent_paths(1, "log") == trace_absent_paths(1, "link") == trace_absent_paths(1, "target")
    assert project.read("hard-link") == "old\n" and (project.build / "link").is_symlink()


@pytest.mark.slow
def test_concurrent_traces_write_one_file_atomically(project):
    for _ in range(100):
        project.run_shell("truedep trace --json j -- true & "
                          "truedep trace --json j -- sh -c 'test ! -e a -a ! -e b'; wait $!")
        assert json.loads(project.read("j"))["complete"]
