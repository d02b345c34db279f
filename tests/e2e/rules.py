"""A traced generator under a real build tool."""
import re

from project import PREFIX

TOOLS = ("ninja", "make")
CHECKED_TOOLS = ("checked-ninja", "make", "cmake-ninja", "cmake-make")
# Build files that do not mention truedep, run by `truedep build`.
PLAIN_TOOLS = ("plain-ninja", "plain-make")
NINJA_CHECK = """rule check
  command = truedep check .
  description = check
  restat = 1
  generator = 1
build always: phony
build build.ninja: check | always
default down
"""
CMAKE_LISTS = """cmake_minimum_required(VERSION 3.21)
project(p NONE)
find_package(Truedep REQUIRED)
truedep_add_custom_command(OUTPUT out COMMAND %s COMMENT @started VERBATIM)
truedep_add_custom_command(OUTPUT down COMMAND cp out down DEPENDS out COMMENT @down)
add_custom_target(everything ALL DEPENDS down)
"""


class Rule:
    """src/gen.sh makes `out`, and a dependent step copies that to `down`.

    build() returns a set of events: "started" if the rule was started, "ran" if the generator itself ran,
    and "down" if the dependent step ran.
    """

    def __init__(self, project, tool, script, options="", restat=True, prefix=PREFIX):
        self.project, self.tool = project, tool.split("-")[-1]
        self.command = "truedep build -- " * (tool in PLAIN_TOOLS) + self.tool
        project.write({"gen.sh": f"echo @ran >&2\n{script}\n"})
        generator = "sh gen.sh" if project.src == project.build else "sh ../src/gen.sh"
        if tool.startswith("cmake"):
            project.write({"CMakeLists.txt": CMAKE_LISTS % generator})
            project.run_shell(f"cmake -G '{'Ninja' if self.tool == 'ninja' else 'Unix Makefiles'}' "
                              f"-DCMAKE_PREFIX_PATH={prefix} {project.src}")
            return
        if tool == "plain-ninja":
            text = (f"rule gen\n  command = {generator}\n  description = @started\n{'  restat = 1' * restat}\n"
                    "rule copy\n  command = cp $in $out\n  description = @down\n"
                    "build out: gen\nbuild down: copy out\n")
        elif tool == "plain-make":
            text = f"down: out\n\t@echo @down; cp out $@\nout:\n\t@echo @started\n\t@{generator}\n"
        elif self.tool == "ninja":
            text = (f"rule gen\n  command = truedep run -o out {options} {'--restat' * restat} -- {generator}\n"
                    f"  description = @started\n  depfile = out.d\n  deps = gcc\n{'  restat = 1' * restat}\n"
                    "rule copy\n  command = cp $in $out\n  description = @down\n"
                    "build out: gen\nbuild down: copy out\n" + NINJA_CHECK * (tool == "checked-ninja"))
        else:
            text = ("down: out\n\t@echo @down; cp out $@\n"
                    f"out: out.d\n\t@echo @started; truedep run --format make -o out {options} -- {generator}\n"
                    "out.d: ;\n-include out.d\n")
        project.write({"build.ninja" if self.tool == "ninja" else "Makefile": text}, project.build)

    def build(self, status=0, arguments=""):
        self.output = self.project.run_shell(f"{self.command} {arguments}", status)
        return set(re.findall(r"@(started|ran|down)", self.output))

    def assert_reruns(self, output=None):
        assert "ran" in self.build()
        assert output in (None, self.project.read("down"))
        self.assert_up_to_date()

    def assert_skips(self):
        assert "ran" not in self.build()
        self.assert_up_to_date()

    def assert_up_to_date(self):
        assert self.build() == set(), self.output


def build_rule(project, tool, files, script, **options):
    project.write(files)
    rule = Rule(project, tool, script, **options)
    rule.assert_reruns()
    return rule
