/* `truedep build`, and the hidden command through which its tool starts each step. */
#include "driver/build/build.h"
#include "audit/learn.h"
#include "base/file.h"
#include "base/path.h"
#include "cli/commands.h"
#include "driver/build/tool_step.h"

struct build_options {
	bool all;
	const char *program, *changed_list;
};

static const struct option_spec specs[] = {
	{"--all", OPTION_FLAG, offsetof(struct build_options, all), NULL,
         "trace compile and link steps too"},
	/* For the tool shim: the file to execute. For watch: see watch/hidden_changes.h. */
	{"--program", OPTION_TEXT, offsetof(struct build_options, program), "PATH"},
	{"--changed", OPTION_TEXT, offsetof(struct build_options, changed_list), "FILE"},
	{0},
};

static int start_build(struct arena *arena, struct build_request request, struct error *error)
{
	struct step_result result;

	request.learn = audit_learn_inputs;
	return build_run(arena, &request, &result, error)
	               ? propagate_exit_status(result, request.command.items[0], error)
	               : EXIT_OWN_FAILURE;
}

int build_run_as_tool(struct arena *arena, strings command, struct error *error)
{
	/* make starts its sub-makes by this name. */
	command.items[0] = path_get_name(command.items[0]);
	return start_build(arena, (struct build_request){command, .is_implicit = true}, error);
}

static int run_build(struct arena *arena, void *given, strings command, struct error *error)
{
	const struct build_options *options = given;
	struct build_request request = {command, options->program, options->all};
	size_t size;
	char *list = options->changed_list
	                     ? file_read(arena, options->changed_list, INT32_MAX, &size)
	                     : NULL;

	for (char *record = list; list && record < list + size; record += strlen(record) + 1) {
		const int64_t mtime_ns = strtoll(record, &record, 10);

		vector_push(arena, &request.assumed_mtimes,
		            (struct assumed_mtime){record, mtime_ns});
	}
	return start_build(arena, request, error);
}

const struct command command_build = {
	.name = "build",
	.usage = "[--all] -- COMMAND [ARG]...",
	.summary = "Run ninja, make, cmake --build or meson compile with true dependencies",
	.options = specs,
	.options_size = sizeof(struct build_options),
	.takes_command = true,
	.failure = EXIT_OWN_FAILURE,
	.run = run_build,
};

static int run_build_step(struct arena *arena, void *unused, strings operands, struct error *error)
{
	(void)unused;
	if (operands.count < 3) {
		error_format(error, false, "run 'truedep build' instead");
		return EXIT_OWN_FAILURE;
	}

	const strings command = {operands.items + 2, operands.count - 2};

	return propagate_exit_status(
		tool_step_start(arena, operands.items[0], operands.items[1], command),
		command.items[0], error);
}

const struct command command_build_step = {
	.name = BUILD_STEP_COMMAND,
	.usage = "PASS PROCESS_ID COMMAND [ARG]...",
	.options = specs + COUNT(specs) - 1,
	.takes_command = true,
	.failure = EXIT_OWN_FAILURE,
	.run = run_build_step,
};
