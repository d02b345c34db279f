"""A wrapped command behaves as it does unwrapped."""
import os
import pty
import signal
import subprocess

import pytest

from project import PREFIX, list_session_pids, wait_until

RUN = "truedep run -o out -- "
COPY = r"""
#include <stdio.h>
int main(void) {
    FILE *in = fopen("../src/in", "r"), *out = fopen("out", "w");
    putc(getc(in), out);
    return fclose(in) | fclose(out);
}
"""
# Runs its arguments with one system call denied, as some containers and policies do.
DENY_SYSCALL = r"""
#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>
int main(int argc, char **argv) {
    struct sock_filter code[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0), BPF_JUMP(BPF_JMP | BPF_JEQ, SYS_%s, 0, 3),
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 32), BPF_JUMP(BPF_JMP | %s, 0, 1),
        BPF_STMT(BPF_RET, SECCOMP_RET_ERRNO | EPERM), BPF_STMT(BPF_RET, SECCOMP_RET_ALLOW)};
    prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
    return prctl(PR_SET_SECCOMP, 2, &(struct sock_fprog){6, code}) ? 99 : execvp(argv[1], argv + 1);
}
"""
SIGNAL_STRESS = r"""
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/time.h>
void ignore(int s) {}
int main(void) {
    char resolved[4096];
    struct stat st;
    glob_t matches;
    int failures = 0;
    FILE *out = fopen("out", "w");
    sigaction(SIGALRM, &(struct sigaction){.sa_handler = ignore}, 0);
    setitimer(ITIMER_REAL, &(struct itimerval){{0, 200}, {0, 200}}, 0);
    for (int i = 0; i < 3000; i++) {
        FILE *file = fopen("../src/in", "r");
        DIR *dir = opendir("../src");
        failures += !file || !dir || !readdir(dir) || stat("../src/in", &st) || !realpath("../src/in", resolved) ||
                    glob("../src/*", GLOB_ERR, 0, &matches);
        if (file) fclose(file);
        if (dir) closedir(dir);
    }
    setitimer(ITIMER_REAL, &(struct itimerval){0}, 0);
    fopen("../src/in", "r");
    return fprintf(out, "%d", failures) < 0;
}
"""


def assert_traced_silently(project, line):
    project.write({"in": "in\n"})
    assert project.run_shell(line) == ""
    assert "in" in project.list_sources() and not project.is_dirty()


def test_the_exit_status_is_propagated(project):
    project.run_shell(RUN + "sh -c 'exit 42'", 42)
    project.run_shell("exec " + RUN + "sh -c 'kill -SEGV $$'", -signal.SIGSEGV)
    project.run_shell("exec truedep trace --log log -- sh -c 'kill -KILL $$'", -signal.SIGKILL)
    assert project.run_shell(RUN + "no-such-tool", 127) == (
        "truedep: cannot run 'no-such-tool': No such file or directory\n")
    project.write({"plain": ""})
    assert "Permission denied" in project.run_shell(RUN + "../src/plain", 126)


def test_a_script_without_a_shebang_runs_in_sh(project):
    project.write({"script": 'cp ../src/in "$1"\n'})
    assert_traced_silently(project, "chmod +x ../src/script; " + RUN + "../src/script out")


def test_standard_streams_pass_through(project):
    assert project.run_shell("echo piped | " + RUN + "sh -c 'cat; echo oops >&2; : > out' 2>err") == "piped\n"
    assert project.read("err") == "oops\n"


def test_standard_streams_may_be_closed(project):
    assert_traced_silently(project, "truedep run --stdout out -- cat ../src/in <&- >&-")
    assert project.read("out") == "in\n"


def test_inherited_files_are_inputs(project):
    project.write({"second": ""})
    assert_traced_silently(project, "truedep run --stdout out -- sh -c 'cat; cat <&7' < ../src/in 7< ../src/second")
    assert project.list_sources() == {"in", "second"}


