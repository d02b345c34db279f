"""Audits of makefiles that use each feature of GNU make."""
import pytest

from audit_project import (SOURCES, configure_cmake, get_step, run_audit, snapshot_tree, summarize_findings,
                           write_makefile)
from project import wait_until
from project import Project

HEAD = "S = ../src\n"


@pytest.fixture(autouse=True)
def write_sources(project):
    project.write(SOURCES)


def test_recipes_keep_their_shell_and_variables(project):
    write_makefile(project, HEAD + """SHELL := /bin/bash
export FIRST = $S/a
all: x y
\t@echo done
x: export SECOND = $S/$(shell echo b)
x: $S/a
\t-false
\tcd /
\tcat <(cat $$FIRST) \\
\t  $$SECOND > $@
y: SHELL := /bin/sh
y: $S/c
\tcat $< > $@
""")
    project.run_shell("make")
    before = snapshot_tree(project.build)
    assert run_audit(project) == {("missing-input", "x", "b")}
    assert "Makefile:7: error: x reads b" in project.output
    assert snapshot_tree(project.build) == before


def test_oneshell_recipes_are_traced(project):
    write_makefile(project, ".ONESHELL:\nx: ../src/a\n\t@cd ../src\n\tcat a b > ../build/x\n")
    assert run_audit(project) == {("missing-input", "x", "b")}


def test_shellflags_apply_to_recipes(project):
    write_makefile(project, "SHELL := bash\n.SHELLFLAGS := -O extglob -ec\nx: ../src/a ; cat ../src/@(a|b) > $@\n")
    assert run_audit(project) == {("missing-input", "x", "b")}


def test_overridden_shellflags_are_rejected(project):
    write_makefile(project, "override .SHELLFLAGS := -ec\nx: ../src/a ; cat $< ../src/b > $@\n")
    project.run_shell("make")
    before = snapshot_tree(project.build)
    assert "drop the `override`" in project.run_shell("truedep audit .", status=2)
    assert snapshot_tree(project.build) == before


def test_a_non_posix_shell_is_rejected(project):
    write_makefile(project, "SHELL := python3\nx: ; open('x', 'w')\n")
    assert "a SHELL that is like sh" in project.run_shell("truedep audit .", status=2)


def test_a_make_in_a_shell_function_runs_as_usual(project):
    write_makefile(project, "all: ; $(MAKE) -f inner.mk\n")
    write_makefile(project, "N := $(shell make -s --no-print-directory -f name.mk)\n"
                   "x: ; cat ../src/$N > $@\n", "inner.mk")
    write_makefile(project, "print: once ; @echo b\nonce: ; @touch $@\n", "name.mk")
    project.run_shell("make")
    before = snapshot_tree(project.build)
    assert run_audit(project) == {("missing-input", "x", "b")}
    assert snapshot_tree(project.build) == before


def test_command_line_variables_are_passed_to_make(project):
    write_makefile(project, "x: ../src/a\n\tcat $< $(MORE) > $@\n")
    assert run_audit(project, ". MORE=../src/c") == {("missing-input", "x", "c")}


def test_pattern_rules_vpath_and_intermediate_files_are_audited(project):
    project.write({"p.in": "p\n"})
    write_makefile(project, """VPATH = ../src
all: p.end p.one p.two g1 g2 twice
%.mid: %.in ; cat $< ../src/b > $@
%.end: %.mid ; cat $< > $@
%.one %.two: %.in ; tee $*.one < $< > $*.two
g1 g2 &: a ; tee g1 < $< > g2
twice:: a ; cat $< >> $@
twice:: b ; cat $< >> $@
""")
    project.run_shell("make")
    before = snapshot_tree(project.build)
    assert run_audit(project) == {("missing-input", "p.mid", "b")}
    assert get_step(project, "p.end")["used"] == {"p.mid"}
    assert snapshot_tree(project.build) == before


@pytest.mark.parametrize("goals, expected", [("x", set()), ("x y", {("output-conflict", "x", "y")})])
def test_a_rule_with_two_targets_runs_twice(project, goals, expected):
    write_makefile(project, f"all: {goals}\nx y: ../src/a\n\t@echo making $@\n\ttee x < $< > y\n")
    assert run_audit(project) == expected


@pytest.mark.parametrize("recipe", ["", "@test -f $@ || { rm -f done; $(MAKE) done; }"])
@pytest.mark.parametrize("write", ["cp $< g.h", "cmp -s $< g.h || cp $< g.h"])
def test_outputs_tracked_by_a_stamp_give_no_findings(project, recipe, write):
    write_makefile(project, f"x: g.h ; cat $< > $@\ng.h: done ; {recipe}\ndone: ../src/a\n\t{write}\n\ttouch $@\n")
    assert run_audit(project) == set()


