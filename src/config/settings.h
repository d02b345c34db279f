/* truedep.yaml: the nearest one at or above a directory. docs/settings.md describes the format. */
#pragma once

#include "base/error.h"
#include "config/environment.h"

/* Settings for the commands that run one program. */
struct tool_settings {
	const char *name;
	strings ignored;
	struct environment_policy environment;
	bool always_check;
	bool shim_only;
};

/* Audit findings that the project accepts. A NULL field matches anything. */
struct accepted_finding {
	const char *kind;
	const char *output; /* a glob, as written: relative to the build directory */
	const char *path;   /* an absolute glob */
	const char *reason;
	size_t line;
};

/* Globs are absolute unless said otherwise. Without a file, everything is empty. */
struct settings {
	const char *path; /* of the file, or NULL */
	strings searched; /* nearer paths where there is no such file */
	struct tool_settings general;
	VECTOR(struct tool_settings) tools;
	VECTOR(struct accepted_finding) accepted;
};

/* `directory` is absolute and resolved. An error gives the file, the line and the remedy. */
bool settings_load(struct arena *arena, const char *directory, struct settings *settings,
                   struct error *error);

/* The same for a file's contents. `settings->path` is set already. */
bool settings_parse(struct arena *arena, const char *text, size_t size, struct settings *settings,
                    struct error *error);

/* The settings of the tools that the words of a command name, merged with the general ones. */
struct tool_settings settings_for_command(struct arena *arena, const struct settings *settings,
                                          const strings *words);
