"""Invalid input gives a one-line error and the documented exit status."""
import pytest

from project import PREFIX

TOUCH = "-- touch out"


@pytest.mark.parametrize("arguments, status, message", [
    ("frobnicate", 125, "unknown command 'frobnicate'"),
    (f"run --frob -o out {TOUCH}", 125, "unknown option '--frob'"),
    (f"run --format json -o out {TOUCH}", 125, "--format takes ninja|cmake|make, not 'json'"),
    (f"run -o out -d a -d b {TOUCH}", 125, "-d is given twice"),
    (f"run -o {TOUCH}", 125, "-o needs a value"),
    (f"run {TOUCH}", 125, "no output is declared"),
    ("run -o out --", 125, "no command to run"),
    (f"run -o out -d ./out {TOUCH}", 125, "both an output and the depfile"),
    (f"run -o out --input out {TOUCH}", 125, "both an input and an output"),
    (f"run -o . {TOUCH}", 125, "holds the working directory"),
    (f"run --stdout /dev/null {TOUCH}", 125, "is a device"),
    (f"run --stdout ../src {TOUCH}", 125, "not a regular file"),
    (f"run -o out -d ../src {TOUCH}", 125, "cannot write ../src: Is a directory"),
    (f"run -o out -d ../src/file/d {TOUCH}", 125, "cannot write ../src/file/d: Not a directory"),
    (f"run -o out -d nowhere/d {TOUCH}", 125, "cannot write nowhere/d: No such file"),
    (f"run -o out -d /dev/full {TOUCH}", 125, "No space left on device"),
    (f"run -o out --build-dir nowhere {TOUCH}", 125, "cannot use the build directory nowhere"),
    ("trace", 125, "no command to run"),
    ("trace --json ../src/file/t -- true", 125, "cannot write ../src/file/t"),
    ("why", 2, "why takes one output"),
    ("why out", 2, "no state for out"),
    ("why --frob out", 2, "unknown option")])
def test_invalid_arguments_give_a_one_line_error(project, arguments, status, message):
    project.write({"file": ""})
    output = project.run_shell(f"truedep {arguments}", status)
    assert output.startswith("truedep: ") and message in output and output.count("\n") == 1
    assert not (project.build / "out").exists()


def test_a_missing_output_is_reported(project):
    assert "did not make its declared output second" in project.run_shell(f"truedep run -o out -o second {TOUCH}")
    assert project.is_dirty()


def test_the_command_may_make_the_directory_of_its_outputs(project):
    project.run_shell("truedep run -o new/out -- false", 1)
    project.run_shell("truedep run -o new/out -- sh -c 'mkdir new && touch new/out'")
    assert not project.is_dirty("new/out.d")


def test_a_missing_shim_is_reported(project):
    output = project.run_shell(f"mkdir bin; cp {PREFIX}/bin/truedep bin; bin/truedep run -o out {TOUCH}", 125)
    assert "build/lib/truedep/libtruedep.so: No such file" in output


def test_stdout_is_replaced_only_on_success(project):
    project.run_shell("truedep run --stdout sub/out -- echo good; chmod +x sub/out")
    project.run_shell("truedep run --stdout sub/out -- sh -c 'echo bad; exit 3'", 3)
    project.run_shell("exec truedep run --stdout sub/out -- sh -c 'echo bad; kill -9 $PPID; sleep 9'", -9)
    assert project.run_shell("cat sub/out; ls -A sub") == "good\nout\nout.d\n"
    assert project.run_shell("truedep run --stdout sub/out -- echo 'echo kept'; sub/out") == "kept\n"


def test_help_and_version(project):
    assert "--always-check" in project.run_shell("truedep run --help")
    assert all(name in project.run_shell("truedep --help") for name in ("run", "trace", "why"))
    assert project.run_shell("truedep --version").startswith("truedep 0.")


def test_a_directory_may_be_given_with_two_slashes(project):
    project.run_shell("mkdir gen; touch gen/in")
    depfiles = [project.run_shell(f"truedep run --force --restat --build-dir {start}$PWD -o out "
                                  "-- cp gen/in out; cat out.d")
                for start in ("", "/")]
    assert depfiles[0] == depfiles[1] and "gen/in" in depfiles[0]
