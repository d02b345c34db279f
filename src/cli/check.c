/* `truedep check`, and the hidden form of it that depfiles for make run. */
#include "driver/check.h"
#include "base/file.h"
#include "base/path.h"
#include "base/text.h"
#include "cli/commands.h"
#include "config/path_filter.h"
#include "depfile/depfile.h"

#include <stdio.h>

struct check_options {
	bool dry_run, backdate;
};

static const struct option_spec specs[] = {
	{"--backdate", OPTION_FLAG, offsetof(struct check_options, backdate), NULL,
         "give TARGET an old mtime, so that $? is complete"},
	{"--dry-run", OPTION_FLAG, offsetof(struct check_options, dry_run), NULL,
         "change nothing; list the stale outputs, and exit with 1 if any"},
	{0},
};

static bool check_directory(struct arena *arena, const strings *operands, bool is_dry_run,
                            stale_steps *steps, struct error *error)
{
	if (operands->count != 1)
		return error_set(error,
		                 "check takes one build directory; see 'truedep check --help'");

	const char *directory = path_real(arena, arena_printf(arena, "%s/.", operands->items[0]));

	if (!directory)
		return error_system(error, "cannot check %s", operands->items[0]);

	const struct check_request request = {path_join(arena, directory, STATE_DIRECTORY_NAME),
	                                      .is_dry_run = is_dry_run};

	/* The first build's check records the environment that its steps will have. */
	if (!is_dry_run && path_exists_in(arena, directory, "build.ninja"))
		file_make_git_ignored_directory(request.state_directory);
	return check_build(arena, &request, steps, error);
}

static int run_check(struct arena *arena, void *given, strings operands, struct error *error)
{
	const struct check_options *options = given;
	strings lines = {0};
	stale_steps steps;

	if (!check_directory(arena, &operands, options->dry_run, &steps, error))
		return EXIT_INTERNAL_ERROR;
	if (!options->dry_run)
		return 0;
	vector_each (step, &steps)
		vector_push(arena, &lines,
		            arena_printf(arena, "%s: %s", step->output ?: step->stamp_path,
		                         step->reason));
	strings_sort_unique(&lines);
	vector_each (line, &lines)
		puts(text_escape_controls(arena, *line));
	return lines.count ? EXIT_FINDINGS : 0;
}

const struct command command_check = {
	.name = "check",
	.usage = "[--dry-run] BUILD_DIR",
	.summary =
		"Compare each step's inputs by content, and make the next build rerun stale steps",
	.options = specs + 1,
	.options_size = sizeof(struct check_options),
	.failure = EXIT_INTERNAL_ERROR,
	.run = run_check,
};

static int run_make_check(struct arena *arena, void *given, strings operands, struct error *error)
{
	const struct check_options *options = given;
	const char *path = path_real(arena, operands.items[0]);
	stale_steps steps = {0};

	if (path && options->backdate && !options->dry_run)
		file_backdate(path, FILE_INVALIDATED_MTIME_NS);
	if (!path || options->backdate)
		return 0;
	for (size_t i = 2; i < operands.count; i++)
		putenv((char *)operands.items[i]);
	if (!check_build(arena, &(struct check_request){path, operands.items[1], options->dry_run},
	                 &steps, error))
		return EXIT_INTERNAL_ERROR;
	vector_each (step, &steps)
		if (options->dry_run || step->needs_complete_run)
			puts(path_get_name(step->stamp_path));
	return 0;
}

const struct command command_make_check = {
	.name = DEPFILE_CHECK_COMMAND,
	.usage = "[--dry-run] {STATE_DIRECTORY GROUP [NAME=VALUE]... | --backdate TARGET}",
	.options = specs,
	.options_size = sizeof(struct check_options),
	.takes_command = true,
	.failure = EXIT_INTERNAL_ERROR,
	.run = run_make_check,
};
