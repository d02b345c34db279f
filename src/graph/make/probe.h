/*
 * Collects the commands that make would run, without running them.
 *
 * .SHELLFLAGS points SHELL at a hook script that only records each recipe line. Unlike `make -n`,
 * this yields each line's environment, and does not really remake included makefiles.
 */
#pragma once

#include "graph/make/database.h"
#include "graph/make/guard.h"

/* The hidden subcommand that the hook runs to call make_probe_note(). */
#define MAKE_HOOK_COMMAND "make-hook"

/* A recipe line or a make invocation. */
struct make_command {
	strings words; /* the line, or make's argv; NULL-terminated */
	const char *directory;
	char *const *environment;        /* as recorded; NULL to inherit */
	char *const *recipe_environment; /* without the probe's variables */
	const char *target, *shell;
	size_t explicit_input_count; /* excludes .EXTRA_PREREQS */
};

typedef VECTOR(struct make_command) make_commands;

struct make_probe {
	struct arena *arena;
	int hook_fd, records_fd;
	int functions_fd; /* captures the arguments of $(shell) and $(file) */
	int output_fd, errors_fd;
	const char *hook_command;
	struct map environments;
	struct make_guard *guard; /* or NULL */
	enum load_depth depth;
	bool has_hidden_submakes; /* see graph.h */
};

bool make_probe_open(struct arena *arena, struct make_probe *probe, struct error *error);
void make_probe_close(struct make_probe *probe);

/*
 * Probes one make, without its sub-makes. Allocates `database` in `scratch` and `lines` in the
 * probe's arena. Returns NULL, or an error message if the results are partial.
 */
const char *make_probe_run(struct make_probe *probe, const struct make_command *command,
                           struct arena *scratch, struct make_database *database,
                           make_commands *lines);

/* Appends the make invocations of `line` to `submakes`. Returns false if it contains none. */
bool make_probe_find_submakes(struct make_probe *probe, const struct make_command *line,
                              make_commands *submakes);

/*
 * Scans for what the hook cannot observe: $(file) calls, and a literal .SHELLFLAGS, which is stored
 * in `*flags`.
 */
void make_probe_scan_makefile(const struct make_probe *probe, struct arena *arena,
                              const char *makefile, const char **flags);

/* Appends a record of `words[1...]` to the file `words[0]`. */
bool make_probe_note(struct arena *arena, const strings *words, struct error *error);