def test_descriptors_signals_and_limits_are_inherited(project):
    show = "sh -c 'ls /proc/$$/fd; grep -E \"^Sig(Blk|Ign)\" /proc/self/status; ulimit -a; umask'"
    setup = "trap '' HUP CHLD; exec 5</dev/null; exec "
    untraced = project.run_shell(setup + show)
    assert project.run_shell(setup + "truedep trace --log log -- " + show) == untraced


def test_every_blocked_signal_stays_blocked(project):
    block = project.compile("block", """
#include <signal.h>
int main(int argc, char **argv) {
    sigset_t all;
    sigfillset(&all);
    sigprocmask(SIG_BLOCK, &all, 0);
    execvp(argv[1], argv + 1);
}""")
    show = "grep ^SigBlk /proc/self/status"
    assert project.run_shell(f"{block} truedep trace --log log -- {show}") == project.run_shell(f"{block} {show}")


@pytest.mark.parametrize("pause", ["true", "sleep 0.1"])
def test_the_status_survives_an_ignored_sigchld(project, pause):
    project.run_shell(f"exec env --ignore-signal=CHLD truedep trace --log log -- sh -c '{pause}; exit 7'", 7)


def test_an_external_sigurg_does_not_disturb_the_seccomp_tracer(project):
    project.write({"in": "text"})
    assert_traced_silently(project, RUN + "sh -c 'for n in $(seq 50); do sleep 0.002; kill -URG $PPID; done; "
                           "busybox cp ../src/in out'")


@pytest.mark.slow
def test_a_daemon_keeps_working_when_the_command_exits(project):
    project.write({"daemon": "while [ ! -e stop ]; do [ -e ../src/daemon ] || echo broken; done; echo fine"})
    for _ in range(10):
        project.run_shell("rm -f stop result; " + RUN
                          + "sh -c 'busybox sh ../src/daemon > result 2>&1 & sleep 0.03; : > out'")
        project.run_shell("touch stop")
        wait_until(lambda: project.read("result"))
        assert project.read("result") == "fine\n"


def test_an_interrupted_notification_response_is_retried(project):
    for call in (3, 4):
        assert_traced_silently(project, f"rm -f out; strace -o calls -e trace=ioctl "
                               f"-e inject=ioctl:error=EINTR:when={call} "
                               + RUN + "busybox cp ../src/in out")
        assert "INJECTED" in project.read("calls")


def test_at_empty_path_applies_only_to_an_empty_path(project):
    project.write({"in": "12345"})
    uses, _ = project.trace(project.compile("empty", """
#define _GNU_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
int main(void) {
    char name[9] = "";
    struct stat st;
    int directory = open("../src", O_PATH);
    for (int i = 0; i < 3; i++)
        if (fstatat(directory, name, &st, AT_EMPTY_PATH) || !S_ISDIR(st.st_mode) ||
            fstatat(AT_FDCWD, name, &st, AT_EMPTY_PATH) || !fstatat(999, name, &st, AT_EMPTY_PATH) || errno != EBADF)
            return 1;
    return fstatat(directory, strcpy(name, "in"), &st, AT_EMPTY_PATH) || st.st_size != 5;
}"""))
    assert uses["src/in"] == {"stat"}


def test_errno_survives_success(project):
    project.run_shell("truedep trace --log log -- " + project.compile("errno", r"""
#include <errno.h>
#include <fcntl.h>
#include <unistd.h>
int main(void) {
    errno = 77;
    if (open("new", O_CREAT | O_RDWR, 0600) < 0 || errno != 77) return 1;
    if (inotify_add_watch(inotify_init(), (char *)8, 0) != -1 || unlinkat(AT_FDCWD, (char *)8, 1) != -1) return 2;
    if (readlink((char *)8, (char *)8, 0) != -1 || readlink((char *)8, (char *)8, 1) != -1) return 4;
    if (setxattr((char *)8, "user.a", "b", 1L, 99) != -1 || rename((char *)8, (char *)8) != -1) return 3;
    return open((char *)8, 0) != -1 || errno != EFAULT || chdir((char *)8) != -1 || execv((char *)8, 0) != -1;
}"""))


