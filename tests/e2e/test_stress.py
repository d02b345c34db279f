"""Kills, full disks, high parallelism and resource limits cause no stale output, hang or orphaned process."""
import os
import random
import signal
import time
from pathlib import Path

import pytest

from project import ROOT, TRUEDEP, list_session_pids, wait_until
from rules import TOOLS, Rule, build_rule

KILL_COUNT = int(os.environ.get("TRUEDEP_KILLS", 1000))
KILL_TARGETS = ["everything", "truedep", "the command", "truedep with SIGTERM"]
LOG_CORRUPTER = r"""
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include "intercept/event_log.h"
int main(int argc, char **argv) {
    size_t counters = offsetof(struct log_header, token), counters_size = sizeof(struct log_header) - counters;
    char line[999], *start = 0, *end;
    FILE *maps = fopen("/proc/self/maps", "r");
    while (fgets(line, sizeof line, maps))
        if (strstr(line, "memfd:truedep")) sscanf(line, "%p-%p", &start, &end);
    fopen("../src/in", "r");
    fopen("out", "w");
    int seed = atoi(argv[1]);
    srand(seed);
    if (seed < 2) memset(start, -seed, end - start);
    else if (seed % 2) for (int i = 0; i < 4; i++) start[counters + rand() % counters_size] = rand();
    else for (int i = 0; i < 20000; i++) start[rand() % 280000] = rand();
    return 0;
}
"""


def get_process_name(pid):
    try:
        return Path(f"/proc/{pid}/comm").read_text().strip()
    except OSError:
        return ""


@pytest.mark.slow
@pytest.mark.parametrize("target", KILL_TARGETS)
@pytest.mark.parametrize("tool", TOOLS)
def test_a_build_recovers_after_a_kill_at_a_random_time(project, tool, target):
    rng = random.Random(tool + target)
    rule = build_rule(project, tool, {"in": ""},
                      "printf half > out; cat ../src/in >> out; busybox cat ../src/in >> out")
    start = time.monotonic()
    project.run_shell(f"rm out; {tool}")
    build_seconds = time.monotonic() - start
    round_count, interrupted_count, round_index = KILL_COUNT // (len(TOOLS) * len(KILL_TARGETS)), 0, 0
    # A kill may come too early or too late, so more rounds follow until a tenth have interrupted a build.
    while round_index < round_count or interrupted_count < round_count // 10:
        round_index += 1
        assert round_index < 20 * round_count, f"only {interrupted_count} kills interrupted a build"
        project.write({"in": str(round_index)})
        child = project.start(f"exec {tool} out >/dev/null 2>&1")
        time.sleep(rng.uniform(0, build_seconds))
        for pid in list_session_pids(child.pid):
            if {"the command": get_process_name(pid) in ("sh", "cat", "busybox"), "everything": True}.get(
                    target, get_process_name(pid) == "truedep"):
                try:
                    os.kill(pid, signal.SIGTERM if target == "truedep with SIGTERM" else signal.SIGKILL)
                except ProcessLookupError:
                    pass
        interrupted_count += child.wait() != 0
        wait_until(lambda: not list_session_pids(child.pid))
        rule.build()
        assert project.read("down") == f"half{round_index}{round_index}"


@pytest.mark.slow_except_first
@pytest.mark.parametrize("tool", TOOLS)
@pytest.mark.parametrize("free_kib", [0, 4, 8, 12])
def test_a_full_disk_leaves_no_stale_output(project, tool, free_kib):
    project.write({"in": "old", "scenario": f"""
cp -a . ../saved; mount -t tmpfs -o size=256k none "$PWD"; cd "$PWD"; cp -a ../saved/. .
{tool} >/dev/null || exit 1
cat /dev/zero > filler; truncate -s -{free_kib}K filler; sleep 0.02; printf new > ../src/in
if {tool}; then test "$(cat down)" = new || exit 2; fi
rm filler; {tool} && test "$(cat down)" = new
"""})
    Rule(project, tool, "cat ../src/in > out")
    project.run_shell("unshare -rm sh ../src/scenario")


@pytest.mark.parametrize("tool", TOOLS)
def test_a_read_only_build_directory_is_reported(project, tool):
    rule = build_rule(project, tool, {"in": "old"}, "cat ../src/in > out")
    project.write({"in": "new"})
    output = project.run_shell("unshare -rm sh -c 'mount --bind -o ro . \"$PWD\"; cd \"$PWD\"; "
                               f"truedep run --format {tool} -o out -- sh ../src/gen.sh'", 125)
    assert output == "truedep: cannot write out.d: Read-only file system\n"
    rule.assert_reruns("new")


