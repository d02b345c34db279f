"""Prints the tables of docs/performance.md. Arguments choose the rows whose titles contain them."""
import os
import sys
import tempfile
from pathlib import Path

sys.path.append(str(Path(__file__).resolve().parents[1] / "e2e"))

from features import measure_features  # noqa: E402
from project import Project  # noqa: E402
from tracing import WORKLOADS, measure_tracing  # noqa: E402


def is_selected(title):
    return len(sys.argv) == 1 or any(word in title for word in sys.argv[1:])


with tempfile.TemporaryDirectory(prefix="truedep-bench-") as root:
    def create_project():
        project = Project(tempfile.mkdtemp(dir=root))
        os.chdir(project.build)
        os.environ.clear()
        os.environ.update(project.env)
        return project

    if any(map(is_selected, WORKLOADS)):
        measure_tracing(create_project(), is_selected)
    measure_features(create_project, is_selected)
