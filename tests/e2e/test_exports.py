"""Compares the shim's exported symbols with libc's."""
import re
import subprocess

from project import PREFIX, ROOT

SHIM = PREFIX / "lib/truedep/libtruedep.so"
# These share a system call's name but do not wrap it. They reach the hooks through libc's internal calls.
INDIRECTLY_HOOKED = {"readdir", "readdir64"}


def read_symbols(path, selection="--defined-only"):
    listing = subprocess.check_output(["nm", "-D", selection, path], text=True)
    return {line.split()[-1].split("@")[0]: line.split()[-2] for line in listing.splitlines()}


def read_libc_symbols():
    return read_symbols(subprocess.check_output(["cc", "-print-file-name=libc.so.6"], text=True).strip())


def test_every_variant_in_libc_has_a_hook():
    calls = re.findall(r"^(?:NEW_)?CALL\((\w+)", (ROOT / "src/intercept/syscalls.def").read_text(), re.M)
    stems = "|".join([*calls, "fstatat", "fexecve", "mkfifo", "mkfifoat", "syscall", "xstat", "lxstat",
                      "fxstatat", "xmknod", "xmknodat", "lutimes"])
    variants = {name for name in read_libc_symbols() if re.fullmatch(rf"(__)?({stems})(64)?(_2|_chk|_nocancel)?", name)}
    assert len(variants) > 70
    assert variants - set(read_symbols(SHIM)) == INDIRECTLY_HOOKED


def test_the_shim_exports_nothing_else():
    newer_than_some_libcs = {"move_mount", "open_tree", "execveat", "openat2"}
    assert set(read_symbols(SHIM)) - set(read_libc_symbols()) - newer_than_some_libcs == {
        "la_version", "la_objsearch", "la_objopen", "la_activity"}
    assert not {"memcpy", "strlen"} & set(read_symbols(SHIM))


def test_the_shim_needs_no_library():
    assert set(read_symbols(SHIM, "--undefined-only").values()) == {"w"}
    assert "NEEDED" not in subprocess.check_output(["readelf", "-d", SHIM], text=True)
