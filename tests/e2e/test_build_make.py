"""`truedep build` with the features of GNU make."""
import pytest


def build(project, arguments="", status=0):
    """Returns the names that recipes print as `@name`."""
    project.output = project.run_shell(f"truedep build -- make {arguments}", status)
    return [line[1:] for line in project.output.splitlines() if line.startswith("@")]


def write_makefile(project, text, **files):
    project.write({"Makefile": text, **files}, project.build)


def edit(project, **files):
    project.write(files, project.build)


@pytest.mark.parametrize("preamble", ["", "SHELL := /bin/bash\n.SHELLFLAGS := -eu -o pipefail -c\n", ".ONESHELL:\n"])
@pytest.mark.parametrize("first_command", ["make", "truedep build -- make"])
def test_a_recipe_of_several_lines_is_one_step(project, preamble, first_command):
    write_makefile(project, preamble + ".SILENT:\nout: in\n\trm -f $@\n\techo @ran; cat in a > tmp\n\ttest -s tmp\n"
                   "\tcat b >> tmp\n\tmv tmp $@\n", **{"in": "i", "a": "a", "b": "b"})
    project.run_shell(first_command)
    assert build(project) == []
    for name in "ab":
        edit(project, **{name: name.upper()})
        assert build(project) == ["ran"] and build(project) == []
    project.run_shell("touch in")
    assert build(project) == [] and project.read("out") == "iAB"
    project.run_shell("make -q")


def test_skipped_lines_run_after_all_if_a_later_line_has_changed(project):
    write_makefile(project, "out: in\n\t@echo @ran; cp in tmp\n\t@printf $(X) >> tmp; mv tmp $@\n", **{"in": "i"})
    build(project, "X=1")
    project.run_shell("touch in")
    assert build(project, "X=2") == ["ran"] and project.read("out") == "i2"
    assert build(project, "X=2") == []


@pytest.mark.parametrize("recipe", ["-cat absent\n\tcat a > $@", "cat a > $@\n\t-cat absent"])
def test_an_ignored_failure_does_not_keep_the_step_dirty(project, recipe):
    write_makefile(project, f"out:\n\t@echo @ran\n\t{recipe}\n", a="1")
    assert build(project) == ["ran"] and build(project) == []
    edit(project, a="2")
    assert build(project) == ["ran"] and project.read("out") == "2"


def test_newer_prerequisites_are_complete_only_for_an_undeclared_change(project):
    write_makefile(project, "out: x y\n\t@for f in $?; do echo @$$f; cat $$f $$f.h > $$f.part; done; cat *.part > $@\n",
                   x="x", y="y", **{"x.h": "1", "y.h": "1"})
    assert build(project) == ["x", "y"]
    edit(project, x="X")
    assert build(project) == ["x"]
    edit(project, **{"y.h": "2"})
    assert build(project) == ["x", "y"] and project.read("out") == "X1y2"
    assert build(project) == []


def test_kbuild_rules_run_only_when_stale(project):
    write_makefile(project, ".PHONY: FORCE\nall: out copy\nout: in FORCE\n"
                   "\t$(if $(filter-out FORCE,$?),@echo @out; cat in a > $@)\n"
                   "version: Makefile FORCE\n\t@echo 1 > $@.tmp\n\t@cmp -s $@ $@.tmp || cp $@.tmp $@\n"
                   "copy: version FORCE\n\t$(if $(filter-out FORCE,$?),@echo @copy; cp version $@)\n",
                   a="1", **{"in": "i"})
    assert build(project) == ["out", "copy"]
    project.run_shell("touch Makefile")
    assert build(project) == []
    edit(project, a="2")
    assert build(project) == ["out"] and project.read("out") == "i2"


@pytest.mark.parametrize("make", ["$(MAKE)", "make"])
@pytest.mark.parametrize("first_command", ["make", "truedep build -- make"])
def test_a_stale_step_is_reached_behind_an_up_to_date_sub_make(project, make, first_command):
    write_makefile(project, f"all: sub/stamp\nsub/stamp: sub/Makefile\n\t@{make} -s -C sub\n\t@touch $@\n",
                   **{"sub/Makefile": "out: Makefile\n\t@echo @ran; cat a > $@\n", "sub/a": "1"})
    project.run_shell(first_command)
    edit(project, **{"sub/a": "2"})
    assert build(project, "-j2") == ["ran"] and project.read("sub/out") == "2"
    assert build(project) == [] and "Nothing to be done" in project.output


def test_an_intermediate_file_is_deleted_and_remade_when_stale(project):
    write_makefile(project, "all: x.c\n%.b: %.a\n\t@echo @b; cat $< table > $@\n%.c: %.b\n\t@echo @c; cp $< $@\n",
                   table="1", **{"x.a": "a"})
    assert build(project, "-r") == ["b", "c"] and not (project.build / "x.b").exists()
    assert build(project, "-r") == []
    edit(project, table="2")
    assert build(project, "-r") == ["b", "c"] and project.read("x.c") == "a2"
    assert build(project, "-r") == []


def test_an_included_makefile_is_remade(project):
    write_makefile(project, "all:\n\t@echo @$(VALUE)\ninclude gen.mk\ngen.mk:\n\t@echo VALUE = `cat a` > $@\n", a="1")
    assert build(project) == ["1"]
    edit(project, a="2")
    build(project, "-n")
    assert project.read("gen.mk") == "VALUE = 1\n"
    assert build(project) == ["2"]


def test_the_makefile_sees_its_own_variables(project):
    write_makefile(project, "out:\n\t@echo @$(MAKEFILE_LIST),$(MAKEFLAGS),$(shell echo shell),$^,$(MAKE) | tee $@\n")
    expected = project.run_shell("make --warn-undefined-variables; rm out")
    assert project.run_shell("truedep build -- make --warn-undefined-variables") == expected