def test_a_thread_blocked_in_open_can_be_cancelled(project):
    project.run_shell("mkfifo pipe; truedep trace --log log -- " + project.compile("cancel", r"""
#include <fcntl.h>
#include <pthread.h>
#include <unistd.h>
void *block(void *p) { open("pipe", O_RDONLY); return p; }
int main(void) {
    pthread_t thread;
    void *result;
    pthread_create(&thread, 0, block, 0);
    usleep(20000);
    return pthread_cancel(thread) || pthread_join(thread, &result) || result != PTHREAD_CANCELED;
}"""))


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGHUP, signal.SIGINT])
def test_a_signal_terminates_the_command_and_its_descendants(project, number):
    child = project.start("exec " + RUN + "sh -c '(: > started; exec sleep 1000); :'")
    wait_until((project.build / "started").exists)
    if number == signal.SIGINT:
        os.killpg(child.pid, number)
    else:
        child.send_signal(number)
    assert child.wait() == -number
    wait_until(lambda: not list_session_pids(child.pid))
    assert project.is_dirty()


def test_a_trapped_signal_reaches_the_handler(project):
    child = project.start("exec " + RUN + "sh -c 'trap \"exit 7\" TERM; : > started; while :; do sleep 0.02; done'")
    wait_until((project.build / "started").exists)
    child.terminate()
    assert child.wait() == 7


def test_a_terminal_passes_input_and_delivers_ctrl_c_once(project):
    script = ("import os, signal, sys\nsignal.pthread_sigmask(signal.SIG_BLOCK, [2])\n"
              "open('out', 'w').write(input() + str(os.isatty(1)))\nopen('started', 'w')\n"
              "signal.sigwait([2])\nsys.exit(1 if signal.sigtimedwait([2], 0.3) else 3)\n")
    project.write({"ask.py": script})
    master, slave = pty.openpty()
    child = subprocess.Popen(["setsid", "--ctty", *RUN.split(), "python3", "../src/ask.py"], cwd=project.build,
                             env=project.env, stdin=slave, stdout=slave, stderr=slave)
    os.write(master, b"typed\n")
    wait_until((project.build / "started").exists)
    os.write(master, b"\x03")
    assert child.wait() == 3, "the command got Ctrl-C twice"
    assert project.read("out") == "typedTrue"


def test_the_jobserver_reaches_a_sub_make(project):
    project.write({"Makefile": "out: ; +@truedep run --format make -o $@ -- $(MAKE) -s -f sub.mk\n",
                   "sub.mk": "out: a b ; @touch $@\na: ; @touch a; until test -e b; do sleep 0.01; done\n"
                             "b: ; @touch b; until test -e a; do sleep 0.01; done\n"}, project.build)
    assert project.run_shell("make -s -j3") == ""


@pytest.mark.slow_except_first
@pytest.mark.parametrize("compiler, flags", [
    ("gcc", "-fsanitize=address"), ("gcc", "-fsanitize=undefined"), ("clang", "-fsanitize=address"),
    ("musl-gcc", ""), ("gcc", "-m32"), ("gcc", "-no-pie")])
def test_programs_from_other_toolchains_are_traced(project, compiler, flags):
    program = project.compile("copy", COPY, flags, compiler)
    assert_traced_silently(project, RUN + program)
    assert_traced_silently(project, RUN + f"env -i ASAN_OPTIONS=detect_leaks=1 {program}")


def test_other_preloads_come_first(project):
    assert_traced_silently(project, "LD_PRELOAD=libjemalloc.so.2 " + RUN + project.compile("copy", COPY))
    assert_traced_silently(project, "fakeroot " + RUN
                           + "sh -c 'cp ../src/in out; chown 7 out; test $(stat -c %u out) = 7'")


