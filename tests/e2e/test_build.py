"""`truedep build` with hand-written build files that do not mention truedep."""
import json
import os
import signal

import pytest

from project import PREFIX, Project, wait_until
from rules import PLAIN_TOOLS, Rule, build_rule

both_tools = pytest.mark.parametrize("tool", ["ninja", "make"])
plain_tools = pytest.mark.parametrize("tool", PLAIN_TOOLS)
LINKS = PREFIX / "lib/truedep/bin"
COPY = "cat ../src/in > out"


def write_rules(project, tool, *rules):
    """Each rule is (output, inputs, command). The default goals are all outputs, in order."""
    if tool == "ninja":
        text = "rule r\n  command = $line\n  restat = 1\n" + "".join(
            f"build {output}: r {inputs}\n  line = {command.replace('$', '$$')}\n" for output, inputs, command in rules)
    else:
        text = f"all: {' '.join(rule[0] for rule in rules)}\n" + "".join(
            f"{output}: {inputs}\n\t@{command.replace('$', '$$')}\n" for output, inputs, command in rules)
    project.write({"build.ninja" if tool == "ninja" else "Makefile": text}, project.build)


def count_runs(project, command, status=0):
    return project.run_shell(command, status).splitlines().count("@ran")


def take_snapshot(directory):
    return {path: (path.lstat().st_mtime_ns, path.lstat().st_size) for path in directory.rglob("*") if path.is_file()}


@plain_tools
def test_changes_that_no_mtime_shows_rerun_the_step(project, tool):
    rule = build_rule(project, tool, {"inc/a": "1", "v2/inc/b": "b"}, "cat ../src/inc/* > out; echo > side")
    project.run_shell("cp -p ../src/inc/a ../old; printf 2 > ../src/inc/a; touch -r ../old ../src/inc/a")
    rule.assert_reruns("2")
    project.run_shell("tar c --mtime=2001-01-01 -C ../src/v2 inc | tar x -C ../src")
    rule.assert_reruns("2b")
    project.run_shell("rm side")
    rule.assert_reruns("2b")
    assert "because " + str(project.build / "side is missing") in project.run_shell("truedep why out")


@plain_tools
def test_an_unchanged_output_starts_no_consumer(project, tool):
    rule = build_rule(project, tool, {"in": "a\n"}, "head -1 ../src/in > out")
    project.append("in", "b\n")
    assert rule.build() == {"started", "ran"}
    rule.assert_up_to_date()


@both_tools
def test_a_touched_declared_input_reruns_neither_the_step_nor_a_compiler(project, tool):
    project.write({"in": "int main(void) {}", "cc": '#!/bin/sh\necho @ran; exec /usr/bin/cc "$@"\n'})
    (project.src / "cc").chmod(0o755)
    write_rules(project, tool, ("m.c", "../src/in", "echo @ran; cp ../src/in m.c"),
                ("m.o", "m.c", "../src/cc -c m.c"), ("m", "m.o", "../src/cc m.o -o m"))
    assert count_runs(project, f"truedep build -- {tool}") == 3
    project.run_shell("touch ../src/in")
    assert count_runs(project, f"truedep build -- {tool}") == 0
    assert count_runs(project, tool) == 0
    project.write({"in": "int main(void) { return 7; }"})
    assert count_runs(project, f"truedep build -- {tool}") == 3
    project.run_shell("./m", 7)


@both_tools
def test_the_first_use_repairs_only_what_is_stale(project, tool):
    project.write({"in": "old", "seed": ""})
    write_rules(project, tool, ("out", "", "cat ../src/in > out"), ("key", "", "cat ../src/seed; date +%N > key"),
                ("deploy.stamp", "", "echo >> ../deployments; touch deploy.stamp"))
    project.run_shell(tool)
    before = os.stat(project.build / "key"), project.read("key")
    project.write({"in": "new"})
    project.run_shell(f"truedep build -- {tool}")
    assert project.read("out") == "new" and project.read("../deployments") == "\n"
    assert (os.stat(project.build / "key").st_mtime_ns, project.read("key")) == (before[0].st_mtime_ns, before[1])
    project.write({"seed": "changed"})
    project.run_shell(f"truedep build -- {tool}")
    assert project.read("key") != before[1]


