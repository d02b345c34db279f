"""Real generators: the depfile has exactly their inputs, and strace and inotify detect no others."""
import os
import re
from pathlib import Path

import pytest

from rules import Rule

GO = """package main
import ("os"; "path/filepath"%s)
func main() {
    names, _ := filepath.Glob("../src/inc/*.txt")
    text, _ := os.ReadFile(names[0])
    os.WriteFile("out", text, 0644)
}
"""
XSL = '<x:stylesheet version="1.0" xmlns:x="http://www.w3.org/1999/XSL/Transform">%s</x:stylesheet>\n'
# name: (inputs, command[, set-up])
GENERATORS = {
    "tblgen": ({"m.td": 'include "i.td"\ndef M : I;\n', "inc/i.td": "class I;\n"},
               "llvm-tblgen-14 -I../src/inc ../src/m.td --write-if-changed -o out"),
    "protoc": ({"m.proto": 'syntax="proto3"; import "i.proto"; message M { I i = 1; }\n',
                "inc/i.proto": 'syntax="proto3"; message I {}\n'},
               "protoc -I../src -I../src/inc --include_imports -o out m.proto"),
    "flatc": ({"m.fbs": 'include "i.fbs";\ntable M { i: I; }\n', "inc/i.fbs": "table I {}\n"},
              "flatc --cpp --gen-all -I ../src/inc ../src/m.fbs && mv m_generated.h out"),
    "bison": ({"m.y": "%%\ns: 'a';\n"}, "bison -o out ../src/m.y"),
    "m4": ({"m.m4": "include(i.m4)\n", "inc/i.m4": "x\n"}, "m4 -I../src/inc ../src/m.m4 > out"),
    "xsltproc": ({"d.xml": "<d/>\n", "m.xsl": XSL % '<x:include href="inc/i.xsl"/>',
                  "inc/i.xsl": XSL % '<x:template match="/"><o/></x:template>'},
                 "xsltproc --nonet -o out ../src/m.xsl ../src/d.xml"),
    "python": ({"g.py": "import helper, jinja2\n"
                        "loader = jinja2.FileSystemLoader('../src/inc')\n"
                        "print(jinja2.Environment(loader=loader).get_template('m.j2').render(v=helper.V))\n",
                "helper.py": "V = 1\n", "inc/m.j2": "{% include 'i.j2' %}", "inc/i.j2": "{{ v }}"},
               "/usr/bin/python3 ../src/g.py > out", "/usr/bin/python3 ../src/g.py"),
    "perl": ({"g.pl": "use lib '../src/inc'; use M; print M::v();\n", "inc/M.pm": "package M; sub v { 1 } 1;\n"},
             "perl ../src/g.pl > out"),
    "node": ({"g.js": "require('./h.js'); const fs = require('fs');\n"
                      "fs.readFile('../src/d', (e, b) => fs.writeFileSync('out', b));\n", "h.js": "\n", "d": "d\n"},
             "UV_USE_IO_URING=1 node ../src/g.js"),
    "cmake": ({"g.cmake": "configure_file(../src/t.in out)\n", "t.in": "t\n"}, "cmake -P ../src/g.cmake"),
    "compiler": ({"m.c": '#include "i.h"\n', "inc/i.h": "int i;\n"}, "cc -S -I../src/inc ../src/m.c -o out"),
    "tar": ({"inc/a": "a"}, "tar -C ../src -cf out inc/a"),
    "busybox": ({"d": "d\n"}, "busybox sh -c 'busybox sort ../src/d > out'"),
    "go-static": ({"inc/d.txt": "d\n"}, "../g", f"cd ..; echo '{GO % ''}' > g.go; CGO_ENABLED=0 go build g.go"),
    "go-dynamic": ({"inc/d.txt": "d\n"}, "../g",
                   "cd ..; echo '" + GO % '; _ "os/user"' + "' > g.go; CGO_ENABLED=1 go build g.go"),
}


def list_opens_with_strace(project):
    project.run_shell("strace -ff -y -e trace=open,openat -o ../calls sh ../src/gen.sh")
    calls = "".join(path.read_text() for path in project.root.glob("calls.*"))
    opened = {Path(path) for path in re.findall(r"O_RDONLY.* = \d+<(.*)>$", calls, re.M)}
    return {path for path in opened if path.is_file() and path.parts[1] not in ("proc", "sys")}


@pytest.mark.slow_except_first
@pytest.mark.parametrize("name", GENERATORS)
def test_the_depfile_lists_exactly_the_inputs(project, name):
    inputs, command, *setup = GENERATORS[name]
    project.write({**inputs, "unread": "", "inc/unread": ""})
    for line in setup:
        project.run_shell(line)
    rule = Rule(project, "ninja", command)
    rule.assert_reruns()
    project.append("unread")
    project.append("inc/unread")
    rule.assert_up_to_date()
    for source in inputs:
        project.append(source)
        rule.assert_reruns()
    project.run_shell("cd ../src; touch " + " ".join(inputs))
    assert rule.build() == {"started"}

    project.run_shell("rm out; truedep run -o out -- sh ../src/gen.sh")
    assert project.list_sources() == {*inputs, "gen.sh"}
    assert not [path for path in project.read_depfile() if path.parts[1] in ("proc", "sys", "dev")]
    project.run_shell("truedep verify --root ../src -- sh ../src/gen.sh")
    uses, _ = project.trace("sh ../src/gen.sh")
    assert [path for path in list_opens_with_strace(project)
            if not uses.get(os.path.relpath(path, project.root), set()) & {"read", "exec", "write"}] == []