def test_strace_works_inside_a_traced_command(project):
    assert_traced_silently(project, RUN + "strace -o calls cp ../src/in out")
    assert "../src/in" in project.read("calls")


def test_signals_interrupt_no_libc_call(project):
    assert_traced_silently(project, RUN + project.compile("signal-stress", SIGNAL_STRESS))
    assert project.read("out") == "0"


def test_an_interrupted_static_program_is_not_trusted(project):
    project.write({"in": ""})
    output = project.run_shell(RUN + project.compile("signal-stress", SIGNAL_STRESS, "-static"))
    assert project.read("out") == "0" or ("tools/signal-stress" in output and project.is_dirty())


def test_a_daemon_neither_blocks_the_run_nor_fails_after_it(project):
    project.write({"in": "in\n", "daemon": "read line < go; busybox cat ../src/in > a; cat a > b; echo $$ > done\n"})
    project.run_shell("mkfifo go; " + RUN
                      + "sh -c ': > out; setsid sh ../src/daemon </dev/null >/dev/null 2>err &' | cat")
    project.run_shell("echo > go")
    wait_until((project.build / "done").exists)
    assert project.read("b") == "in\n" and project.read("err") == ""


def test_nested_runs_write_separate_depfiles(project):
    project.write({"outer": "", "a": "", "b": "", "c": "", "inner.sh": """
cat ../src/outer > out
truedep run -o a.out -- busybox cp ../src/a a.out &
truedep run -o b.out -- sh -c 'cp ../src/b b.out; truedep run -o c.out -- env -i /bin/busybox cp ../src/c c.out'
wait"""})
    for _ in range(2):
        assert project.run_shell(RUN + "sh ../src/inner.sh") == ""
        assert project.list_sources() == {"inner.sh", "outer", "a", "b", "c"}
        assert [project.list_sources(f"{name}.out.d") for name in "abc"] == [{"a"}, {"b", "c"}, {"c"}]
        project.run_shell("touch ../src/*")


def test_a_nested_run_with_a_cleared_environment_hides_no_input(project):
    assert_traced_silently(project, RUN + f"busybox env -i {PREFIX}/bin/truedep "
                           "run -o out -d inner.d -- /bin/cp ../src/in out")
    assert project.list_sources("inner.d") == {"in"}


@pytest.mark.parametrize("call", ["seccomp", "process_vm_readv"])
def test_the_shim_works_alone_where_the_seccomp_tracer_is_denied(project, call):
    sandbox = project.compile("sandbox", DENY_SYSCALL % (call, "BPF_JGE, 0"))
    assert_traced_silently(project, f"{sandbox} {RUN} cp ../src/in out")
    assert "busybox is statically linked" in project.run_shell(f"{sandbox} {RUN} busybox cp ../src/in out")
    assert project.is_dirty()


def test_the_seccomp_tracer_covers_a_libc_that_cannot_be_patched(project):
    sandbox = project.compile("sandbox", DENY_SYSCALL % ("mprotect", "BPF_JEQ, 7"))
    program = project.compile("copy", COPY)
    assert_traced_silently(project, f"{sandbox} {RUN} {program}")
    assert "cannot follow" in project.run_shell(f"{sandbox} truedep run --tracer shim -o out -- {program}")


def test_an_unprivileged_user(project):
    """A user namespace with no capabilities works for root and for anyone else."""
    project.run_shell("mkdir ../locked; chmod 0 ../locked")
    assert_traced_silently(project, f"PATH={project.root}/locked/bin:$PATH unshare --map-user=1000 --map-group=1000 "
                           + RUN + "busybox cp ../src/in out")
    project.run_shell("chmod 700 ../locked")


def test_an_installation_works_from_a_path_with_special_characters(project):
    project.run_shell(f"mkdir '../my: $tools'; cp -r {PREFIX}/bin {PREFIX}/lib '../my: $tools'; "
                      "ln -s '../my: $tools/bin/truedep' link")
    assert_traced_silently(project, "./link run --tracer shim -o out -- sh -c 'cp ../src/in out'")


