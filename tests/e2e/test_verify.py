"""`truedep verify`, which compares the trace with inotify events."""
import re
import shutil
import signal

import pytest

from project import PREFIX, wait_until


def parse_missed_paths(project, output):
    return re.findall(rf"{re.escape(str(project.root))}/(.*) was opened, but is not in the trace", output)


def verify_with_server(project, server_command, before=":", options="--root ../src", status=1):
    """Verifies a command that makes an untraced server process run `server_command`."""
    return project.run_shell(f"mkfifo ask answer; (cat ask; {server_command} > /dev/null; : > answer) & "
                             f"truedep verify {options} -- sh -c '{before}; : > ask; cat answer'", status)


def test_a_traced_command_is_clean_and_keeps_its_stdout(project):
    project.write({"a": "1", "deep/er/b": "2", "unread": ""})
    output = project.run_shell("truedep verify --root ../src -- cat -- ../src/a ../src/deep/er/b > out")
    assert "every file that was opened below the roots (2)" in output
    assert project.read("out") == "12"


def test_reports_files_that_a_server_opened(project):
    project.write({"own": "", "deep/served": ""})
    output = verify_with_server(project, "cat ../src/deep/served ../src/deep/served", "cat ../src/own")
    assert parse_missed_paths(project, output) == ["src/deep/served"]
    assert "cannot tell who opened" in output


@pytest.mark.parametrize("options", ["--root ../src/a --root ../link", "--root ../src/a ../link"])
def test_watches_every_root_and_nothing_else(project, options):
    project.write({"a/x": "", "b/x": "", "c/x": ""})
    (project.root / "link").symlink_to("src/b")
    output = verify_with_server(project, "cat ../src/*/x", options=options)
    assert parse_missed_paths(project, output) == ["src/a/x", "src/b/x"]


def test_follows_a_renamed_directory(project):
    project.write({"old/in/own": "", "old/in/served": ""})
    output = verify_with_server(project, "cat ../src/new/in/served", "mv ../src/old ../src/new; cat ../src/new/in/own")
    assert parse_missed_paths(project, output) == ["src/new/in/served"]


def test_follows_a_new_directory(project):
    project.write({"new/served": ""}, project.root)
    watched = "grep -qs ino:$(printf %x $(stat -c %i ../src/new)) /proc/$PPID/fdinfo/*"
    before = f"mv ../new ../src; until {watched}; do sleep 0.01; done"
    output = verify_with_server(project, "cat ../src/new/served", before)
    assert parse_missed_paths(project, output) == ["src/new/served"]


def test_temporary_files_links_and_scripts_give_no_findings(project):
    project.write({"real/a": "", "tool": "#!/bin/sh\ncat link/a\n", "gen.py": """
import os, shutil, tempfile, time
os.makedirs("tmp/sub")
time.sleep(0.1)
open("tmp/sub/x", "w").close()
os.rename("tmp", "done")
open("done/sub/x").close()
shutil.rmtree("done")
tempfile.TemporaryFile(dir=".").close()
tempfile.NamedTemporaryFile(dir=".").close()
"""})
    # Uses a private copy, because parallel tests open the shared installation.
    project.run_shell(f"mkdir ../own; cp -r {PREFIX}/bin {PREFIX}/lib ../own")
    project.run_shell("ln -s real link; chmod +x tool; "
                      "../own/bin/truedep verify --root . ../own -- sh -c './tool && python3 gen.py'", cwd=project.src)


def test_detects_opens_that_the_shim_alone_misses(project):
    project.write({"in": ""})
    tool = project.compile("static", 'int main() { return open("../src/in", 0) < 0; }', "-static")
    project.run_shell(f"truedep verify --root ../src -- {tool}")
    output = project.run_shell(f"truedep verify --tracer shim --root ../src -- {tool}", 1)
    assert parse_missed_paths(project, output) == ["src/in"]
    assert "incomplete" in output


def test_ignored_paths_give_no_findings(project):
    project.write({"cache/x": "", "served": ""})
    project.write({"truedep.yaml": "ignore: [src/cache]\n"}, project.root)
    output = verify_with_server(project, "cat ../src/cache/x ../src/served")
    assert parse_missed_paths(project, output) == ["src/served"]


def test_rejects_an_unwatchable_directory_unless_ignored(project):
    (project.src / "private").mkdir(0o100)
    line = "unshare -U truedep verify --root ../src -- true"
    assert "private: Permission denied" in project.run_shell(line, 2)
    project.write({"truedep.yaml": "ignore: [src/private]\n"}, project.root)
    project.run_shell(line)


def test_a_newline_in_a_name_is_escaped(project):
    project.write({"a\nb": ""})
    assert parse_missed_paths(project, verify_with_server(project, "cat ../src/a*")) == ["src/a\\x0ab"]


def test_lost_events_are_a_failure_and_not_a_clean_result(project):
    project.write({"a": "", "b": "", "flood.py": """
import os, signal
os.kill(os.getppid(), signal.SIGSTOP)
for i in range(2 * int(open("/proc/sys/fs/inotify/max_queued_events").read())):
    os.close(os.open("../src/" + "ab"[i % 2], os.O_RDONLY))
os.kill(os.getppid(), signal.SIGCONT)
"""})
    output = project.run_shell("truedep verify --tracer shim --root ../src -- /usr/bin/python3 ../src/flood.py", 2)
    assert "fs.inotify.max_queued_events" in output


@pytest.mark.parametrize("limit, value", [("watches", 1), ("instances", 0)])
def test_names_the_sysctl_at_a_limit(project, limit, value):
    project.write({"sub/a": ""})
    output = project.run_shell(f"unshare -Ur sh -c 'echo {value} > /proc/sys/user/max_inotify_{limit} && "
                               "truedep verify --root ../src -- touch ran'", 2)
    assert f"fs.inotify.max_user_{limit}" in output
    assert not (project.build / "ran").exists()


@pytest.mark.parametrize("arguments, message", [
    ("-- true", "give --root"),
    ("--root ../src", "no command"),
    ("--root ../nowhere -- true", "No such file"),
    ("--root /dev/null -- true", "Not a directory"),
    ("--root ../src -- no-such-program", "cannot run 'no-such-program'"),
    ("--root ../src -- sh -c 'exit 7'", "failed with status 7"),
])
def test_its_own_failures_exit_with_2(project, arguments, message):
    assert message in project.run_shell(f"truedep verify {arguments}", 2)


def test_terminates_with_the_signal_it_receives(project):
    child = project.start("exec truedep verify --root ../src -- sh -c ': > started; exec sleep 1000'")
    wait_until((project.build / "started").exists)
    child.terminate()
    assert child.wait() == -signal.SIGTERM


def test_only_the_helper_links_libinotifytools(project):
    assert b"inotifytools" in (PREFIX / "lib/truedep/truedep-watch").read_bytes()
    assert b"inotifytools_" not in (PREFIX / "bin/truedep").read_bytes()
    (project.root / "bin").mkdir()
    shutil.copy(PREFIX / "bin/truedep", project.root / "bin")
    assert "--root DIR" in project.run_shell("../bin/truedep verify --help")
    assert "lib/truedep/truedep-watch" in project.run_shell("../bin/truedep verify --root . -- true", 2)