def test_a_list_of_prerequisites_may_exceed_the_size_of_a_variable(project):
    names = [f"{'n' * 200}{index}" for index in range(700)]
    write_makefile(project, f"out: {' '.join(names)}\n\t@echo @ran; cat a > $@\n", a="1", **dict.fromkeys(names, ""))
    assert build(project) == ["ran"] and build(project) == []
    edit(project, a="2")
    assert build(project) == ["ran"]


def test_always_make_and_phony_targets_run(project):
    write_makefile(project, ".PHONY: report\nreport: out\n\t@echo @report; cat out > /dev/null\n"
                   "out: a\n\t@echo @out; cp a $@\n", a="1")
    assert build(project) == ["out", "report"]
    project.run_shell("touch a")
    assert build(project) == ["report"]
    assert build(project, "-B") == ["out", "report"]


@pytest.mark.parametrize("exists", [False, True])
def test_a_phony_target_is_not_traced(project, exists):
    write_makefile(project, ".PHONY: serve.txt\nserve.txt:\n\t@sh -c 'echo \"@$$LD_PRELOAD\"'\n",
                   **({"serve.txt": "text"} if exists else {}))
    project.env.pop("LD_PRELOAD", None)
    assert build(project) == [""]


def test_a_makefile_that_starts_ninja_gets_a_check_of_its_own(project):
    write_makefile(project, "all:\n\t@ninja -C sub\n",
                   **{"sub/build.ninja": "rule r\n  command = cat a > out\nbuild out: r\n", "sub/a": "1"})
    build(project)
    edit(project, **{"sub/a": "2"})
    build(project)
    assert project.read("sub/out") == "2"


def test_an_action_in_a_sub_make_does_not_keep_its_parent_dirty(project):
    write_makefile(project, "stamp: Makefile\n\t@$(MAKE) -s sync\n\t@touch $@\nsync:\n\t@echo @ran; cat a\n", a="")
    assert build(project) == ["ran"] and build(project) == []


@pytest.mark.parametrize("line", ["mkdir d", "ln -s a l"])
def test_a_first_line_that_cannot_run_twice_does_not_fail_the_build(project, line):
    write_makefile(project, f"out:\n\t{line}\n\tcat a > $@\n", a="1")
    build(project)
    edit(project, a="2")
    build(project)
    assert "cannot be run again" in project.output


def test_a_recipe_that_lost_its_last_line_is_run(project):
    write_makefile(project, "out: in\n\tcat in > $@\n\techo more >> $@\n", **{"in": "i"})
    build(project)
    write_makefile(project, "out: in\n\tcat in > $@\n", **{"in": "i"})
    build(project)
    assert project.read("out") == "i"


def test_a_file_that_the_first_line_moves_is_an_input(project):
    write_makefile(project, "out: in\n\tmv incoming data\n\tsort data > $@\n", incoming="1\n", **{"in": ""})
    build(project)
    edit(project, incoming="2\n", **{"in": ""})
    build(project)
    assert project.read("out") == "2\n"


def test_a_consumer_with_another_command_is_not_skipped(project):
    write_makefile(project, "m: m.c\n\tcc -DX=$(X) m.c -o $@\nm.c: in\n\tcat in > $@\n",
                   **{"in": "int main(void) { return X; }"})
    build(project, "X=1")
    project.run_shell("touch in")
    build(project, "X=2")
    project.run_shell("./m", 2)


def test_a_program_that_the_recipe_compiles_for_itself_is_traced(project):
    write_makefile(project, "out: t.c\n\tcc t.c -o t\n\t./t > $@\n",
                   **{"t.c": '#include <stdio.h>\n#include "h.h"\nint main(void) { puts(H); }', "h.h": '#define H "1"'})
    build(project)
    edit(project, **{"h.h": '#define H "2"'})
    build(project)
    assert project.read("out") == "2\n"


@pytest.mark.parametrize("first_command", ["make", "truedep build -- make"])
def test_a_sub_make_behind_a_target_without_prerequisites(project, first_command):
    write_makefile(project, "sub/out:\n\t@$(MAKE) -s -C sub\n",
                   **{"sub/Makefile": "out: Makefile\n\t@echo @ran; cat a > $@\n", "sub/a": "1"})
    project.run_shell(first_command)
    edit(project, **{"sub/a": "2"})
    assert build(project) == ["ran"] and build(project) == []


@pytest.mark.slow
def test_automake(project):
    project.write({"configure.ac": "AC_INIT([p], [1])\nAM_INIT_AUTOMAKE([foreign])\nAC_PROG_CC\n"
                                   "AC_CONFIG_FILES([Makefile sub/Makefile])\nAC_OUTPUT\n",
                   "Makefile.am": "SUBDIRS = sub\n", "sub/m.c": '#include "n.h"\nint main(void) { return N; }\n',
                   "sub/Makefile.am": "bin_PROGRAMS = m\nBUILT_SOURCES = n.h\n"
                                      "n.h: $(srcdir)/n.m4\n\tm4 -I$(srcdir) $(srcdir)/n.m4 > $@.tmp\n\tmv $@.tmp $@\n",
                   "sub/n.m4": "include(value.m4)", "sub/value.m4": "#define N 1\n"})
    project.run_shell("autoreconf -i ../src; ../src/configure")
    build(project, "-j2")
    project.write({"sub/value.m4": "#define N 2\n"})
    build(project, "-j2")
    project.run_shell("sub/m", 2)
    assert "no state" in project.run_shell("truedep why sub/.deps/m.Po", 2)
    expected = project.run_shell("make")
    build(project)
    assert project.output == expected
