/* The subcommands, each in the file of its name, and what they share. */
#pragma once

#include "cli/options.h"
#include "driver/exit_status.h"

enum {
	EXIT_FINDINGS = 1,       /* why, audit, verify: stale, or something was found */
	EXIT_INTERNAL_ERROR = 2, /* their own failure */
};

/* The values of --tracer, as an OPTION_CHOICE: the index is whether to use only the shim. */
#define TRACER_CHOICES "auto|shim"
#define TRACER_HELP "shim: no seccomp tracer, for debugging"

/* For truedep started through a link in lib/truedep/bin. `command` is main()'s argv. */
int build_run_as_tool(struct arena *arena, strings command, struct error *error);

extern const struct command command_build;
extern const struct command command_build_step;
extern const struct command command_run;
extern const struct command command_trace;
extern const struct command command_why;
extern const struct command command_audit;
extern const struct command command_make_hook;
extern const struct command command_check;
extern const struct command command_make_check;
extern const struct command command_cmake;
extern const struct command command_watch;
extern const struct command command_verify;
