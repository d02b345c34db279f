"""Cost estimates, the text, JSON, SARIF and timeline reports, and baselines."""
import json
import os
import pty
import shutil
import subprocess

import pytest

from audit_project import configure_cmake, run_audit, summarize_findings, write_build, write_ninja_file
from project import Project

FAULTY = [("broad", "~/a ~/unread", "cat ~/a > broad"), ("missing", "~/a", "cat ~/a ~/b > missing")]


def load_json(project, name):
    return json.loads((project.root / name).read_text())


def run_on_terminal(project, line):
    master, slave = pty.openpty()
    child = project.start(f"TERM=xterm {line}", stdout=slave, stderr=slave)
    os.close(slave)
    output = b""
    try:
        while chunk := os.read(master, 4096):
            output += chunk
    except OSError:  # Linux ends a terminal's output with EIO
        pass
    child.wait()
    os.close(master)
    return output.decode()


def get_wasted_steps(project):
    return {os.path.basename(each["path"]): each["wasted_steps"]
            for each in project.report["over_broad_inputs"]}


def test_wasted_steps_exclude_skipped_and_necessary_dependents(project):
    project.write({name: name for name in "abcd"})
    write_ninja_file(project, "build x: run ../src/a | ../src/b ../src/d\n  line = cp ../src/a x\n"
                     "build x2: run x\n  line = cp x x2\n"
                     "build x3: run x2 ../src/d\n  line = cat x2 ../src/d > x3\n"
                     "build y: keep ../src/a | ../src/c\n  line = cmp -s ../src/a y || cp ../src/a y\n"
                     "build y2: run y\n  line = cp y y2\n")
    run_audit(project)
    assert get_wasted_steps(project) == {"b": 3, "d": 2, "c": 1}


def test_history_weights_the_ranking(project):
    write_build(project, "ninja", [("x", "~/a ~/b", "cat ~/a > x"), ("y", "~/a ~/c", "cat ~/a > y")])
    commit = "git add . && git -c user.name=t -c user.email=t@localhost commit -qm edit"
    project.run_shell(f"git init -q && {commit} && for i in 1 2; do echo >> c && {commit}; done", cwd=project.src)
    run_audit(project)
    for cause in project.report["causes"]:
        assert cause["score"] == pytest.approx(cause["seconds"] * {"b": 2, "c": 4}[cause["subject"]],
                                               rel=1e-4)
    scores = [cause["score"] for cause in project.report["causes"]]
    assert len(scores) == 2 and scores == sorted(scores, reverse=True)


@pytest.mark.parametrize("tool", ["cmake-ninja", "cmake-make"])
def test_a_glob_is_one_cause_and_is_located(project, tool):
    project.write({f"defs/{name}.td": name for name in ("a", "b", "x/c", "x/d", "y/e")})
    project.write({"other/f.td": "f", "gen.cmake": """
function(gen name)
  file(GLOB_RECURSE all "${CMAKE_SOURCE_DIR}/defs/*.td")
  add_custom_command(OUTPUT ${name}.inc DEPENDS ${all}
    COMMAND cp ${CMAKE_SOURCE_DIR}/defs/${name}.td ${name}.inc)
endfunction()"""})
    configure_cmake(project, tool, "include(gen.cmake)\ngen(a)\ngen(b)\nadd_custom_target(t ALL DEPENDS a.inc b.inc)\n")
    assert len(run_audit(project)) == 8
    cause, = project.report["causes"]
    assert (cause["subject"], cause["location"]) == ("defs/**/*.td", {"file": "gen.cmake", "line": 3})


def test_timing_reports_critical_paths_and_the_timeline(project):
    project.write({"a": "a", "b": "b"})
    write_ninja_file(project, "rule cc\n  command = cc -MD -MF $out.d -c $in -o $out\n  depfile = $out.d\n"
                     "build first: run ../src/a\n  line = cp ../src/a first\n"
                     "build again: run ../src/a || first\n  line = cp ../src/a again\n"
                     "build big.c: run || again\n  line = yes '' | head -c 2000000 > big.c\n"
                     "build big.o: cc big.c\n")
    run_audit(project, ". -j3 --timeline ../timeline.json")
    timing = project.report["timing"]
    assert timing["critical_path"]["steps"][:3] == ["first", "again", "big.c"]
    assert not {"first", "again"} <= set(timing["true_critical_path"]["steps"])
    assert [set(group["steps"]) for group in timing["same_inputs"]] == [{"first", "again"}]
    assert [(huge["file"], huge["step"]) for huge in timing["huge_sources"]] == [("big.c", "big.o")]
    assert all(step["peak_kib"] > 0 for step in project.report["steps"] if step["evidence"] == "trace")

    bars = {event["name"]: event for event in load_json(project, "timeline.json")["traceEvents"]
            if event["ph"] == "X"}
    chain = [bars[name] for name in ("first", "again", "big.c", "big.o")]
    assert all(one["ts"] + one["dur"] <= two["ts"] for one, two in zip(chain, chain[1:]))
    assert bars["first"]["args"]["critical_path"]


@pytest.mark.slow
def test_peak_memory_is_the_steps_own(project):
    project.write({"a": "a"})
    write_ninja_file(project, f"padding = {'x' * (64 << 20)}\nbuild x: run ../src/a\n  line = cp ../src/a x\n")
    run_audit(project)
    assert 0 < project.report["steps"][0]["peak_kib"] < 32 << 10


