"""Skips, the CMake function, checks, audits, reports and watch, each compared with a minimal baseline."""
import os
import subprocess
import time
from pathlib import Path

from project import PREFIX, wait_until
from timing import print_heading, time_interleaved, get_median_ms, print_row

BENCH_DIRECTORY = Path(__file__).resolve().parent


def print_comparison(title, baseline, times):
    truedep_ms, baseline_ms = (get_median_ms(each) for each in times.values())
    print_row(title, truedep_ms, baseline, baseline_ms, truedep_ms / baseline_ms)


def measure_skips(project):
    project.run_shell(f"cc -O2 -D_GNU_SOURCE -static-pie {BENCH_DIRECTORY}/launcher.c -o launcher; "
                      f"cc -O2 {BENCH_DIRECTORY}/opens.c -o opens")
    project.write({str(n): "x" for n in range(100000)})
    for count, round_count in ((200, 300), (10000, 30), (100000, 9)):
        run = f"truedep run --restat --stdout out -- ./opens {count} {count} 1 ../src".split()

        def touch_input(_):
            Path("out.d").unlink(missing_ok=True)  # as ninja does
            os.utime("../src/0")

        print_comparison(f"A skip, {count:,} inputs", "a static launcher around /bin/true",
                         time_interleaved({"skip": run, "launcher": ["./launcher", "/bin/true"]},
                                          round_count, touch_input))
        assert "was last skipped" in project.run_shell("truedep why out")


def measure_cmake(project):
    for count in (20, 200):
        steps = "".join(f"add_custom_command(OUTPUT {n}.out COMMAND m4 ${{CMAKE_SOURCE_DIR}}/in > {n}.out)\n"
                        for n in range(count))
        targets = " ".join(f"{n}.out" for n in range(count))
        start = "cmake_minimum_required(VERSION 3.21)\nproject(p NONE)\n"
        end = f"add_custom_target(everything ALL DEPENDS {targets})\n"
        project.write({"plain/CMakeLists.txt": start + steps + end, "plain/in": "", "wrapped/in": "",
                       "wrapped/CMakeLists.txt": start + "find_package(Truedep REQUIRED)\n"
                       + steps.replace("add_custom", "truedep_add_custom") + end})
        kinds = ("wrapped", "plain")
        configure = {kind: ["cmake", "-GNinja", f"-S../src/{kind}", f"-B{kind}", f"-DCMAKE_PREFIX_PATH={PREFIX}",
                            "--no-warn-unused-cli"] for kind in kinds}
        print_comparison(f"CMake: configure {count} commands", "add_custom_command", time_interleaved(configure, 9))
        print_comparison(f"CMake: build {count} m4 commands", "add_custom_command",
                         time_interleaved({kind: ["ninja", "-C", kind] for kind in kinds}, 9,
                                          lambda kind: project.run_shell(f"rm -f {kind}/*.out")))


def measure_checks(project):
    flag = f"-DCMAKE_PROJECT_TOP_LEVEL_INCLUDES={PREFIX}/lib/cmake/Truedep/TruedepAuto.cmake"
    for count in (300, 10000):
        names = [f"s{number}" for number in range(count)]
        steps = "".join(f"add_custom_command(OUTPUT {name}.out COMMAND m4 ${{CMAKE_SOURCE_DIR}}/{name} > {name}.out "
                        f"DEPENDS {name})\n" for name in names)
        project.write({**dict.fromkeys(names, "text"), "CMakeLists.txt": (
            f"cmake_minimum_required(VERSION 3.24)\nproject(p NONE)\n{steps}"
            f"add_custom_target(everything ALL DEPENDS {'.out '.join(names)}.out)\n")})
        builds = {kind: ["ninja", "-C", f"{kind}{count}"] for kind in ("flag", "plain")}
        for kind, build in builds.items():
            for command in (["cmake", "-GNinja", "-S../src", f"-B{kind}{count}", *[flag] * (kind == "flag")], build):
                subprocess.run(command, stdout=subprocess.DEVNULL, check=True)
        print_comparison(f"CMake: no-op, {count:,} steps", "without the flag", time_interleaved(builds, 15))
        print_comparison(f"CMake: one save, {count:,} steps", "without the flag",
                         time_interleaved(builds, 15, lambda _: project.append("s0")))


