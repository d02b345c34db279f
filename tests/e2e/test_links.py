"""Paths are listed as they resolved when the command used them, even if their symlinks change later."""
import pytest


@pytest.fixture
def linked(project):
    project.write({"real/in": "", "other/in": "", "deep/keep": ""})
    (project.src / "link").symlink_to("real")
    (project.src / "deep/link").symlink_to("../real")
    return project


@pytest.mark.slow_except_first
@pytest.mark.parametrize("path", ["../src/link", "../src/link/", "../src/link/.", "/proc/self/cwd"])
@pytest.mark.parametrize("change", ["unlink(link)", "unlink(link), symlink(\"other\", link)", "0"])
def test_a_descriptor_resolves_to_the_real_directory(linked, path, change):
    program = linked.compile("through", f"""
#include <fcntl.h>
int main(void) {{
    const char *link = "{linked.src}/link", *way = "{path}";
    if (*way == '/')
        chdir("../src/real");
    int directory = open(way, O_RDONLY | O_DIRECTORY | (way[1] == '.' && way[11] ? O_NOFOLLOW : 0));
    int in = openat(directory, "in", O_RDONLY);
    {change};
    return in < 0;
}}""")
    uses, _ = linked.trace(program)
    assert uses["src/real/in"] == {"read"} and "src/other/in" not in uses and "src/link/in" not in uses


@pytest.mark.slow_except_first
@pytest.mark.parametrize("path", ["../src/link", "../src/link/../real", "/proc/self/cwd"])
@pytest.mark.parametrize("change", ["unlink(link)", "unlink(link), symlink(\"other\", link)", "0"])
def test_a_listing_is_of_the_directory_that_was_opened(linked, path, change):
    uses, report = linked.trace(linked.compile("lister", f"""
#include <dirent.h>
int main(void) {{
    const char *link = "{linked.src}/link", *way = "{path}";
    if (*way == '/')
        chdir("../src/real");
    DIR *directory = opendir(way);
    {change};
    return !readdir(directory);
}}"""))
    assert report["complete"] and [path for path in uses if "list" in uses[path]] == ["src/real"]


@pytest.mark.parametrize("command", [
    "ln -s /proc/self/cwd here; cat here/../src/in", "ln -s /proc/self/root top; cat top$PWD/../src/in",
    "exec 3<../src; ln -s /dev/fd/3 there; cat there/in",
    "exec 3<../src; ln -s /dev/fd/3 there; test -e there/no || true", "ln -s /proc/self/cwd here; echo here/*"])
def test_an_unresolvable_procfs_path_makes_the_trace_incomplete(project, command):
    project.write({"in": ""})
    _, report = project.trace(f"sh -c '{command}'")
    assert "a path led through /proc/" in report["incomplete_because"]


def test_common_procfs_paths_keep_the_trace_complete(project):
    project.write({"in": ""})
    uses, report = project.trace("bash -c 'cat /dev/stdin <(echo) /proc/self/status < ../src/in > /dev/stderr; "
                                 "ls -l /proc/self/fd /proc/self/cwd/ /proc/self/root/ /dev/fd/; "
                                 "cat /proc/$$/task/$$/cwd/../src/in; "
                                 "realpath /proc/self/cwd/../src/in; find /proc/self/ -maxdepth 2; true'")
    assert report["complete"] and "read" in uses["src/in"]


def test_a_tree_traversal_is_listed_by_real_paths(project):
    project.write({"real/a/b/in": "", "real/a/.c/in": ""})
    (project.src / "link").symlink_to("real")
    uses, _ = project.trace("find ../src/link/ -size +1")
    assert {path for path in uses if path.endswith("/in")} == {"src/real/a/b/in", "src/real/a/.c/in"}


@pytest.mark.slow_except_first
@pytest.mark.parametrize("shell", ["sh", "busybox sh"])
@pytest.mark.parametrize("change", [
    "rm link; rm -r deep", "ln -sfn other link; ln -sfn ../other deep/link", "mv link moved; mv deep/link deep/moved",
    "rm link deep/link; mkdir link deep/link", "rm link deep/link; sleep 0.05; ln -s real link"])
