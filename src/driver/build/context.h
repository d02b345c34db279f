/* What the stages of `truedep build` share. */
#pragma once

#include "driver/build/build.h"
#include "driver/build/failures.h"
#include "driver/build/invalidate.h"
#include "driver/build/tool_command.h"
#include "driver/check.h"

struct build_context {
	struct arena *arena;
	const struct build_request *request;
	struct tool_command command;
	struct build build;
	struct build_tree tree;
	char *const *environment; /* with the variables of make's command line */
	struct ninja_rules rules;
	struct map state_files; /* at the last check, less those dropped since */
	struct coverage coverage;
	extra_runs extra_runs; /* of the current pass */
	const char *warning;   /* the first one; printed after the build */
	const char *
		learn_warning; /* printed only after a successful build, which explains any other */
};

static inline void build_set_warning(struct build_context *context, const char *message)
{
	context->warning = context->warning ?: arena_strdup(context->arena, message);
}

/* `built` is optional. A failure becomes a warning. */
stale_steps build_check_steps(struct build_context *context, struct built_paths *built);
