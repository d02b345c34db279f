/* Decodes the system calls of syscalls.def into file operations. */
#pragma once

enum call_action {
	CALL_OPEN,
	CALL_EXEC,
	CALL_STAT,
	CALL_CHDIR,
	CALL_LIST,
	CALL_MODIFY,
	CALL_SETATTR,
	CALL_MKDIR,
	CALL_MKNOD,
	CALL_SYMLINK,
	CALL_LINK,
	CALL_RENAME,
	CALL_DELETE,
	CALL_CONNECT,
	CALL_NAMESPACE,
	CALL_DENY,
};

enum {
	CALL_NUMBER_LIMIT = 512
};

/* A row of syscalls.def. */
struct syscall_spec {
	uint8_t action;
	char arguments[7];
	int implied_flags;
};

/* The path arguments of an *at() call. An empty `path` refers to `dirfd` itself. */
struct at_path {
	int dirfd;
	const char *path;
};

/* The argument of openat2(), which older headers lack. */
struct open_options {
	uint64_t flags, mode, resolve;
};

enum {
	OPEN_RESOLVE_BENEATH = 0x08,
	OPEN_RESOLVE_IN_ROOT = 0x10
};

/* Pointers are unvalidated tracee addresses, until the seccomp tracer replaces them with copies. */
struct call {
	enum call_action action;
	int flags;
	struct at_path file, destination;
	const char *link_target;
	const struct open_options *how;
	const void *address;
	size_t address_length;
	bool is_in_root; /* RESOLVE_IN_ROOT: `file.dirfd` acts as "/" */
	bool is_new;     /* the caller has ruled out a duplicate */
	bool existed;    /* with O_CREAT; set by syscall_events_prepare() */
};

/* Returns NULL if the call is not traced. An `arch` of 0 selects the native ABI. */
const struct syscall_spec *syscall_table_find(uint32_t arch, long number);

struct call syscall_table_decode(const struct syscall_spec *spec, const long arguments[static 5]);

static inline void syscall_table_apply_options(struct call *call,
                                               const struct open_options *options)
{
	call->flags = (int)options->flags;
	call->is_in_root = options->resolve & OPEN_RESOLVE_IN_ROOT;
}