@pytest.mark.slow
def test_sixty_four_rules_run_in_parallel(project):
    numbers = range(64)
    project.write({f"odd;name/{n}": f"{n} " for n in numbers} | {"shared": "old"})
    project.write({"build.ninja": "rule r\n  command = truedep run --restat --stdout $out -- sh -c "
                                  "'sleep 0.1; cat ../src/odd?name/$out; busybox cat ../src/shared; echo @ran >&2'\n"
                                  "  depfile = $out.d\n  deps = gcc\n  restat = 1\n  description = $out\n"
                                  + "".join(f"build {n}: r\n" for n in numbers)}, project.build)
    for text, run_count in (("old", 64), ("new", 64), ("new", 0)):
        project.write({"shared": text})
        assert project.run_shell("ninja -j64").count("@ran") == run_count
        assert [project.read(str(n)) for n in numbers] == [f"{n} {text}" for n in numbers]
        assert "no work to do" in project.run_shell("ninja")


@pytest.mark.slow_except_first
@pytest.mark.parametrize("limit", [f"-n {n}" for n in range(4, 13)] + [f"-v {n}000" for n in (3, 4, 5, 6, 8, 16, 64)]
                         + ["-s 256", "-f 1", "-f 2000"])
def test_low_resource_limits_leave_no_stale_output(project, limit):
    """The run either succeeds, or fails and leaves the rule dirty."""
    rule = build_rule(project, "make", {"in": "old"}, "exec cp ../src/in out")
    project.write({"in": "new"})
    output = project.run_shell(f"ulimit {limit}; exec truedep run --format make -o out -- sh ../src/gen.sh", None)
    assert project.status in (0, 1, 2, 125, 126, 127)
    assert project.status == 0 or output
    assert project.status == 0 or limit not in ("-n 12", "-v 64000", "-s 256", "-f 2000")
    rule.build()
    assert project.read("down") == "new"
    project.write({"in": "newer"})
    rule.assert_reruns("newer")


@pytest.mark.slow
def test_a_corrupted_event_log_hides_no_input(project):
    project.write({"in": ""})
    program = project.compile("corrupt-log", LOG_CORRUPTER, f"-I{ROOT}/src -include base/compat.h")
    for seed in range(200):
        project.run_shell(f"truedep run -o out -- {program} {seed}")
        assert "in" in project.list_sources() or project.is_dirty(), seed


def measure_peak_mib(project, *command):
    child = project.start(f"exec /usr/bin/time -f %M -o peak {TRUEDEP} run -o out -- " + " ".join(command))
    assert child.wait() == 0
    return int(project.read("peak")) / 1024


@pytest.mark.slow
def test_peak_memory_is_bounded_with_many_absent_paths(project):
    project.write({"in": "", "there/keep": ""})
    program = project.compile("many", r"""
#include <fcntl.h>
#include <stdio.h>
int main(int argc, char **argv) {
    char path[99];
    for (int i = 0; i < 1000000; i++)
        sprintf(path, "../src/%s/a-header-with-a-long-name-%d.h", argv[1], i), open(path, O_RDONLY);
    return !fopen("../src/in", "r") || !fopen("out", "w");
}""")
    assert measure_peak_mib(project, "cp ../src/in out") < 16
    for directory in ("absent", "there"):
        assert measure_peak_mib(project, program, directory) < 256
        assert project.list_sources() == {"in"} and not project.is_dirty()
    project.write({"there/a-header-with-a-long-name-7.h": ""})
    project.run_shell("truedep why out", 1)


@pytest.mark.slow
def test_peak_memory_is_bounded_with_many_inputs(project):
    count, base_limit_mib = 300000, 256 * 0.3 + 16
    project.write({f"{n}/0": "" for n in range(count // 1000)})
    for n in range(count):
        if n % 1000:
            os.link(project.src / f"{n // 1000}/0", project.src / f"{n // 1000}/{n % 1000}")
    project.write({"last": ""})
    program = project.compile("many", r"""
#include <fcntl.h>
#include <stdio.h>
int main(int argc, char **argv) {
    char path[99];
    for (int i = 0; i < atoi(argv[1]); i++)
        sprintf(path, "../src/%d/%d", i / 1000, i % 1000), close(open(path, O_RDONLY));
    return !fopen("../src/last", "r") || !fopen("out", "w") || fputc('x', fopen("runs", "a")) < 0;
}""")
    # Each character of a path costs a byte, and these are longer than the 32 that the limit allows for.
    limit = base_limit_mib + count * (len(str(project.src)) - 24) / 2 ** 20
    for run_count, change in ((1, "true"), (2, "echo x > ../src/last"), (2, "touch ../src/last")):
        project.run_shell(change)
        # A rerun holds both the previous state and the new one.
        assert measure_peak_mib(project, program, str(count)) < limit * (1 if run_count == 1 else 2)
        assert project.read("runs") == "x" * run_count
        assert project.run_shell("truedep why --inputs out").count(f" {project.src}/") > count
    project.run_shell("truedep why out")


def test_no_environment_value_is_stored(project):
    project.env["TOKEN"] = "hunter2-hunter2"
    build_rule(project, "make", {"in": ""}, "cat ../src/in > out")
    project.run_shell("truedep why --inputs out > why; truedep trace --json t.json --log t.log -- sh ../src/gen.sh")
    project.run_shell("grep -r hunter2 .", 1)