@both_tools
def test_learns_what_the_plain_tool_built_in_between(project, tool):
    project.write({"list": "a", "a": "1", "b": "2", "c": "3"})
    first = ("out", "../src/list", "echo @ran; cat ../src/$(cat ../src/list) > out")
    write_rules(project, tool, first)
    assert count_runs(project, f"truedep build -- {tool}") == 1
    project.write({"list": "b"})
    write_rules(project, tool, first, ("new", "../src/list", "echo @ran; cat ../src/c > new"))
    assert count_runs(project, tool) == 2
    assert count_runs(project, f"truedep build -- {tool}") == 0
    project.write({"b": "4", "c": "5"})
    assert count_runs(project, f"truedep build -- {tool}") == 2
    assert project.read("out") + project.read("new") == "45"


@both_tools
def test_a_file_that_the_user_edited_is_copied_before_it_is_remade(project, tool):
    project.write({"default": "a"})
    write_rules(project, tool, ("config", "", "cp ../src/default config"))
    project.run_shell(f"truedep build -- {tool}")
    project.write({"config": "edited"}, project.build)
    project.run_shell(f"truedep build -- {tool}")
    assert project.read("config") == "edited"
    project.write({"default": "b"})
    assert "/.truedep/rescued/" in project.run_shell(f"truedep build -- {tool}")
    assert project.read("config") == "b"
    assert "edited" in {path.read_text() for path in project.build.glob(".truedep/rescued/**/config")}


@both_tools
@pytest.mark.parametrize("was_traced", [False, True])
def test_an_output_whose_generator_is_not_installed_is_kept(project, tool, was_traced):
    project.write({"in": "text", "generator": "#!/bin/sh\ncat ../src/in"})
    (project.src / "generator").chmod(0o755)
    write_rules(project, tool, ("out", "../src/in", "../src/generator > out"))
    project.run_shell("truedep build -- " * was_traced + tool)
    (project.src / "generator").unlink()
    assert "inputs are unknown" in project.run_shell(f"truedep build -- {tool}")
    assert "truedep" not in project.run_shell(f"truedep build -- {tool}") and project.read("out") == "text"


@both_tools
def test_a_race_is_named_and_repaired_in_one_invocation(project, tool):
    project.write({"in": "1"})
    write_rules(project, tool, ("consumer", "", "cat produced > consumer"),
                ("produced", "../src/in", "cp ../src/in produced"))
    project.run_shell(f"{tool} produced; truedep build -- {tool}")
    project.write({"in": "2"})
    assert "consumer" not in project.run_shell(f"truedep build -- {tool} produced")
    project.run_shell(f"truedep build -- {tool}")
    project.write({"in": "3"})
    output = project.run_shell(f"truedep build -- {tool}")
    assert f"{project.build}/consumer uses {project.build}/produced" in output and project.read("consumer") == "3"


@both_tools
@pytest.mark.parametrize("is_built", [False, True])
def test_a_dry_run_shows_stale_steps_and_changes_nothing(project, tool, is_built):
    project.write({"in": "1"})
    write_rules(project, tool, ("out", "../src/gen.sh", "sh ../src/gen.sh"))
    project.write({"gen.sh": COPY})
    if is_built:
        project.run_shell(f"truedep build -- {tool}")
    project.write({"in": "2"})
    before = take_snapshot(project.build)
    assert "gen.sh" in project.run_shell(f"truedep build -- {tool} -n")
    query, status = ("make -q out", 1) if tool == "make" else ("ninja -t targets", 0)
    project.run_shell(f"truedep build -- {query}", status)
    assert take_snapshot(project.build) == before


@both_tools
def test_commands_get_the_plain_environment_and_the_output_is_the_tools(project, tool):
    project.write({"cc": "#!/bin/sh\nenv | sort > $1\n"})
    (project.src / "cc").chmod(0o755)
    write_rules(project, tool, ("out", "", "../src/cc out -c"), ("bad", "out", "echo message; exit 3"))
    project.env.update(ASAN_OPTIONS="verbosity=0", MAKEFILES="none.mk")
    expected = project.run_shell(tool, None), project.read("out")
    status = project.status
    assert status
    project.run_shell("rm out")
    assert (project.run_shell(f"truedep build -- {tool}", status), project.read("out")) == expected