def test_always_run_steps_are_exempt(project):
    write_makefile(project, HEAD + """.PHONY: all alias
all: version x
version: FORCE ; cat $S/* > $@
FORCE:
alias: $S/a
x: alias ; cat $S/a > $@
""")
    assert run_audit(project) == set()
    assert summarize_findings(project.report["notes"]) == {("never-settles", "x", "alias")}


def test_an_input_whose_rule_is_unreachable_is_unordered(project):
    write_makefile(project, "x: ; cat made > $@\nmade: ../src/a ; cp $< $@\n")
    project.run_shell("make made x")
    assert run_audit(project) == {("unordered-input", "x", "made")}


@pytest.mark.parametrize("order, expected", [
    ("", {("unordered-input", "x", "made")}),
    ("app: lib", set()),
    (".NOTPARALLEL:", set()),
])
def test_sub_makes_race_unless_ordered(project, order, expected):
    write_makefile(project, f".PHONY: all lib app\nall: lib app\nlib app:\n\t$(MAKE) -C $@\n{order}\n")
    write_makefile(project, "made: ../../src/a ; cp $< $@\n", "lib/Makefile")
    write_makefile(project, "x: ../lib/made ; cp $< $@\n", "app/Makefile")
    assert run_audit(project) == expected


@pytest.mark.parametrize("recipe", [
    "for d in lib app; do (cd $$d && $(MAKE)) || exit 1; done",
    "cd lib && make > log 2>&1 && cp made ../copy && env A=1 make -f Makefile -C ../app",
    "case x in y|z) rm -r lib;; *) make -C lib;; esac\n\t+make -C app",
])
def test_sequential_sub_makes_are_ordered(project, recipe):
    write_makefile(project, f".PHONY: all\nall:\n\t{recipe}\n")
    write_makefile(project, "made: ../../src/a ; cp $< $@\n", "lib/Makefile")
    write_makefile(project, "x: ../lib/made ; cat $< ../../src/b > $@\n", "app/Makefile")
    assert run_audit(project) == {("missing-input", "x", "b")}
    assert project.report["findings"][0]["output"] == "app/x"


@pytest.mark.parametrize("force, expected", [("", {("missing-input", "made", "a")}), ("FORCE", set())])
def test_a_sub_make_that_is_not_forced_has_missing_inputs(project, force, expected):
    write_makefile(project, f"x: lib/made ; cp $< $@\nlib/made: {force}\n\t$(MAKE) -C lib\nFORCE:\n")
    write_makefile(project, "made: ../../src/a ; cp $< $@\n", "lib/Makefile")
    assert run_audit(project) == expected


@pytest.mark.parametrize("rest, expected", [
    ("-include m.d\nm.o: | g.h", set()),
    ("-include m.d\nm.o: g.h", set()),
    ("-include m.d", {("unordered-input", "m.o", "g.h")}),
    ("m.o: g.h", {("missing-input", "m.o", "h.h")}),
])
def test_included_depfiles_declare_inputs(project, rest, expected):
    project.write({"m.c": '#include "g.h"\n#include "h.h"\n', "h.h": "\n", "g.in": "//\n"})
    write_makefile(project, f"all: g.h m.o\nm.o: ../src/m.c ; $(CC) -I. -MMD -MP -c $<\n"
                   f"g.h: ../src/g.in ; cp $< $@\n{rest}\n")
    assert run_audit(project) == expected


def test_generated_makefiles_and_file_function_outputs_are_unchanged(project):
    write_makefile(project, "all: x y\nx: ../src/a ; cat $< $(MORE) > $@\ny: ; $(file >$@,text)\n"
                   "more.mk: ../src/c ; echo MORE = ../src/$$(cat $<) > $@\ninclude more.mk\n")
    project.run_shell("make")
    before = snapshot_tree(project.build)
    assert run_audit(project) == {("missing-input", "x", "c")}
    assert snapshot_tree(project.build) == before


@pytest.mark.parametrize("function, text", [("$(file >$@,head)", "head\na\n"), ("$(shell rm -f $@)", "a\n")])
def test_a_function_in_a_recipe_corrupts_no_output(project, function, text):
    write_makefile(project, f"x: ../src/a\n\t{function}\n\tcat $< >> $@\n")
    assert run_audit(project) == set()
    assert project.read("x") == text
    before = snapshot_tree(project.build)
    assert run_audit(project) == set()
    assert snapshot_tree(project.build) == before


def test_a_large_output_is_restored_after_the_make_query(project):
    write_makefile(project, "x: ../src/a\n\t$(file >$@,head)\n\ttruncate -s 9M $@\n")
    project.run_shell("make")
    run_audit(project)
    project.run_shell("make")
    assert (project.build / "x").stat().st_size == 9 << 20


