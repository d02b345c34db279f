#include "intercept/program.h"

#include "base/path.h"
#include "intercept/bypass_syscall.h"
#include "intercept/inline_syscall.h"

#include <fcntl.h>

enum {
	OPEN_FLAGS = O_RDONLY | O_CLOEXEC | O_NOCTTY | O_NONBLOCK,
	SHEBANG_SIZE = 256,
	MAX_SEGMENTS = 16,
	MAX_SECTIONS = 256
};

union header {
	char text[SHEBANG_SIZE];
	Elf32_Ehdr elf32;
	Elf64_Ehdr elf64;
};

static bool read_at(long fd, void *bytes, size_t size, uint64_t offset)
{
	return bypass_syscall(pread64, fd, bytes, size, offset) == (long)size;
}

static void read_shebang(const char *text, struct program *program)
{
	size_t start = strlen("#!"), end;

	while (start < SHEBANG_SIZE && (text[start] == ' ' || text[start] == '\t'))
		start++;
	for (end = start; end < SHEBANG_SIZE && text[end]; end++)
		if (text[end] == ' ' || text[end] == '\t' || text[end] == '\n')
			break;
	*(char *)mempcpy(program->interpreter, text + start, end - start) = '\0';
	program->is_script = true;
}

static bool read_segment(long fd, const union header *header, size_t index, Elf64_Phdr *segment)
{
	Elf32_Phdr elf32 = {0};

	if (header->elf64.e_ident[EI_CLASS] == ELFCLASS64)
		return index < header->elf64.e_phnum &&
		       read_at(fd, segment, sizeof *segment,
		               header->elf64.e_phoff + index * sizeof *segment);
	if (index >= header->elf32.e_phnum ||
	    !read_at(fd, &elf32, sizeof elf32, header->elf32.e_phoff + index * sizeof elf32))
		return false;
	*segment = (Elf64_Phdr){elf32.p_type, elf32.p_flags, .p_offset = elf32.p_offset,
	                        .p_filesz = elf32.p_filesz};
	return true;
}

static void read_interpreter(long fd, const union header *header, struct program *program)
{
	Elf64_Phdr segment = {0};

	for (size_t i = 0; i < MAX_SEGMENTS && read_segment(fd, header, i, &segment); i++) {
		if (segment.p_type != PT_INTERP || segment.p_filesz >= sizeof program->interpreter)
			continue;
		if (!read_at(fd, program->interpreter, segment.p_filesz, segment.p_offset))
			program->interpreter[0] = '\0';
		return;
	}
}

static bool has_go_section(long fd, const Elf64_Ehdr *header)
{
	static const char expected[] = ".go.buildinfo";
	Elf64_Shdr names = {0}, section = {0};
	char name[sizeof expected] = "";

	if (!read_at(fd, &names, sizeof names, header->e_shoff + header->e_shstrndx * sizeof names))
		return false;
	for (size_t i = 0; i < header->e_shnum && i < MAX_SECTIONS; i++)
		if (read_at(fd, &section, sizeof section, header->e_shoff + i * sizeof section) &&
		    section.sh_type == SHT_PROGBITS && section.sh_flags & SHF_WRITE &&
		    read_at(fd, name, sizeof name, names.sh_offset + section.sh_name) &&
		    !memcmp(name, expected, sizeof name))
			return true;
	return false;
}

static void read_elf(long fd, const union header *header, bool check_shim, struct program *program)
{
	struct stat status = {0};

	read_interpreter(fd, header, program);
	program->is_foreign = header->elf64.e_ident[EI_CLASS] != ELFCLASS64 ||
	                      header->elf64.e_machine != ARCH_ELF_MACHINE;
	if (!check_shim)
		return;
	program->is_go = !program->is_foreign && has_go_section(fd, &header->elf64);
	if (program->is_foreign)
		program->shim_error = "is built for another processor";
	else if (program->is_go)
		program->shim_error = "is a Go program, which makes its own system calls";
	else if (!*program->interpreter)
		program->shim_error = "is statically linked";
	else if (strncmp(path_get_name(program->interpreter), "ld-linux", strlen("ld-linux")) != 0)
		program->shim_error = "does not use glibc";
	else if (bypass_syscall(fstat, fd, &status) || status.st_mode & (S_ISUID | S_ISGID) ||
	         bypass_syscall(fgetxattr, fd, "security.capability", NULL, 0) > 0)
		program->shim_error = "gains privileges, so the loader ignores LD_PRELOAD";
}

void program_inspect(const char *path, bool check_shim, struct program *program)
{
	long fd = bypass_syscall(openat, AT_FDCWD, path, OPEN_FLAGS);
	union header header = {{0}};

	*program = (struct program){0};
	if (fd < 0) {
		program->shim_error = "cannot be read";
		return;
	}
	bypass_syscall(pread64, fd, &header, sizeof header, 0);
	if (!memcmp(header.text, "#!", strlen("#!")))
		read_shebang(header.text, program);
	else if (!memcmp(header.text, ELFMAG, SELFMAG))
		read_elf(fd, &header, check_shim, program);
	bypass_syscall(close, fd);
}

bool program_gains_privileges(const char *path)
{
	const mode_t set_gid = S_ISGID | S_IXGRP;
	struct stat status = {0};
	long euid = bypass_syscall(geteuid, 0);

	if (bypass_syscall(newfstatat, AT_FDCWD, path, &status, 0) || !S_ISREG(status.st_mode))
		return false;
	return (status.st_mode & S_ISUID && status.st_uid != euid) ||
	       ((status.st_mode & set_gid) == set_gid &&
	        status.st_gid != bypass_syscall(getegid, 0)) ||
	       (euid && bypass_syscall(getxattr, path, "security.capability", NULL, 0) > 0);
}

bool program_has_inline_syscalls(const char *path)
{
	long fd = bypass_syscall(openat, AT_FDCWD, path, OPEN_FLAGS);
	union header header = {{0}};
	Elf64_Phdr segment = {0};
	bool is_found = false;

	if (fd < 0)
		return false;
	if (read_at(fd, &header, sizeof header.elf64, 0) && !memcmp(header.text, ELFMAG, SELFMAG))
		for (size_t i = 0;
		     !is_found && i < MAX_SEGMENTS && read_segment(fd, &header, i, &segment); i++)
			is_found = segment.p_type == PT_LOAD && segment.p_flags & PF_X &&
			           inline_syscall_scan(fd, segment.p_offset, segment.p_filesz);
	bypass_syscall(close, fd);
	return is_found;
}
