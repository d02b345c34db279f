"""An audit loses no data, even if it is killed or files change concurrently."""
import os
import signal
from pathlib import Path

import pytest

from audit_project import (TOOLS, build_steps, find_audit_helpers, get_build_command, read_rescued, run_audit,
                           snapshot_tree, write_makefile, write_ninja_file)
from project import wait_until

# Creates ../started, and waits for as long as ../hold exists.
PAUSE = "touch ../started; while test -e ../hold; do sleep 0.02; done"
SLOW = f"(printf half; cp ~/a side; {PAUSE}; cat ~/a) > slow"
ninja_and_make = pytest.mark.parametrize("tool", ["ninja", "make"])


def snapshot_products(project):
    return {path: rest for path, rest in snapshot_tree(project.src, project.build).items()
            if "CMakeFiles" not in path and ".truedep" not in path}


def start_paused_audit(project, directory="."):
    (project.root / "started").unlink()
    (project.root / "hold").touch()
    child = project.start(f"exec truedep audit {directory} 2>../errors")
    wait_until((project.root / "started").exists)
    return child


def start_slow_audit(project, tool="ninja", line=SLOW):
    build_steps(project, tool, [("slow", "~/a", line), ("after", "slow", "cp slow after")])
    before = snapshot_tree(project.src, project.build)
    return start_paused_audit(project), before


def resume_audit(project, child):
    (project.root / "hold").unlink()
    assert child.wait() in (0, 1), (project.root / "errors").read_text()


def kill_every_process(project, child):
    """Kills the audit and its helpers at once, as stopping a container does."""
    helpers = find_audit_helpers(project)
    for number in (signal.SIGSTOP, signal.SIGKILL):
        for group in helpers:
            os.killpg(group, number)
        child.kill()
    child.wait()
    wait_until(lambda: not find_audit_helpers(project))
    (project.root / "hold").unlink()


def build_in_source(project, files, rules):
    project.write({**files, "Makefile": rules})
    project.run_shell("make -C ../src")


@pytest.mark.parametrize("tool", TOOLS)
def test_every_change_is_rolled_back(project, tool):
    project.write({"gen.sh": """cd "$1"; date +%N > dated; date +%N >> log; date +%N > ../src/in-source
                                mkdir -p new$$/deep; touch new$$/deep/file; rm -f deleted; ln -sfn $$ link
                                rm -rf tree; mkdir tree; date +%N > tree/$$
                                mkdir -p moved/sub; date +%N > moved/sub/f; rm -rf kept; mv moved kept"""})
    build_steps(project, tool,
                [("dated", "~/gen.sh", f"sh ~/gen.sh {project.build}"), ("x", "dated", "cp dated x")])
    project.write({"deleted": "original"}, project.build)
    before, inode = snapshot_products(project), (project.build / "dated").stat().st_ino
    run_audit(project)
    assert snapshot_products(project) == before
    assert (project.build / "dated").stat().st_ino == inode
    assert list(read_rescued(project.build)) == [str(project.src / "in-source")]
    assert str(project.src / "in-source") in project.output
    project.run_shell(get_build_command(tool))
    assert snapshot_products(project) == before


@pytest.mark.slow_except_first
@pytest.mark.parametrize("shell", ["sh", "busybox sh"])
@pytest.mark.parametrize("change", ["echo x >> FILE", "sed -i s/^/x/ FILE", "rm -f FILE; echo x > FILE",
                                    "mv FILE FILE.old; echo x >> FILE.old; mv FILE.old FILE", "chmod 600 FILE"])
def test_a_file_keeps_its_inode_links_and_owner(project, shell, change):
    path = project.src / "deep/er/file"
    build_in_source(project, {"deep/er/file": "0\n"},
                    f"stamp:\n\t{shell} -c '{change.replace('FILE', 'deep/er/file')}'; touch $@\n")
    path.chmod(0o644)
    os.link(path, project.root / "link")
    if os.geteuid() == 0:
        os.chown(path, 12345, 12345)
    stat_command = "stat -c '%i %h %u %g %a %y' ../src/deep/er/file ../link; cat ../link ../src/deep/er/file"
    expected = project.run_shell(stat_command)
    run_audit(project, "../src")
    assert project.run_shell(stat_command) == expected


