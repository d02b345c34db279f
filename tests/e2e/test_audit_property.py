"""Random edits, commits, builds and kills during an audit lose no byte, and leave no output stale."""
import os
import random
import signal

import pytest

from audit_project import find_audit_helpers, read_rescued
from project import wait_until

SEEDS = range(int(os.environ.get("TRUEDEP_SEEDS", 4)))
ROUND_COUNT = 4
GIT = "git -c user.name=test -c user.email=test@example.invalid"
SOURCES = ["a.txt", "b.txt", "de.po"]
# In an audit, each `barrier` blocks until the test releases it, so that the seed decides every interleaving.
BARRIER = """barrier() {
    test -n "$BARRIER_DIR" || return 0
    touch "$BARRIER_DIR/waiting"
    while test -e "$BARRIER_DIR/waiting"; do sleep 0.005; done
}
"""
# output: (inputs, script)
STEPS = {
    "trimmed": ("a.txt b.txt", "barrier; sed -i 's/ *$//' *.txt; barrier; touch trimmed"),
    "de.po": ("app.pot", "barrier; sort -u de.po > merged; mv merged de.po; barrier"),
    "de.mo": ("de.po", "barrier; sort -u de.po > de.mo"),
    "joined": ("a.txt b.txt", "exec > joined; cat a.txt; barrier; cat b.txt; cat b.txt > side; barrier"),
    "final": ("joined de.mo", "cat joined side de.mo > final; barrier"),
}
OUTPUTS = ["de.mo", "joined", "final"]


def write_build(project, tool):
    files = {name: f"{name}\n" for name in SOURCES + ["app.pot"]}
    files.update({f"{output}.sh": BARRIER + script for output, (_, script) in STEPS.items()})
    if tool == "make":
        files["Makefile"] = "all: trimmed final\n" + "".join(
            f"{output}: {inputs}{' | trimmed' * (output == 'joined')}\n\tsh $@.sh\n"
            for output, (inputs, _) in STEPS.items())
    else:
        files["build.ninja"] = "rule run\n  command = sh $out.sh\n  restat = 1\n" + "".join(
            f"build {output}: run {inputs}{' || trimmed' * (output == 'joined')}\n"
            for output, (inputs, _) in STEPS.items())
    project.write(files)
    project.run_shell(f"git init -q; {tool}; {tool}")


class User:
    def __init__(self, project, tool, rng):
        self.project, self.tool, self.rng = project, tool, rng
        self.written_lines, self.history = [], []

    def do_random_action(self):
        action = self.rng.choice(["append", "save", "create", "commit", "build", "nothing"])
        line = f"line-{len(self.written_lines)}"
        name = f"{line}.txt" if action == "create" else self.rng.choice(SOURCES)
        self.history.append(f"{action} {name}")
        if action in ("append", "save", "create"):
            self.written_lines.append((name, line))
        self.project.run_shell({"append": f"echo {line} >> {name}", "create": f"echo {line} > {name}",
                                "save": f"(cat {name}; echo {line}) > .saved; mv .saved {name}",
                                "commit": f"git add -A; {GIT} commit -q --allow-empty -m change", "build": self.tool,
                                "nothing": "true"}[action])

    def end_audit(self, child, termination):
        self.history.append(termination)
        if termination == "kill everything":
            helpers = find_audit_helpers(self.project)
            for number in (signal.SIGSTOP, signal.SIGKILL):
                for group in helpers:
                    os.killpg(group, number)
        os.killpg(child.pid, signal.SIGINT if termination == "interrupt" else signal.SIGKILL)
        child.wait()
        wait_until(lambda: not find_audit_helpers(self.project))
        if termination == "kill everything":
            self.project.run_shell("sleep 0.05")
            self.do_random_action()
            self.project.run_shell("truedep audit .", None)

    def run_audit(self):
        waiting = self.project.root / "waiting"
        child = self.project.start(f"BARRIER_DIR={self.project.root} exec truedep audit . -j1 >../log 2>&1")
        while True:
            wait_until(lambda: waiting.exists() or child.poll() is not None)
            if child.poll() is not None:
                assert child.returncode in (0, 1), self.project.read("../log")
                return
            # The audit's first build is an ordinary one, during which an edit is the build tool's problem.
            if any(self.project.build.glob(".truedep/journal-*")):
                self.do_random_action()
                if self.rng.random() < 0.12:
                    self.end_audit(child, self.rng.choice(["interrupt", "kill", "kill everything"]))
                    waiting.unlink()
                    return
            waiting.unlink()


@pytest.mark.slow_except_first
@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("tool", ["ninja", "make"])
def test_no_byte_is_lost_and_the_next_build_equals_a_clean_one(project, tool, seed):
    project.src = project.build
    write_build(project, tool)
    user = User(project, tool, random.Random(seed))
    for _ in range(ROUND_COUNT):
        user.run_audit()
        project.run_shell(tool)
        for name, line in user.written_lines:
            assert line in project.read(name).split(), (user.history, read_rescued(project.build))
        project.run_shell(f"rm -rf ../clean; cp -a . ../clean; cd ../clean; rm side {' '.join(OUTPUTS)}; {tool}")
        for name in OUTPUTS:
            assert project.read(name) == project.read(f"../clean/{name}"), user.history
        project.run_shell("git fsck --no-dangling && git diff --cached --quiet")
