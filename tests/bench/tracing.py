"""The time that each tracer adds to a command."""
import shutil
from pathlib import Path

from timing import get_overhead_ms, print_heading, time_interleaved, get_median_ms, print_row

BENCH_DIRECTORY = Path(__file__).resolve().parent
LLVM = "/usr/include/llvm-14"
DEEP = "../src/" + "/".join(["directory"] * 30)
GO = ('package main\nimport ("os"; "strconv")\n'
      'func main() { for i := 0; i < 2000; i++ { os.ReadFile("../src/" + strconv.Itoa(i)) } }\n')


def format_spawn_loop(count, tool="cat"):
    return ["sh", "-c", f"for i in $(seq {count}); do {tool} ../src/1; done"]


# name: (rounds, command). fsatrace sees nothing of the two static programs.
WORKLOADS = {
    "start-up": (300, ["/bin/true"]),
    "20,000 opens of 50 files": (15, ["./opens", "20000", "50", "1", "../src"]),
    "20,000 fopens of 50 files": (15, ["./opens", "20000", "50", "1", "../src", "stdio"]),
    "20,000 distinct opens": (15, ["./opens", "20000", "20000", "1", "../src"]),
    "200,000 distinct opens": (3, ["./opens", "200000", "200000", "1", "../src"]),
    "20,000 opens in 16 threads": (15, ["./opens", "20000", "500", "16", "../src"]),
    "20,000 opens 30 levels down": (9, ["./opens", "20000", "50", "1", DEEP]),
    "20,000 opens, static": (5, ["./opens-static", "20000", "50", "1", "../src"]),
    "2,000 files, Go": (15, ["./reader"]),
    "200 children, cat": (61, format_spawn_loop(200)),
    "2,000 children, cat": (9, format_spawn_loop(2000)),
    "200 children, sed": (31, format_spawn_loop(200, "sed p")),
    "find in /usr/include": (15, ["find", "/usr/include", "-size", "+1"]),
    "Python, importing Jinja": (101, ["/usr/bin/python3", "-c", "import jinja2"]),
    "Perl, loading modules": (41, ["perl", "-MPod::Man", "-MFile::Temp", "-MGetopt::Long", "-e1"]),
    "Node": (31, ["node", "-e", "require('fs').readdirSync('/usr/lib')"]),
    "javac": (11, ["javac", "-d", "classes", "Hello.java"]),
    "protoc": (301, ["protoc", "-I/usr/include", "-oapi.pb", "google/protobuf/api.proto"]),
    "llvm-tblgen, Intrinsics.td": (41, ["llvm-tblgen-14", "-gen-intrinsic-enums", f"-I{LLVM}",
                                        f"{LLVM}/llvm/IR/Intrinsics.td"]),
    "a build of truedep at -j2": (5, ["make", "-sB", "-j2", "-C", "truedep", "CFLAGS=-O0"]),
}


def prepare_workloads(project):
    project.write({str(n): "x" for n in range(200000)})
    project.write({f"{DEEP}/{n}": "x" for n in range(50)} | {"reader.go": GO, "Hello.java": "class Hello {}"},
                  project.build)
    for part in ("src", "cmake", "docs"):
        shutil.copytree(BENCH_DIRECTORY.parents[1] / part, project.build / "truedep" / part)
    project.run_shell(f"cp {BENCH_DIRECTORY.parents[1]}/Makefile truedep; CGO_ENABLED=0 go build reader.go && "
                      f"cc -O2 {BENCH_DIRECTORY}/opens.c -o opens && "
                      f"cc -O2 -static {BENCH_DIRECTORY}/opens.c -o opens-static")


def measure_tracing(project, is_selected):
    tracers = {"bare": [], "trace": ["truedep", "trace", "--log", "log", "--"],
               "run": ["truedep", "run", "--force", "--restat", "--stdout", "out", "--"],
               "strace": ["strace", "-f", "--seccomp-bpf", "-e", "trace=%file", "-o", "log"]}
    if fsatrace := shutil.which("fsatrace"):
        tracers["fsatrace"] = [fsatrace, "rwmdq", "log", "--"]
    *names, peer = list(tracers)[1:]
    prepare_workloads(project)
    print_heading("Work", "Bare, ms", *(f"{name} adds" for name in [*names, peer]), f"trace / {peer}")
    for title, (round_count, command) in WORKLOADS.items():
        if is_selected(title):
            times = time_interleaved({name: prefix + command for name, prefix in tracers.items()}, round_count)
            added = [get_overhead_ms(times[name], times["bare"]) for name in [*names, peer]]
            print_row(title, get_median_ms(times["bare"]), *added, added[0] / added[-1])