@pytest.mark.slow
def test_no_timestamp_changes_in_a_large_tree(project):
    build_in_source(project, {"gram.y": "g"}, "use.o: gram.h\n\tcp gram.h $@\ngram.h: gram.c\n\ttouch $@\n"
                                              "gram.c: gram.y\n\tcp gram.y gram.c; cp gram.y gram.h\n")
    project.run_shell("mkdir ../src/vendor; cd ../src/vendor; seq 11000 | xargs touch")
    before = snapshot_tree(project.src)
    run_audit(project, "../src")
    assert snapshot_tree(project.src) == before


def test_state_files_of_wrapped_rules_are_restored(project):
    project.write({"a": "a"})
    write_ninja_file(project,
                     "build x: keep\n  line = truedep run --restat --stdout x -- cat ../src/a\n  depfile = x.d\n")
    project.run_shell("ninja && ninja")
    before = snapshot_tree(project.build)
    assert run_audit(project) == set()
    assert snapshot_tree(project.build) == before
    project.run_shell("truedep why x")


@ninja_and_make
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_a_signal_to_the_process_group_rolls_back_every_change(project, tool, number):
    child, before = start_slow_audit(project, tool)
    os.killpg(child.pid, number)
    assert child.wait() == -number
    if number == signal.SIGKILL:
        wait_until(lambda: not find_audit_helpers(project))
    assert snapshot_tree(project.src, project.build) == before


def test_rollback_waits_for_a_tool_with_a_slow_signal_handler(project):
    project.write({"tidy.sh": "trap 'sleep 0.2; rm x' TERM; echo whole > x; echo $$ > ../pid\n"
                              "while test -e ../hold; do sleep 0.02; done"})
    build_steps(project, "ninja", [("x", "~/tidy.sh", "sh ~/tidy.sh; true")])
    project.write({"pid": "", "hold": ""}, project.root)
    child = project.start("exec truedep audit .")
    wait_until((project.root / "pid").read_text)
    tool = Path("/proc", (project.root / "pid").read_text().strip())
    child.terminate()
    child.wait()
    assert not tool.exists() and project.read("x") == "whole\n"


@ninja_and_make
def test_the_next_audit_recovers_after_every_process_is_killed(project, tool):
    line = SLOW.replace("cp ~/a side", "echo half > side") + "; echo whole > side"
    child, before = start_slow_audit(project, tool, line)
    kill_every_process(project, child)
    assert project.read("slow") == "half"
    run_audit(project)
    for path in (str(project.build / name) for name in ("slow", "after", "side")):
        assert snapshot_tree(project.build)[path] == before[path]
    assert not (project.build / ".truedep").exists()


@pytest.mark.slow
@ninja_and_make
def test_a_large_undeclared_output_is_restored(project, tool):
    build_steps(project, tool, [("slow", "~/a", SLOW.replace("cp ~/a side", "echo half > side")
                                 + "; truncate -s 200M side")])
    child = start_paused_audit(project)
    os.killpg(child.pid, signal.SIGINT)
    child.wait()
    assert (project.build / "side").stat().st_size == 200 << 20


@ninja_and_make
def test_recovery_does_not_undo_a_later_build(project, tool):
    child, _ = start_slow_audit(project, tool)
    kill_every_process(project, child)
    project.write({"a": "new"})
    project.run_shell(f"sleep 0.05; touch ../src/a; {tool}")
    run_audit(project)
    assert project.read("after") == "halfnew"


@ninja_and_make
@pytest.mark.parametrize("is_killed", [False, True])
def test_a_step_that_read_a_partial_output_reruns(project, tool, is_killed):
    child, _ = start_slow_audit(project, tool)
    if is_killed:
        kill_every_process(project, child)
    project.run_shell("cp slow after")
    if is_killed:
        run_audit(project)
    else:
        resume_audit(project, child)
    project.run_shell(tool)
    assert project.read("after") == "halfa\n"


@pytest.mark.slow_except_first
@pytest.mark.parametrize("tool", TOOLS)
@pytest.mark.parametrize("script", ["PAUSE; cat ../src/a > out", "cat ../src/a > out; PAUSE",
                                    "exec > out; cat ../src/a; PAUSE; echo end"])