def measure_builds(project):
    """The large graph has about as many steps and inputs as LLVM's. Its compiler only creates its output."""
    project.write({"cc": '#!/bin/sh\n: > "$4"\n', **{f"td/{n}": "text" for n in range(1500)},
                   **{f"c/{n}.c": "" for n in range(6000)}})
    (project.src / "cc").chmod(0o755)
    for tool, generator_count, input_count, compile_count in (("ninja", 300, 1, 0), ("make", 300, 1, 0),
                                                              ("ninja", 600, 200, 6000)):
        rules = [(f"{n}.o", f"../../src/c/{n}.c", f"../../src/cc -c {n}.c -o {n}.o") for n in range(compile_count)]
        for n in range(generator_count):
            inputs = " ".join(f"../../src/td/{(n + i) % 1500}" for i in range(input_count))
            rules.append((f"{n}.inc", inputs, f"m4 {inputs} > {n}.inc"))
        tree = f"{tool}{generator_count}"
        project.write({f"{tree}/build.ninja": "rule r\n  command = $line\n  restat = 1\n" + "".join(
            f"build {output}: r {inputs}\n  line = {line}\n" for output, inputs, line in rules)} if tool == "ninja" else
            {f"{tree}/Makefile": f"all: {' '.join(rule[0] for rule in rules)}\n" + "".join(
                f"{output}: {inputs}\n\t{line}\n" for output, inputs, line in rules)}, project.build)
        builds = {"build": ["truedep", "build", "--", tool, "-C", tree], "plain": [tool, "-C", tree]}
        project.run_shell(" ".join(builds["build"]))
        print_comparison(f"build: no-op, {len(rules):,} steps", f"plain {tool}", time_interleaved(builds, 31))


def measure_audits(project):
    project.write({f"{n}.td": f"def D{n};\n" for n in range(10)})
    declared = " ".join(f"../../src/{n}.td" for n in range(10))
    report_options = "--json r.json --html r.html --sarif r.sarif --timeline t.json"
    for count in (100, 1000):
        tree = f"audit{count}"
        project.write({f"{tree}/build.ninja": "rule r\n  command = llvm-tblgen-14 ../../src/0.td -o $out\n"
                       + "".join(f"build {n}.inc: r {declared}\n" for n in range(count))}, project.build)
        project.run_shell(f"ninja -C {tree}")
        project.run_shell(f"cp -a {tree} {tree}-again")

        def format_audit_command(options=""):
            return ["sh", "-c", f"truedep audit {tree} -j2 {options} 2>/dev/null; test $? = 1"]

        print_comparison(f"audit, {count:,} steps", "the same steps under ninja",
                         time_interleaved({"audit": format_audit_command(),
                                           "build": ["ninja", "-j2", "-C", f"{tree}-again"]}, 3,
                                          lambda _: project.run_shell(f"rm -f {tree}-again/*.inc")))
        print_comparison(f"audit with every report, {9 * count:,} findings", "the audit alone",
                         time_interleaved({"reports": format_audit_command(report_options),
                                           "audit": format_audit_command()}, 3))


def measure_watch(project):
    for count in (100, 50000):
        project.write({f"{n // 100}/{n}": "" for n in range(count)})
        inputs = " ".join(f"../src/{n // 100}/{n}" for n in range(count))
        project.write({"build.ninja": f"rule r\n  command = date +%s%N > $out\nbuild out: r {inputs}\n"}, project.build)
        times = {"watch": [], "ninja": []}

        def measure_latency(start_build):
            before = project.read("out")
            time.sleep(1)
            saved = time.time_ns()
            (project.src / "0/0").write_text(str(saved))
            start_build()
            wait_until(lambda: project.read("out") not in ("", before))
            return (int(project.read("out")) - saved) / 1e9

        for _ in range(5):
            project.run_shell("ninja")
            times["ninja"].append(
                measure_latency(lambda: subprocess.run(["ninja"], stdout=subprocess.DEVNULL, check=True)))
            project.write({"watch.log": ""}, project.root)
            watcher = project.start("exec truedep watch . >../watch.log 2>&1")
            wait_until(lambda: "watching" in project.read("../watch.log"))
            times["watch"].append(measure_latency(lambda: None))
            watcher.terminate()
            watcher.wait()
        print_comparison(f"watch: from a save to the step, {count:,} inputs", "ninja started at once", times)


def measure_features(create_project, is_selected):
    print_heading("Work", "truedep, ms", "Compared with", "ms", "Ratio")
    for measure in (measure_skips, measure_cmake, measure_checks, measure_builds, measure_audits, measure_watch):
        if is_selected(measure.__name__):
            measure(create_project())
