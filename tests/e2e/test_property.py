"""After any sequence of changes, an incremental build equals a clean one, and the next starts no step."""
import os
import random

import pytest

from rules import CHECKED_TOOLS, PLAIN_TOOLS, Rule

SEEDS = range(int(os.environ.get("TRUEDEP_SEEDS", 4)))
ROUND_COUNT = 40
DIRECTORIES = ["first", "second", "second/sub", "defs"]
NAMES = ["a.h", "b.h", "c d.h", "x.def", "y#.def", ".swap"]
# Searches a path for includes, follows a link, expands a glob and tests for a directory.
GENERATOR = """(
cd "$(dirname "$0")"
for name in a.h b.h 'c d.h'; do
    for directory in first second second/sub; do
        if test -f "$directory/$name"; then cat "$directory/$name"; break; fi
    done
done
cat current/a.h defs/*.def
test -d second/sub && echo sub
echo "$FLAVOUR"
true
) > out 2>/dev/null"""


def apply_random_change(project, rng, has_check):
    """Changes the source tree, and returns a description of the change."""
    path, other = (project.src / rng.choice(DIRECTORIES) / rng.choice(NAMES) for _ in range(2))
    kind = rng.choice(["write", "write", "save", "touch", "delete", "rename", "link", "relink", "swap", "prune"]
                      + ["restore", "restore", "environment"] * has_check)
    path.parent.mkdir(parents=True, exist_ok=True)
    if kind in ("write", "save"):
        target = path.with_name("saved") if kind == "save" or path.is_symlink() else path
        target.write_text(f"{rng.randrange(100):02}\n")
        target.rename(path)
    elif kind == "touch" and path.exists():
        path.touch()
    elif kind == "delete":
        path.unlink(missing_ok=True)
    elif kind == "rename" and other.is_file():
        other.rename(path)
    elif kind == "link":
        path.unlink(missing_ok=True)
        path.symlink_to(os.path.relpath(other, path.parent))
    elif kind == "relink":
        (project.src / "current").unlink(missing_ok=True)
        (project.src / "current").symlink_to(rng.choice(DIRECTORIES))
    elif kind == "restore":
        # Like `rsync -a`: neither the file nor its directory gets a new mtime.
        old = [(each, each.stat()) for each in (path, path.parent) if each.exists()]
        if not path.exists():
            path.unlink(missing_ok=True)
        path.write_text(f"{rng.randrange(100):02}\n")
        os.utime(path, (1e9, 1e9))
        for each, status in old:
            os.utime(each, ns=(status.st_atime_ns, status.st_mtime_ns))
    elif kind == "environment":
        project.env[rng.choice(["FLAVOUR", "UNUSED", "CI_JOB_ID"])] = str(rng.randrange(3))
    elif kind == "swap":
        project.run_shell("mkdir -p first second; mv first aside; mv second first; mv aside second", cwd=project.src)
    elif kind == "prune":
        project.run_shell(f"rm -r '{path.parent}'")
    return f"{kind} {path} {other}"


@pytest.mark.slow_except_first
@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("in_source", [False, True])
@pytest.mark.parametrize("tool", ("ninja", *CHECKED_TOOLS, *PLAIN_TOOLS))
def test_incremental_equals_clean(project, tool, in_source, seed):
    if in_source:
        project.src = project.build
    rng, history = random.Random(seed), []
    clean = project.root / "clean"
    clean.mkdir()
    rule = Rule(project, tool, GENERATOR)
    for _ in range(ROUND_COUNT):
        project.run_shell("true")
        history += [apply_random_change(project, rng, has_check=tool != "ninja") for _ in range(rng.randint(1, 3))]
        rule.build()
        project.run_shell(f"sh {project.src}/gen.sh", cwd=clean)
        assert project.read("down") == (clean / "out").read_text(), history[-6:]
        assert rule.build() <= ({"started"} if in_source and tool == "ninja" else set()), history[-6:]