def test_a_concurrent_build_is_not_undone(project, tool, script):
    project.write({"gen.sh": script.replace("PAUSE", f'test -n "$CONCURRENT" || {{ {PAUSE}; }}')})
    build_steps(project, tool, [("out", "~/a ~/gen.sh", "sh ~/gen.sh"), ("after", "out", "cp out after")])
    child = start_paused_audit(project)
    project.write({"a": "a much longer line\n"})
    project.run_shell(f"CONCURRENT=1 {get_build_command(tool)}")
    resume_audit(project, child)
    project.run_shell(get_build_command(tool))
    assert project.read("after") == "a much longer line\n" + "end\n" * ("echo end" in script)


@pytest.mark.parametrize("save", ["echo edited >> lib/a.c", "(cat lib/a.c; echo edited) > new; mv new lib/a.c"])
@pytest.mark.parametrize("recipe", ["PAUSE; REWRITE", "REWRITE; PAUSE", "REWRITE; PAUSE; REWRITE"])
def test_sources_saved_during_a_rerun_are_preserved(project, recipe, save):
    recipe = recipe.replace("PAUSE", PAUSE).replace("REWRITE", "sed -i 's/ *$$//' lib/*.c")
    build_in_source(project, {"lib/a.c": "a\n"}, f"stamp: lib/a.c\n\t{recipe}; touch $@\n")
    directory_mtime = (project.src / "lib").stat().st_mtime_ns
    child = start_paused_audit(project, "../src")
    project.run_shell(f"{save}; echo added > lib/new.c", cwd=project.src)
    resume_audit(project, child)
    assert project.read("../src/lib/a.c") == "a\nedited\n"
    assert project.read("../src/lib/new.c") == "added\n"
    assert (project.src / "lib").stat().st_mtime_ns > directory_mtime
    project.run_shell("make -q -C ../src", 1)


@pytest.mark.slow_except_first
@pytest.mark.parametrize("termination", ["finish", "interrupt", "kill"])
@pytest.mark.parametrize("recipe", ["PAUSE; touch $@", "sort -o $@ $@; PAUSE", "sort $@ > new; mv new $@; PAUSE"])
def test_an_edit_to_a_hand_maintained_target_is_preserved(project, recipe, termination):
    build_in_source(project, {"app.pot": "id\n", "de.po": "a\n"},
                    f"de.mo: de.po\n\tcp $< $@\nde.po: app.pot\n\t{recipe.replace('PAUSE', PAUSE)}\n")
    project.run_shell("touch ../started")
    child = start_paused_audit(project, "../src")
    if termination == "kill":
        kill_every_process(project, child)
    project.run_shell("sleep 0.05; echo edited >> ../src/de.po")
    if termination == "kill":
        run_audit(project, "../src")
    elif termination == "interrupt":
        os.killpg(child.pid, signal.SIGINT)
        child.wait()
    else:
        resume_audit(project, child)
    project.run_shell("rm -f ../hold; make -C ../src")
    assert project.read("../src/de.po") == project.read("../src/de.mo") == "a\nedited\n"


@pytest.mark.parametrize("save", ["echo edited > config.h", "sed -i s/default/edited/ config.h"])
def test_an_edit_to_a_target_is_not_overwritten_by_the_next_build(project, save):
    build_in_source(project, {"default.h": "default\n"}, f"config.h: default.h\n\tcp $< new; mv new $@; {PAUSE}\n")
    child = start_paused_audit(project, "../src")
    project.run_shell(save, cwd=project.src)
    resume_audit(project, child)
    project.run_shell("make -C ../src")
    assert project.read("../src/config.h") == "edited\n"


def test_a_target_that_a_concurrent_build_remakes_is_rescued(project):
    build_in_source(project, {"default.h": "default\n"},
                    f'config.h: default.h\n\ttest -n "$$CONCURRENT" || {{ {PAUSE}; }}; cp $< $@\n')
    project.write({"config.h": "edited\n"})
    child = start_paused_audit(project, "../src")
    project.run_shell("CONCURRENT=1 make -C ../src")
    resume_audit(project, child)
    assert read_rescued(project.src) == {str(project.src / "config.h"): b"edited\n"}


def test_a_source_subdirectory_is_not_treated_as_a_build_directory(project):
    project.write({"app.pot": "", "po/Makefile": "de.po: ../app.pot\n\tdate +%N >> $@; cat $< >> $@\n"})
    project.run_shell("git init -q; make -C po", cwd=project.src)
    run_audit(project, "../src/po")
    assert list(read_rescued(project.src / "po")) == [str(project.src / "po/de.po")]