@pytest.mark.slow
def test_a_signal_to_the_group_arrives_once(project):
    project.write({"count.py": "import signal, sys, time\nsignal.pthread_sigmask(signal.SIG_BLOCK, [15])\n"
                               "time.sleep(0.05)\nfor name in 'ab':\n    open(name, 'w')\n    signal.sigwait([15])\n"
                               "    if signal.sigtimedwait([15], 0.3): sys.exit(1)\nsys.exit(3)\n"})
    child = project.start("exec " + RUN + "python3 ../src/count.py")
    wait_until((project.build / "a").exists)
    # While truedep is suspended, a forwarded SIGTERM cannot coalesce with the first one.
    child.send_signal(signal.SIGSTOP)
    os.killpg(child.pid, signal.SIGTERM)
    project.run_shell("sleep 0.1")
    child.send_signal(signal.SIGCONT)
    wait_until(lambda: (project.build / "b").exists() or child.poll() is not None)
    child.terminate()
    assert child.wait() == 3


def test_a_command_may_install_its_own_seccomp_filter(project):
    killing_filter = DENY_SYSCALL.replace("SECCOMP_RET_ERRNO | EPERM", "SECCOMP_RET_KILL_PROCESS")
    killing_filter %= ("getcwd", "BPF_JGE, 0")
    assert_traced_silently(project, f"{RUN} {project.compile('sandbox', killing_filter)} cp ../src/in out")


def test_metadata_hooks_match_libc(project):
    program = project.compile("metadata", r"""
#define _GNU_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/time.h>
#include <unistd.h>
#include <utime.h>
#define SHOW(call) errno = 0, result = call, printf("%d %d ", result, errno), lstat("file", &st), \
    printf("%o %ld.%ld\n", st.st_mode, st.st_mtim.tv_sec, st.st_mtim.tv_nsec)
int main(void) {
    struct stat st;
    struct timeval times[] = {{1, 2}, {3, 4}}, bad[] = {{1, 2000000}, {3, 4}};
    int result;
    unlink("link"), symlink("file", "link"), close(creat("file", 0600)), chmod("file", 0600);
    SHOW(utime("link", &(struct utimbuf){5, 6}));
    SHOW(lutimes("link", times));
    SHOW(utimes("link", times));
    SHOW(utimes("file", bad));
    SHOW(futimesat(AT_FDCWD, "none", times));
    SHOW(fchmodat(AT_FDCWD, "link", 0640, AT_SYMLINK_NOFOLLOW));
    SHOW(fchmodat(AT_FDCWD, "file", 0644, AT_SYMLINK_NOFOLLOW));
    SHOW(fchmodat(AT_FDCWD, "link", 0755, 0));
    SHOW(faccessat(AT_FDCWD, "none", R_OK, AT_EACCESS));
    return 0;
}""")
    assert project.run_shell(f"truedep trace --log log -- {program}") == project.run_shell(program)


@pytest.mark.parametrize("sanitizer", ["address", "leak", "thread"])
def test_large_static_tls_works_with_the_shim_alone(project, sanitizer):
    program = project.compile("copy", COPY, f"-fsanitize={sanitizer}", "gcc")
    assert_traced_silently(project, f"truedep run --tracer shim -o out -- setarch -R {program}")


def test_a_large_environment(project):
    project.env.update({f"VARIABLE_{n}": "x" for n in range(3000)})
    assert_traced_silently(project, "truedep run --tracer shim -o out -- "
                           "env -u LD_PRELOAD sh -c '(env; cat ../src/in) > out'")
    assert project.read("out").count("VARIABLE_") == 3000


@pytest.mark.parametrize("tracer", ["auto", "shim"])
def test_ldd_does_not_list_the_shim(project, tracer):
    line = "ldd /bin/true | cut -d '(' -f 1"
    assert project.run_shell(f"truedep trace --tracer {tracer} --log log -- {line}") == project.run_shell(line)
    assert "/libc.so.6" in project.read("log")