@both_tools
@pytest.mark.parametrize("to_group", [False, True])
def test_a_signal_ends_the_tool_as_usual_and_the_step_reruns(project, tool, to_group):
    project.write({"in": "1"})
    write_rules(project, tool, ("out", "", f"{COPY}; test ! -e ../block || {{ touch ../waiting; exec sleep 1000; }}"))
    statuses = []
    for prefix in ("", "truedep build --"):
        project.run_shell("rm -f out ../waiting; touch ../block")
        process = project.start(f"exec {prefix} {tool}")
        wait_until((project.root / "waiting").exists)
        (os.killpg if to_group else os.kill)(process.pid, signal.SIGTERM)
        statuses.append(process.wait())
    assert statuses[0] == statuses[1]
    project.run_shell(f"rm ../block; truedep build -- {tool}; truedep why out")


@both_tools
def test_a_wrapped_step_is_traced_once(project, tool):
    project.write({"in": "1"})
    rule = Rule(project, tool, COPY)
    rule.command = f"truedep build -- {tool}"
    rule.assert_reruns("1")
    project.run_shell("touch ../src/in")
    rule.assert_skips()
    project.run_shell("printf 2 > ../src/in; touch -d 2001-01-01 ../src/in")
    rule.assert_reruns("2")


@plain_tools
def test_the_links_run_the_tool_through_truedep(project, tool):
    project.write({"in": "1"})
    rule = Rule(project, tool, COPY)
    version = project.run_shell(f"{rule.tool} --version")
    project.env["PATH"] = f"{LINKS}:{project.env['PATH']}"
    rule.command = rule.tool
    assert project.run_shell(f"{rule.tool} --version") == version
    rule.assert_reruns("1")
    project.write({"in": "2"})
    rule.assert_reruns("2")
    assert "truedep" not in project.run_shell(f"{rule.tool} -C ..", 1 if rule.tool == "ninja" else 2)


@plain_tools
def test_damaged_state_costs_one_warning(project, tool):
    rule = build_rule(project, tool, {"in": "1"}, COPY)
    project.run_shell("for file in .truedep/*; do test -d $file || echo damaged > $file; done")
    project.write({"in": "2"})
    assert "ran" in rule.build() and project.read("down") == "2"
    assert rule.output.count("was damaged") == 1
    rule.assert_up_to_date()
    assert "truedep" not in rule.output


@plain_tools
def test_unwritable_state_costs_one_warning(project, tool):
    project.write({"in": "1"})
    rule = Rule(project, tool, COPY)
    project.write({".truedep": ""}, project.build)
    rule.build()
    assert project.read("down") == "1" and rule.output.count("cannot write") == 1


@plain_tools
def test_a_copied_build_directory_learns_its_own_inputs(project, tool):
    rule = build_rule(project, tool, {"in": "1"}, COPY)
    project.run_shell("mkdir ../copy; cp -a ../src ../build ../copy")
    project.src, project.build = project.root / "copy/src", project.root / "copy/build"
    assert rule.build() == set()
    project.write({"in": "2"})
    rule.assert_reruns("2")


@pytest.mark.parametrize("arguments, status, message", [
    ("cargo build", 125, "'cargo' is no known build tool"), ("cmake .", 125, "no known build tool"),
    ("ninja", 125, "has no build.ninja"), ("make -j2", 125, "has no Makefile"),
    ("ninja -C nowhere", 125, "cannot build in nowhere"), ("./make", 127, "No such file"), ("", 125, "command")])
def test_bad_arguments_get_a_clear_error(project, arguments, status, message):
    project.write({"Makefile": ""} if arguments == "./make" else {}, project.build)
    assert message in project.run_shell(f"truedep build -- {arguments}", status)
    assert arguments == "./make" or not (project.build / ".truedep").exists()


@both_tools
def test_all_traces_compile_steps_too(project, tool):
    project.write({"m.c": '#include "h.h"\nint main(void) { return H; }', "h.h": "#define H 1"})
    write_rules(project, tool, ("m", "../src/m.c", "cc ../src/m.c -o m"))
    project.run_shell(f"truedep build -- {tool}")
    project.write({"h.h": "#define H 2"})
    project.run_shell(f"truedep build -- {tool}; ./m", 1)
    project.run_shell(f"truedep build --all -- {tool}; ./m", 2)


