"""A temporary CMake project. Its commands print `@name` when they run, and run_build() returns those names."""
import re
from shlex import quote

import pytest

from project import PREFIX, Project

NINJA, MULTI, MAKE = "Ninja", "Ninja Multi-Config", "Unix Makefiles"
WRAP_ALL_FLAG = f"-DCMAKE_PROJECT_TOP_LEVEL_INCLUDES={quote(str(PREFIX))}/lib/cmake/Truedep/TruedepAuto.cmake"
DROP_DEPENDS_FLAG = "-DTRUEDEP_DROP_SOURCE_DEPENDS=ON"

every_generator = pytest.mark.parametrize("generator", [NINJA, MULTI, MAKE])
ninja_and_make = pytest.mark.parametrize("generator", [NINJA, MAKE])


class CMakeProject(Project):
    def __init__(self, root, generator):
        super().__init__(root)
        self.generator = generator

    def get_version(self):
        return tuple(map(int, re.search(r"(\d+)\.(\d+)", self.run_shell("cmake --version")).groups()))

    def configure(self, options="", source="../src", status=0):
        output = self.run_shell(f"cmake -G '{self.generator}' -DCMAKE_PREFIX_PATH={quote(str(PREFIX))} "
                                f"{options} {quote(str(source))}", status)
        assert status or "Warning" not in output, output
        return output

    def write_lists(self, text, languages="NONE", version="3.21"):
        """Writes the top CMakeLists.txt, in which S and B are the source and build directories."""
        self.write({"CMakeLists.txt": f"cmake_minimum_required(VERSION {version})\nproject(p {languages})\n"
                                      "set(S ${CMAKE_SOURCE_DIR})\nset(B ${CMAKE_BINARY_DIR})\n" + text})

    def configure_wrapped(self, text, files=None, options="", **settings):
        """Configures a project in which ADD is replaced by truedep_add_custom_command."""
        self.write(files or {})
        self.write_lists("find_package(Truedep REQUIRED)\n" + text.replace("ADD(", "truedep_add_custom_command("),
                         **settings)
        self.configure(options)

    def run_build(self, options="", status=0):
        self.output = self.run_shell(f"cmake --build . -j4 {options}", status)
        return sorted(re.findall(r"^@(\w+)$", self.output, re.MULTILINE))

    def assert_up_to_date(self, options=""):
        assert self.run_build(options) == [], self.output
        assert not re.search("Generating|Building|Circular", self.output), self.output