def test_an_edit_during_the_make_query_is_preserved(project):
    write_makefile(project, "config: ; $(file >$@,head)$(shell touch ../started; "
                   "while test -e ../hold; do sleep 0.01; done)"
                   "cat ../src/a >> $@\n")
    project.run_shell("make && rm ../started && touch ../hold")
    child = project.start("exec truedep audit . >/dev/null")
    wait_until((project.root / "started").exists)
    project.run_shell("echo mine > config; rm ../hold")
    assert child.wait() in (0, 1)
    assert project.read("config") == "mine\n"


def test_a_response_file_that_make_writes_is_no_input(project):
    write_makefile(project, "x: ../src/a\n\t$(file >$@.in,$^)\n\txargs cat < $@.in > $@\n")
    assert run_audit(project) == set()


def test_files_read_by_make_functions_are_not_unused(project):
    write_makefile(project, "A := $(shell cat ../src/a)\nB := $(file <../src/b)\n" + HEAD +
                   "x: $S/c $S/a $S/b $S/unread ; echo $A $B $(shell cat $<) > $@\n")
    assert run_audit(project) == {("unused-input", "x", "unread")}


def test_a_file_of_flags_is_not_unused(project):
    write_makefile(project, "x: ../src/a flags ; cat $F $< > $@\n"
                   "flags: FORCE ; echo $F | cmp -s - $@ || echo $F > $@\nFORCE:\n")
    assert run_audit(project) == set()


def test_wrapped_rules_give_no_findings(project):
    write_makefile(project, "all: x y\nx: ; truedep run --format make --stdout $@ -- cat ../src/a\n"
                   "y: ; truedep run --format make --always-check --stdout $@ -- cat ../src/b\n"
                   "z: ; truedep run --format make --stdout $@ -- cat x\n-include x.d y.d z.d\n")
    assert run_audit(project) == set()
    project.run_shell("make z")
    assert run_audit(project, ". x z") == {("unordered-input", "z", "x")}


def test_paths_with_spaces_work_in_a_non_english_locale(tmp_path):
    project = Project(tmp_path / "a directory")
    project.write({"one file": "1", "one": "1", "other file": "2"})
    project.env.update(LANG="C.UTF-8", LANGUAGE="de")
    write_makefile(project, 'my\\ out: ../src/one\\ file ../src/other\\ file\n\tcat "$<" > "$@"\n')
    project.run_shell("truedep audit . > ../output", status=1)
    assert "my out depends on other file but never uses it" in (project.root / "output").read_text()


@pytest.mark.slow
@pytest.mark.parametrize("order, expected", [("", {("output-conflict", "x", "x")}),
                                             ("add_dependencies(two one)", set())])
def test_a_custom_command_in_two_targets_conflicts_unless_ordered(project, order, expected):
    configure_cmake(project, "cmake-make", "add_custom_command(OUTPUT x COMMAND cp ${CMAKE_SOURCE_DIR}/a x DEPENDS a)\n"
                    f"add_custom_target(one ALL DEPENDS x)\nadd_custom_target(two ALL DEPENDS x)\n{order}")
    assert run_audit(project) == expected


def test_audits_a_subdirectory_of_a_cmake_makefile_build(project):
    rule = ("add_custom_command(OUTPUT {0} DEPENDS ${{S}}/a COMMAND cat ${{S}}/a ${{S}}/b > {0})\n"
            "add_custom_target(make_{0} ALL DEPENDS {0})\n")
    project.write({"sub/CMakeLists.txt": rule.format("x")})
    configure_cmake(project, "cmake-make", "set(S ${CMAKE_SOURCE_DIR})\nadd_subdirectory(sub)\n" + rule.format("y"))
    assert run_audit(project, "sub") == {("missing-input", "x", "b")}
    assert "sub/CMakeLists.txt:1: error" in project.output
    assert not (project.build / "y").exists()


@pytest.mark.slow
def test_audits_an_automake_build_without_changing_it(project):
    project.write({
        "configure.ac": "AC_INIT([p],[1])\nAM_INIT_AUTOMAKE([foreign])\nAC_PROG_CC\n"
                        "AC_CONFIG_HEADERS([config.h])\n"
                        "AC_CONFIG_FILES([Makefile sub/Makefile])\nAC_OUTPUT\n",
        "Makefile.am": "SUBDIRS = sub\n",
        "sub/Makefile.am": "bin_PROGRAMS = m\nm_SOURCES = m.c\nBUILT_SOURCES = g.h\n"
                           "g.h: g.in\n\tcat $< $(srcdir)/more.in > $@\n",
        "sub/m.c": '#include "config.h"\n#include "g.h"\nint main(){}\n', "sub/g.in": "\n",
        "sub/more.in": "\n",
    })
    project.run_shell("autoreconf -i ../src && ../src/configure && make")
    before = snapshot_tree(project.src, project.build)
    assert run_audit(project) == {("missing-input", "g.h", "more.in")}
    assert get_step(project, "m.o")["used"] >= {"m.c", "g.h"}
    assert snapshot_tree(project.src, project.build) == before