@both_tools
def test_the_audit_reruns_only_steps_without_a_valid_trace(project, tool):
    def audit():
        project.run_shell("truedep audit . --json ../report.json", 1)
        findings = json.loads(project.read("../report.json"))["findings"]
        return sorted((finding["kind"], finding["path"]) for finding in findings)

    project.write({"a": "a", "b": "b", "unused": ""})
    write_rules(project, tool, ("x", "../src/unused", "echo x >> /dev/null; cat ../src/a > x; echo > side"),
                ("y", "", "cat ../src/b > y"))
    project.run_shell(tool)
    expected = audit()
    project.run_shell(f"truedep build -- {tool}")
    project.write({"b": "new"})
    project.env["TRUEDEP_LOG"] = str(project.root / "log")
    assert audit() == expected and len(expected) > 2
    assert "x has role generator; not rerun" in project.read("../log")
    assert "y has role generator; rerun" in project.read("../log")


def test_a_skip_restores_ninjas_depfile_and_notices_a_new_response_file(project):
    def write_manifest(response):
        project.write({"build.ninja": "builddir = logs\nrule r\n  command = echo @ran; cat out.rsp ../src/in > out; "
                       "echo out: ../src/in > out.d\n  description = r\n  depfile = out.d\n  deps = gcc\n  restat = 1\n"
                       f"  rspfile = out.rsp\n  rspfile_content = {response}\nbuild out: r\n"}, project.build)

    project.write({"in": "1"})
    write_manifest("a")
    assert count_runs(project, "truedep build -- ninja") == 1
    project.run_shell("touch ../src/in")
    assert count_runs(project, "truedep build -- ninja") == 0
    assert "../src/in" in project.run_shell("ninja -t deps")
    project.run_shell("touch ../src/in")
    write_manifest("b")
    assert count_runs(project, "truedep build -- ninja") == 1 and project.read("out") == "b1"
    project.run_shell("printf 2 > ../src/in; touch -d 2001-01-01 ../src/in; truedep build -- ninja")
    assert project.read("out") == "b2" and "no work to do" in project.run_shell("truedep build -- ninja")


@both_tools
def test_a_rerun_keeps_a_copy_of_the_users_work_that_it_deletes(project, tool):
    project.write({"upstream/a": "1", "upstream/b": "1"})
    write_rules(project, tool, ("stamp", "", "rm -rf ../vendor; cp -r ../src/upstream ../vendor; touch stamp"))
    project.run_shell(f"truedep build -- {tool}")
    project.write({"upstream/a": "2"})
    assert "rescued" not in project.run_shell(f"truedep build -- {tool}")
    project.write({"vendor/a": "edited", "vendor/notes": "notes", "src/upstream/b": "2"}, project.root)
    project.run_shell(f"truedep build -- {tool}")
    rescued = {path.name: path.read_text() for path in project.build.glob(".truedep/rescued/*/**/vendor/*")}
    assert rescued == {"a": "edited", "notes": "notes"} and project.read("../vendor/b") == "2"


@both_tools
def test_learning_leaves_nothing_outside_the_project(project, tool):
    project.write({"in": "1"})
    outside = project.root.parent / f"{project.root.name}-stage"
    write_rules(project, tool, ("stamp", "../src/in", f"rm -rf {outside}; mkdir {outside}; touch stamp"))
    project.run_shell(f"{tool}; echo mine > {outside}/notes")
    assert "truedep" not in project.run_shell(f"truedep build -- {tool}")
    assert (outside / "notes").read_text() == "mine\n"


@both_tools
def test_a_command_that_cannot_run_twice_is_left_to_the_tool(project, tool):
    project.write({"seed": "1"})
    write_rules(project, tool, ("stamp", "", "mkdir tree && cp ../src/seed tree && touch stamp"))
    project.run_shell(f"truedep build -- {tool}")
    project.write({"seed": "2"})
    assert "cannot be run again" in project.run_shell(f"truedep build -- {tool}")
    assert "mkdir" not in project.run_shell(f"truedep build -- {tool}; {tool}")


@both_tools
def test_a_failure_that_an_edit_causes_fails_every_build(project, tool):
    project.write({"in": "ok"})
    write_rules(project, tool, ("out", "", f"grep -q ok ../src/in && {COPY}"))
    project.run_shell(f"truedep build -- {tool}")
    project.write({"in": "bad"})
    for _ in range(2):
        project.run_shell(f"! truedep build -- {tool}")