def test_sarif_points_into_the_sources(project):
    project.write({"sub dir/CMakeLists.txt": "\nadd_custom_command(OUTPUT x "
                                             "COMMAND cp ${CMAKE_SOURCE_DIR}/a* x)\n"
                                             "add_custom_target(t ALL DEPENDS x)\n", "a[1]": "a"})
    configure_cmake(project, "cmake-ninja", 'add_subdirectory("sub dir")\n')
    run_audit(project, ". --sarif ../r.sarif")
    run, = load_json(project, "r.sarif")["runs"]
    result, = run["results"]
    assert run["tool"]["driver"]["rules"][result["ruleIndex"]]["id"] == result["ruleId"] == "missing-input"
    assert run["originalUriBaseIds"]["SRCROOT"]["uri"] == project.src.as_uri() + "/"
    assert result["locations"][0]["physicalLocation"] == {
        "artifactLocation": {"uri": "sub%20dir/CMakeLists.txt", "uriBaseId": "SRCROOT"},
        "region": {"startLine": 2}}
    assert r"reads a\[1\] but" in result["message"]["text"]


def test_colour_and_progress_only_on_a_terminal(project):
    write_build(project, "ninja", FAULTY)
    assert "\x1b" not in project.run_shell("truedep audit .", status=1)
    coloured = run_on_terminal(project, "NO_COLOR= truedep audit .")
    assert "\x1b[1;31merror" in coloured and "[0/2] tracing" in coloured
    assert "\x1b[1" not in run_on_terminal(project, "NO_COLOR=1 truedep audit .")


def test_control_characters_in_names_are_escaped(project):
    write_build(project, "ninja", [("x", "~/a", "cat ~/a ~/odd* > x")])
    (project.src / os.fsdecode(b"odd\x1b[2J\n\xff")).write_text("x")
    assert run_audit(project, ". --sarif ../r.sarif") == {("missing-input", "x", "odd\x1b[2J\n\\xff")}
    assert "odd\\x1b[2J\\x0a" in project.output and "\x1b" not in project.output
    assert load_json(project, "r.sarif")["runs"][0]["results"]
    project.run_shell("truedep audit . --baseline ../report.json")


def test_a_report_can_go_to_standard_output(project):
    write_build(project, "ninja", FAULTY)
    child = project.start("truedep audit . --json -", stdout=subprocess.PIPE, stderr=subprocess.DEVNULL)
    assert len(json.loads(child.communicate()[0])["findings"]) == 2


@pytest.mark.parametrize("tool", ["ninja", "cmake-make"])
def test_a_baseline_applies_to_another_checkout(project, tmp_path_factory, tool):
    write_build(project, tool, FAULTY)
    run_audit(project)
    other = Project(tmp_path_factory.mktemp("other"))
    other.build = other.root / "out/debug"
    other.build.mkdir(parents=True)
    (other.root / "out/src").symlink_to(other.src)
    shutil.copy(project.root / "report.json", other.build / "known.json")
    write_build(other, tool, FAULTY)
    assert "No new findings; 2 in the baseline" in other.run_shell("truedep audit . --baseline known.json")

    write_build(other, tool, FAULTY[1:] + [("new", "~/a", "cat ~/a ~/b > new")])
    run_audit(other, ". --baseline known.json")
    assert summarize_findings(f for f in other.report["findings"]
                              if f["state"] == "open") == {("missing-input", "new", "b")}
    assert "fixed: broad, unread [unused-input]" in other.output and "missing reads" not in other.output


@pytest.mark.slow
def test_a_baseline_reports_regressions_and_ignores_unaudited_steps(project):
    write_build(project, "ninja", FAULTY + [("x", "~/a", "cat ~/a > x")])
    run_audit(project)
    baseline = project.report
    for step in baseline["steps"]:
        step["seconds"] = 0.001
    (project.root / "known.json").write_text("\ufeff" + json.dumps(baseline, indent=1).replace("\n", "\r\n"))
    write_build(project, "ninja", FAULTY + [("x", "~/a", "sleep 0.3; cat ~/a /dev/zero | head -c 100000 > x")])
    assert run_audit(project, ". x --baseline ../known.json") == set()
    assert project.report["baseline"]["fixed"] == []
    assert {each["measure"] for each in project.report["baseline"]["regressions"]} == {"seconds",
                                                                                       "output_bytes"}
    assert "regressed: x is slower" in project.output


@pytest.mark.parametrize("text, message", [
    ('{"version": 1,\n "findings": [{"kind"', "known.json:2: the baseline is damaged"),
    ("", "damaged"),
    ("[]", "it has no version"),
    ('{"version": 2, "findings": []}', "version 2"),
    ('{"version": 1, "accesses": []}', "no list of findings"),
    ('{"version": 1, "findings": [{"kind": 1}]}', "finding 1 lacks"),
    (None, "cannot read the baseline"),
])
def test_a_damaged_baseline_fails_before_the_build(project, text, message):
    write_build(project, "ninja", FAULTY)
    if text is not None:
        (project.root / "known.json").write_text(text)
    assert message in project.run_shell("truedep audit . --baseline ../known.json", status=2)
    assert not (project.build / "broad").exists()
