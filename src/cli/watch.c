/* `truedep watch`: rebuilds whenever a true input changes. The work is done in src/watch. */
#include "cli/commands.h"
#include "cli/helper.h"

struct watch_options {
	int jobs;
};

static const struct option_spec specs[] = {
	{"-j", OPTION_NUMBER, offsetof(struct watch_options, jobs), "N",
         "run N steps at once (default: as the build tool does)"},
	{0},
};

static int run_watch(struct arena *arena, void *given, strings operands, struct error *error)
{
	const struct watch_options *options = given;

	if (!operands.count) {
		error_format(error, false,
		             "watch takes a build directory; see 'truedep watch --help'");
		return EXIT_INTERNAL_ERROR;
	}
	if (!(operands.items[0] = helper_resolve_directory(arena, operands.items[0], error)))
		return EXIT_INTERNAL_ERROR;
	return helper_exec(arena, "watch",
	                   options->jobs ? arena_printf(arena, "%d", options->jobs) : "", &operands,
	                   1, error);
}

const struct command command_watch = {
	.name = "watch",
	.usage = "[-j N] BUILD_DIR [TARGET]...",
	.summary = "Build, and build again whenever a true input changes",
	.options = specs,
	.options_size = sizeof(struct watch_options),
	.failure = EXIT_INTERNAL_ERROR,
	.run = run_watch,
};
