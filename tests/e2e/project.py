"""A temporary project with src/ and build/, in which the tests run truedep and the real build tools."""
import json
import os
import re
import signal
import subprocess
import tempfile
import time
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
TRUEDEP = Path(os.environ.get("TRUEDEP", ROOT / "build/bin/truedep"))
PREFIX = TRUEDEP.parent.parent
TIMEOUT_SECONDS = 300
# Set by pytest or by the make that runs it, such as the one for the sanitized build.
EXCLUDED_VARIABLES = ("PYTHONDONTWRITEBYTECODE", "PYTEST_CURRENT_TEST", "MAKEFLAGS", "MAKELEVEL", "MFLAGS", "BUILD",
                      "CC", "CFLAGS", "CPPFLAGS", "LDFLAGS", "STATIC")


def wait_for_clock_tick():
    """Waits until files get later timestamps than any written so far."""
    coarse_realtime = 5
    now = time.time_ns()
    while time.clock_gettime_ns(coarse_realtime) <= now:
        time.sleep(0.001)


def wait_until(condition):
    deadline = time.monotonic() + TIMEOUT_SECONDS
    while not condition():
        if time.monotonic() > deadline:
            raise TimeoutError(f"{condition} is still false after {TIMEOUT_SECONDS} seconds")
        time.sleep(0.01)


def list_session_pids(session):
    """Returns the pids of the processes in `session`, except zombies."""
    members = []
    for stat in Path("/proc").glob("[0-9]*/stat"):
        try:
            fields = stat.read_text().rpartition(")")[2].split()
        except OSError:
            continue
        if int(fields[3]) == session and fields[0] != "Z":
            members.append(int(stat.parent.name))
    return members


class Project:
    """Commands run in build/, with truedep on the PATH."""

    def __init__(self, root):
        self.root = Path(root).resolve()
        self.src, self.build = self.root / "src", self.root / "build"
        self.src.mkdir(parents=True)
        self.build.mkdir()
        self.env = {name: value for name, value in os.environ.items() if name not in EXCLUDED_VARIABLES}
        self.env["PATH"] = f"{TRUEDEP.parent}:{os.environ['PATH']}"

    def write(self, files, directory=None):
        """Writes {name: text} under `directory`, which defaults to src/."""
        wait_for_clock_tick()
        for name, text in files.items():
            path = (directory or self.src) / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(text)

    def append(self, name, text="\n"):
        wait_for_clock_tick()
        with open(self.src / name, "a") as file:
            file.write(text)

    def read(self, name):
        """Reads a file under build/."""
        return (self.build / name).read_text()

    def start(self, line, **options):
        """Starts a shell line in a new session, with `sh -e`."""
        wait_for_clock_tick()
        options = {"cwd": self.build, "stdin": subprocess.DEVNULL, **options}
        return subprocess.Popen(["sh", "-ec", line], env=self.env, start_new_session=True, **options)

    def run_shell(self, line, status=0, **options):
        """Runs a shell line, asserts its exit status unless `status` is None, and returns stdout and stderr."""
        with tempfile.TemporaryFile() as output_file:
            child = self.start(line, stdout=output_file, stderr=output_file, **options)
            try:
                self.status = child.wait(TIMEOUT_SECONDS)
            except subprocess.TimeoutExpired:
                os.killpg(child.pid, signal.SIGKILL)
                raise
            output_file.seek(0)
            output = output_file.read().decode(errors="replace")
        assert status in (None, self.status), f"`{line}` exited with {self.status}: {output[-2000:]}"
        return output

    def compile(self, name, source, flags="", compiler="cc"):
        """Builds a C program into tools/, and returns its path from build/."""
        self.write({f"{name}.c": source}, self.root / "tools")
        self.run_shell(f"{compiler} -w -O1 ../tools/{name}.c -o ../tools/{name} {flags}")
        return f"../tools/{name}"

    def read_depfile(self, name="out.d"):
        """Returns the resolved paths that a ninja depfile lists."""
        text = os.fsdecode((self.build / name).read_bytes()).replace("\\\n", " ")
        words = re.findall(r"(?:\\ |\S)+", text.split(":", 1)[1])
        return {Path(os.path.realpath(self.build / word.replace("\\ ", " "))) for word in words}

    def list_sources(self, name="out.d"):
        """Returns the files under src/ that a ninja depfile lists."""
        return {str(path.relative_to(self.src)) for path in self.read_depfile(name)
                if self.src in path.parents and path.is_file()}

    def is_dirty(self, name="out.d"):
        """Returns whether a ninja depfile keeps its rule dirty."""
        return any(not path.exists() for path in self.read_depfile(name))

    def trace(self, command, options=""):
        """Traces a command; returns {path relative to the project: uses} and the whole report."""
        self.run_shell(f"truedep trace --json ../trace.json {options} -- {command}")
        report = json.loads((self.root / "trace.json").read_text())
        return {os.path.relpath(a["path"], self.root): set(a["uses"]) for a in report["accesses"]}, report
