"""Writes small builds for each build tool, audits them, and parses the reports."""
import json
import os
from pathlib import Path

TOOLS = ["ninja", "make", "cmake-ninja", "cmake-make"]
GENERATORS = {"cmake-ninja": "Ninja", "cmake-make": "Unix Makefiles"}
SOURCES = {name: f"{name}\n" for name in ("a", "b", "c", "unread")}
NINJA_RULES = "rule run\n  command = $line\nrule keep\n  command = $line\n  restat = 1\n"


def get_build_command(tool):
    return "ninja" if "ninja" in tool else "make"


def write_ninja_file(project, text):
    project.write({"build.ninja": NINJA_RULES + text}, project.build)


def write_makefile(project, text, name="Makefile"):
    project.write({name: text}, project.build)


def configure_cmake(project, tool, text, languages="NONE"):
    head = f"cmake_minimum_required(VERSION 3.20)\nproject(p {languages})\n"
    project.write({"CMakeLists.txt": head + text})
    project.run_shell(f"cmake -G '{GENERATORS[tool]}' ../src")


def write_build(project, tool, steps):
    """Writes a build of (output, declared inputs, command), in which ~ is the source directory."""
    project.write({name: text for name, text in SOURCES.items() if not (project.src / name).exists()})
    steps = [[part.replace("~", str(project.src)) for part in step] for step in steps]
    outputs = " ".join(step[0] for step in steps)
    if tool == "ninja":
        write_ninja_file(project, "".join(f"build {out}: run {inputs}\n  line = {line}\n"
                                          for out, inputs, line in steps))
    elif tool == "make":
        write_makefile(project, f".PHONY: all\nall: {outputs}\n" +
                       "".join(f"{out}: {inputs}\n\t{line}\n" for out, inputs, line in steps))
    else:
        configure_cmake(project, tool, "".join(f"add_custom_command(OUTPUT {out} COMMAND {line} DEPENDS {inputs})\n"
                                               for out, inputs, line in steps) +
                        f"add_custom_target(everything ALL DEPENDS {outputs})\n")


def build_steps(project, tool, steps):
    write_build(project, tool, steps)
    project.run_shell(f"{get_build_command(tool)} -j1 || {get_build_command(tool)} -j1")


def summarize_findings(findings):
    return {(f["kind"], os.path.basename(f["output"]), os.path.basename(f["path"])) for f in findings}


def run_audit(project, arguments="."):
    """Returns the findings as (kind, output, file); sets `project.report` and `project.output`."""
    project.output = project.run_shell(f"truedep audit {arguments} --json {project.root}/report.json", status=None)
    assert project.status in (0, 1), project.output
    project.report = json.loads((project.root / "report.json").read_text())
    assert project.status == any(f["state"] == "open" for f in project.report["findings"])
    return summarize_findings(project.report["findings"])


def get_step(project, output):
    """Returns the step for `output` in the last report, with `used` as basenames."""
    matching_step, = (each for each in project.report["steps"] if os.path.basename(each["output"]) == output)
    return {**matching_step, "used": {os.path.basename(path) for path in matching_step["used"]}}


def snapshot_tree(*directories):
    """Returns {path: (mode, mtime, content)} for everything in `directories`."""
    snapshot = {}
    for directory in directories:
        for path in (directory, *directory.rglob("*")):
            status = path.lstat()
            content = os.readlink(path) if path.is_symlink() else path.is_file() and path.read_bytes()
            snapshot[str(path)] = (status.st_mode, status.st_mtime_ns, content)
    return snapshot


def read_rescued(build_directory):
    """Returns {original path: bytes} for the versions that audits have rescued."""
    return {"/" + str(path.relative_to(directory)): path.read_bytes()
            for directory in build_directory.glob(".truedep/rescued/*/") for path in directory.rglob("*")
            if path.is_file()}


def find_audit_helpers(project):
    """Returns the process groups of the workers and undo servers that this project's audits started."""
    groups = set()
    for process in Path("/proc").glob("[0-9]*"):
        try:
            name, _, rest = (process / "stat").read_text().partition("(")[2].rpartition(")")
            if name in ("audit-worker", "truedep-undo") and (process / "cwd").readlink() == project.build:
                groups.add(int(rest.split()[2]))
        except OSError:
            continue
    return groups
