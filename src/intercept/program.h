/* Inspects executables: interpreter, architecture and privileges. */
#pragma once

struct program {
	char interpreter[512]; /* from `#!` or PT_INTERP; empty if there is none */
	bool is_script;
	bool is_foreign;        /* another architecture or word size */
	bool is_go;             /* set only if `check_shim` */
	const char *shim_error; /* why the shim alone cannot trace it, or NULL */
};

/* Accepts any file. Fields that cannot be parsed are left zero. */
void program_inspect(const char *path, bool check_shim, struct program *program);

/* Whether executing `path` would change the effective user or group, or add capabilities. */
bool program_gains_privileges(const char *path);

/* Reads all the code of a program or library. */
bool program_has_inline_syscalls(const char *path);