@both_tools
def test_an_edit_to_a_patched_file_does_not_patch_it_again(project, tool):
    project.write({"file": "a\n", "fix.patch": "--- file\n+++ file\n@@ -1 +1 @@\n-a\n+b\n"})
    write_rules(project, tool, ("stamp", "", "echo @ran; patch -N ../src/file ../src/fix.patch && touch stamp"))
    project.run_shell(f"truedep build -- {tool}")
    project.append("file", "c\n")
    assert count_runs(project, f"truedep build -- {tool}") == 0


@both_tools
@pytest.mark.parametrize("change", ["rm ../src/d/b", "mv ../src/older ../src/d/a", "rm ../src/override"])
def test_the_first_use_finds_deleted_and_replaced_inputs(project, tool, change):
    project.write({"d/a": "a", "d/b": "b", "older": "o", "override": "!"})
    command = "(cat ../src/d/*; test ! -e ../src/override || cat ../src/override) >"
    write_rules(project, tool, ("out", "", f"{command} out"))
    project.run_shell(tool)
    project.run_shell(change)
    project.run_shell(f"{command} expected; truedep build -- {tool}; cmp out expected")


@both_tools
def test_a_generated_file_with_the_name_of_an_action_is_tracked(project, tool):
    project.write({"in": "1"})
    write_rules(project, tool, ("test-data", "", "cat ../src/in > test-data"))
    project.run_shell(f"truedep build -- {tool}")
    project.write({"in": "2"})
    project.run_shell(f"truedep build -- {tool}")
    assert project.read("test-data") == "2"


@pytest.mark.parametrize("manifest", ["  generator = 1\nbuild b: r\n", "build a: r\nbuild b: r\n"],
                         ids=["generator", "shared-command"])
def test_unusual_ninja_rules_are_invalidated(project, manifest):
    project.write({"in": "1"})
    project.write({"build.ninja": f"rule r\n  command = cat ../src/in | tee a > b\n{manifest}"}, project.build)
    project.run_shell(r"truedep build -- ninja -j1; printf '1\t2' >> .ninja_log")
    project.write({"in": "2"})
    project.run_shell("truedep build -- ninja b")
    assert project.read("b") == "2"


def test_a_manifest_on_a_pipe_is_left_to_ninja(project):
    project.run_shell(r"printf 'rule r\n  command = touch out\nbuild out: r\n' | truedep build -- ninja -f /dev/stdin")
    assert (project.build / "out").exists()


@both_tools
@pytest.mark.parametrize("command, text", [(f"test -e ../mounted && {COPY}", "2"), (f". ../src/in; {COPY}", "no_such")],
                         ids=["transient", "typo"])
def test_any_other_failure_fails_the_build_and_is_retried(project, tool, command, text):
    project.write({"in": ":", "gen.sh": f"set -e; mkdir -p tree; {command}"})
    write_rules(project, tool, ("out", "../src/gen.sh", "sh ../src/gen.sh"))
    project.write({"truedep.yaml": "ignore: [mounted]\n", "mounted": ""}, project.root)
    project.run_shell(f"truedep build -- {tool}; rm ../mounted")
    project.write({"in": text})
    project.run_shell(f"! truedep build -- {tool}")
    project.write({"in": "true"})
    assert "truedep" not in project.run_shell(f"touch ../mounted; truedep build -- {tool}")
    assert project.read("out") == "true"


@both_tools
def test_a_project_in_a_hidden_directory_of_home_keeps_its_edits(tmp_path, tool):
    project = Project(tmp_path / ".local/project")
    project.env["HOME"] = str(tmp_path)
    project.write({"in": "1"})
    write_rules(project, tool, ("out", "", COPY))
    project.run_shell(f"truedep build -- {tool}")
    project.write({"build/out": "edited", "src/in": "2"}, project.root)
    project.append("in")
    assert "/.truedep/rescued/" in project.run_shell(f"truedep build -- {tool}")


@both_tools
def test_removing_another_output_is_no_use_of_it(project, tool):
    write_rules(project, tool, ("stamp", "", "echo @ran; rm -f out; touch stamp"), ("out", "stamp", "echo > out"))
    assert count_runs(project, f"truedep build -- {tool}") == 1