@pytest.mark.parametrize("link", ["link", "deep/link"])
def test_a_symlink_changed_after_use_resolves_to_its_original_target(linked, shell, change, link):
    uses, report = linked.trace(f"{shell} -c 'cd ../src; : < {link}/in; : {link}/*; test -e {link}/no; {change}'")
    assert report["complete"] and "src/other/in" not in uses
    assert uses["src/real/in"] >= {"read"} and "list" in uses["src/real"] and uses["src/real/no"] == {"absent"}


@pytest.mark.parametrize("during", ["", "touch -h l;", "ln -s a b; mv b c;"])
def test_a_symlink_created_just_before_the_run_is_resolved(linked, during):
    linked.run_shell(f"ln -s ../src/real/in l; truedep trace --log log -- sh -c 'read x < l; {during} rm l'")
    assert f"read        {linked.src}/real/in\n" in linked.read("log")


def test_moving_the_directory_of_a_symlink_hides_no_input(linked):
    uses, report = linked.trace("sh -c 'cd ../src; : < deep/link/in; mv deep moved; rm -r moved'")
    assert uses.get("src/real/in") == {"read"} or "led through" in report["incomplete_because"]


def test_a_renamed_symlink_is_resolved(linked):
    uses, _ = linked.trace("sh -c 'cd ../src; mv link moved; cat moved/in'")
    assert uses["src/real/in"] == {"read"}


def test_a_temporary_symlink_does_not_affect_an_earlier_lookup(linked):
    program = linked.compile("brief", 'int main(void) { access("l/in", 0); symlink("../src/real", "l"); unlink("l"); }')
    uses, _ = linked.trace(program)
    assert "src/real/in" not in uses and uses["build/l/in"] == {"absent"}


def test_links_among_many_names_in_one_directory(linked):
    linked.write({f"many/{n}": "" for n in range(40)})
    (linked.src / "many/link").symlink_to("../real/in")
    uses, _ = linked.trace("sh -c 'cd ../src; cat many/*; rm -r many; mkdir many; ln -s ../other/in many/new; "
                           "cat many/new; test -e many/1 || true'")
    assert uses["src/real/in"] == uses["src/other/in"] == {"read"} and "absent" in uses["src/many/1"]


def test_a_hard_link_to_a_symlink_is_not_deduplicated(linked):
    uses, _ = linked.trace("sh -c 'cd ../src; ln -s other b; ln -P link c; cat c/in; rm c; ln -P b c; cat c/in'")
    assert uses["src/real/in"] == uses["src/other/in"] == {"read"}


def test_a_rule_that_recreates_a_symlink_depends_on_its_target(linked):
    rule = "truedep run --restat -o out -- sh -c 'echo l/* > out; rm l; sleep 0.05; ln -s ../src/real l'"
    linked.run_shell(f"ln -s ../src/real l; {rule}")
    assert linked.src / "real" in linked.read_depfile()
    linked.write({"real/new": ""})
    linked.run_shell(rule)
    assert linked.read("out") == "l/in l/new\n"


def test_a_lookup_beside_a_piped_script_is_complete(project):
    _, report = project.trace("""bash -c 'bash <(echo "test -f \\$(dirname \\$0)/lib/common.sh || true")'""")
    assert report["complete"] and any(access["path"].endswith("/fd/lib/common.sh") for access in report["accesses"])


def test_a_descriptor_of_another_process(linked):
    prefix = "exec 5<../src/real/in; ln -s /proc/$$/fd/5 theirs; (exec 5<&-; truedep trace --log log -- cat"
    linked.run_shell(f"{prefix} /proc/$$/task/$$/fd/5); true")
    assert f"read        {linked.src}/real/in\n" in linked.read("log")
    linked.run_shell(f"rm theirs; {prefix} theirs); true")
    assert "incomplete: a path led through /proc/" in linked.read("log")