def test_a_build_may_lock_its_own_directory(project):
    build_steps(project, "make", [("out", "~/a", "flock . cp ~/a out")])
    project.run_shell("flock ../src truedep audit .")


def test_a_failing_step_never_removes_a_target_that_it_reads(project):
    project.write({"app.pot": ""})
    project.write({"de.po": "a\n", "Makefile": "de.po: app.pot\n\tcat $@ || touch ../missing; false\n"})
    assert ("failed-step", "de.po", "de.po") in run_audit(project, "../src")
    assert not (project.root / "missing").exists()


def test_a_commit_during_the_audit_is_preserved(project):
    project.write({"a": "1", "Makefile": f"version:\n\tgit status -s > $@; git add a; {PAUSE}\n"})
    git = "git -c user.name=test -c user.email=test@example.invalid"
    project.run_shell(f"git init -q; git add .; {git} commit -qm first; make", cwd=project.src)
    child = start_paused_audit(project, "../src")
    project.run_shell(f"echo 2 > b; git add -A; {git} commit -qm second", cwd=project.src)
    resume_audit(project, child)
    assert project.run_shell("git ls-files", cwd=project.src).split() == ["Makefile", "a", "b", "version"]
    assert project.run_shell("git diff --cached --name-only", cwd=project.src) == ""


def test_two_audits_that_share_a_generated_source_are_serialized(project):
    project.write({"a": "a"})
    rules = f"copy: ../src/shared\n\tcp $< $@\n../src/shared: ../src/a\n\t(printf half; {PAUSE}; cat $<) > $@\n"
    write_makefile(project, rules)
    project.write({"Makefile": rules}, project.root / "other")
    project.run_shell("make; make -C ../other")
    first = start_paused_audit(project)
    second = project.start("exec truedep audit ../other 2>../second-errors")
    wait_until(lambda: (project.root / "second-errors").exists() and "waiting" in project.read("../second-errors"))
    resume_audit(project, first)
    assert second.wait() == 0
    assert project.read("../src/shared") == project.read("../other/copy") == "halfa"
    project.run_shell("make -q && make -q -C ../other")


def test_a_log_shared_by_parallel_steps_is_restored(project):
    build_steps(project, "make", [(f"out{i}", "~/a", f"echo {i} >> log; mkdir -p tmp; cp ~/a tmp/{i}; "
                                   f"mv tmp/{i} out{i}")
                                  for i in range(20)])
    before = snapshot_tree(project.build)
    run_audit(project, ". -j4")
    assert snapshot_tree(project.build) == before


def test_a_file_that_cannot_be_backed_up_is_not_changed(project):
    build_steps(project, "make", [("out", "~/a", "echo x >> ~/large; cp ~/a out")])
    project.run_shell("head -c 3000000 /dev/urandom > ../src/large")
    before = snapshot_tree(project.src)
    output = project.run_shell("ulimit -f 2000; truedep audit .", 2)
    assert f"cannot back up {project.src}/large" in output
    assert snapshot_tree(project.src) == before


@pytest.mark.slow
@pytest.mark.parametrize("reader",
                         ["grep -q halfa slow || touch ../saw", "sh ~/reader.sh", "grep -q halfa slo?"])
def test_no_finding_is_based_on_a_partial_output(project, reader):
    project.write({"reader.sh": "grep -q halfa slow || touch ../saw"})
    build_steps(project, "make", [("slow", "~/a", "(printf half; sleep 0.5; cat ~/a) > slow"),
                                  ("racy", "~/reader.sh", f"sleep 0.1; {reader} && cat ~/reader.sh > racy")])
    assert run_audit(project, ". -j4") == {("unordered-input", "racy", "slow")}
    assert not (project.root / "saw").exists()


def test_steps_run_in_parallel(project):
    barrier = "touch ../{}; until test -e ../{}; do sleep 0.01; done; cat ~/a > {}"
    project.write({"one": "", "two": ""}, project.root)
    build_steps(project, "ninja", [("x", "~/a", barrier.format("one", "two", "x")),
                                   ("y", "~/a", barrier.format("two", "one", "y"))])
    project.run_shell("rm ../one ../two")
    assert run_audit(project, ". -j2") == set()
