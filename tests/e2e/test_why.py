"""`truedep why`, the debug log, and the settings and ignore globs of `truedep run`."""
import re
import stat

import pytest

from audit_project import run_audit, write_ninja_file
from rules import build_rule


def test_why_reports_the_reason_for_each_run_and_skip(project):
    rule = build_rule(project, "ninja", {"a": "a", "b": "b"}, "cat ../src/a ../src/b ../src/no > out; cp out second",
                      options="-o second")
    assert project.run_shell("truedep why out") == (
        "out is up to date.\nIts command last ran because there was no state from an earlier run.\n")
    project.run_shell("touch ../src/a; truedep why second")
    rule.build()
    assert f"was last skipped because {project.src}/a was touched" in project.run_shell("truedep why out")

    project.write({"b": "B", "no": ""})
    output = project.run_shell("truedep why build/out", 1, cwd=project.root)
    assert f"{project.src}/b changed" in output and f"{project.src}/no appeared" in output
    rule.build()
    output = project.run_shell("truedep why --inputs out")
    assert f"last ran because {project.src}/b changed" in output
    assert f"read       {project.src}/b  (cat)" in output and "sh ../src/gen.sh" in output


def test_why_reports_a_failure(project):
    project.run_shell("truedep run -o out -- false", 1)
    assert "its last run failed with status 1" in project.run_shell("truedep why out", 1)


def test_the_debug_log_lists_each_decision_and_no_argument_values(project):
    log_path = project.root / "debug.log"
    project.env["TRUEDEP_LOG"] = str(log_path)
    command = "umask 022; truedep run -o out -- sh -c 'cat ../src/in > out' sh --token=secret-"
    for text, token in (("old", "one"), ("old", "one"), ("new", "one"), ("new", "two")):
        project.write({"in": text})
        assert project.run_shell(command + token) == ""
    log = log_path.read_text()
    decisions = re.findall(rf"^\d+: {re.escape(str(project.build))}/out: (running|skipping): (.+)$", log, re.MULTILINE)
    assert [action for action, _ in decisions] == ["running", "skipping", "running", "running"], log
    assert f"{project.src}/in changed" in decisions[2][1]
    assert "secret" not in log
    assert stat.S_IMODE(log_path.stat().st_mode) == 0o600


def test_an_ignore_glob_without_a_slash_applies_anywhere_in_the_audit(project):
    project.write({"sub/x.log": "log\n"})
    write_ninja_file(project, "build out: keep\n  depfile = out.d\n"
                              "  line = truedep run --restat --ignore '*.log' --stdout out -- cat ../src/sub/x.log\n")
    assert run_audit(project) == set()
    assert project.read("out") == "log\n"


@pytest.mark.parametrize("encode_text", [str, lambda text: "\ufeff" + text.replace("\n", "\r\n\r\n")])
def test_settings_ignore_paths_and_are_a_dependency(project, encode_text):
    text = 'ignore:\n  - "src/**/*.log"\ntools:\n  m4:\n    ignore: [src/a]\n  sh:\n    ignore: [src/cache]\n'
    (project.root / "truedep.yaml").write_bytes(encode_text(text).encode())
    rule = build_rule(project, "ninja", {"a": "", "a.log": "", "d/e/b.log": "", "cache/x": ""},
                      "cat ../src/a ../src/a.log ../src/d/e/b.log ../src/cache/x > out")
    for name in ("a.log", "d/e/b.log", "cache/x"):
        project.append(name)
    rule.assert_up_to_date()
    project.append("a")
    rule.assert_reruns()
    project.write({"truedep.yaml": ""}, project.root)
    rule.assert_reruns()
    project.append("a.log")
    rule.assert_reruns()


def test_invalid_settings_fail_the_run(project):
    project.write({"truedep.yaml": "\nignor: []\n"}, project.root)
    assert project.run_shell("truedep run -o out -- touch out", 125) == (
        f"truedep: {project.root}/truedep.yaml:2: unknown key 'ignor'; the keys are ignore, env, tools and accept\n")
    project.write({"truedep.yaml": "#" * (2 << 20)}, project.root)
    assert "limit of 1 MiB" in project.run_shell("truedep run -o out -- touch out", 125)
