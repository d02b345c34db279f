/* `truedep why`: whether an output's manifest is still valid, and why its step last ran. */
#include "base/path.h"
#include "base/text.h"
#include "cli/commands.h"
#include "step/state.h"

#include <stdio.h>

enum {
	MAX_CHANGES_SHOWN = 20
};

struct why_options {
	bool inputs;
};

static const struct option_spec specs[] = {
	{"--inputs", OPTION_FLAG, offsetof(struct why_options, inputs), NULL,
         "also list what it depends on, and which program used each"},
	{0},
};

static void print_line(struct arena *arena, const char *label, const char *text)
{
	printf("  %-11s%s\n", label, text_escape_controls(arena, text));
}

static void print_dependencies(struct arena *arena, const struct manifest *manifest)
{
	static const char *const labels[DEPENDENCY_KIND_COUNT] = {
		[DEPENDENCY_CONTENT] = "read",      [DEPENDENCY_METADATA] = "looked at",
		[DEPENDENCY_DECLARED] = "declared", [DEPENDENCY_ABSENT] = "absent",
		[DEPENDENCY_LISTING] = "listed",    [DEPENDENCY_DIRECTORY] = "found",
		[DEPENDENCY_SYMLINK] = "link",      [DEPENDENCY_UNDECLARED_OUTPUT] = "left",
	};

	puts("\nIt depends on:");
	vector_each (each, &manifest->dependencies)
		print_line(arena, each->is_executed ? "executed" : labels[each->kind],
		           each->program
		                   ? arena_printf(arena, "%s  (%s)", each->path, each->program)
		                   : each->path);
}

static strings find_changes(struct arena *arena, struct step_state *state)
{
	const manifest_changes found = manifest_find_changes(arena, &state->manifest, SIZE_MAX);
	strings result = {0};

	if (state->dirty_reason)
		vector_push(arena, &result, state->dirty_reason);
	vector_each (change, &found)
		if (!state->dirty_reason ||
		    strcmp(change->description, MANIFEST_CHANGED_DURING_RUN) != 0)
			vector_push(
				arena, &result,
				arena_printf(arena, "%s %s", change->path, change->description));
	return result;
}

static int print_explanation(struct arena *arena, const char *name, struct step_state *state,
                             bool inputs)
{
	strings reasons = find_changes(arena, state);

	printf("%s is %s.\n", text_escape_controls(arena, name),
	       reasons.count ? "stale" : "up to date");
	for (size_t i = 0; i < reasons.count && i < MAX_CHANGES_SHOWN; i++)
		print_line(arena, "because", reasons.items[i]);
	if (reasons.count > MAX_CHANGES_SHOWN)
		print_line(arena, "",
		           arena_printf(arena, "and %zu more", reasons.count - MAX_CHANGES_SHOWN));
	printf("Its command %s because %s.\n", state->was_skipped ? "was last skipped" : "last ran",
	       text_escape_controls(arena, state->reason));
	if (state->unskippable_reason)
		printf("It is never skipped, because %s.\n",
		       text_escape_controls(arena, state->unskippable_reason));
	if (inputs) {
		printf("\nIts command, in %s:\n  %s\n",
		       text_escape_controls(arena, state->working_directory),
		       text_escape_controls(arena, state->command));
		print_dependencies(arena, &state->manifest);
	}
	return reasons.count ? EXIT_FINDINGS : 0;
}

static int run_why(struct arena *arena, void *given, strings operands, struct error *error)
{
	const struct why_options *options = given;
	const char *directory = path_get_cwd(arena);
	struct step_state state;

	if (operands.count != 1) {
		error_format(error, false, "why takes one output; see 'truedep why --help'");
		return EXIT_INTERNAL_ERROR;
	}
	if (!directory) {
		error_format(error, true, "cannot find the working directory");
		return EXIT_INTERNAL_ERROR;
	}

	const char *name = operands.items[0];
	const char *output = path_resolve_parent(arena, path_join(arena, directory, name));

	if (state_find(arena, path_get_directory(arena, output), output, &state) ||
	    state_find(arena, directory, output, &state))
		return print_explanation(arena, name, &state, options->inputs);
	error_format(error, false,
	             "no state for %s; build it with 'truedep build' or 'truedep run', and ask "
	             "from its build directory",
	             name);
	return EXIT_INTERNAL_ERROR;
}

const struct command command_why = {
	.name = "why",
	.usage = "[--inputs] OUT",
	.summary = "Say whether an output is up to date, and why it last ran or was skipped",
	.options = specs,
	.options_size = sizeof(struct why_options),
	.failure = EXIT_INTERNAL_ERROR,
	.run = run_why,
};
