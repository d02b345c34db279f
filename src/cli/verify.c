/* `truedep verify`: checks a command's trace against inotify. The work is done in src/watch. */
#include "cli/commands.h"
#include "cli/helper.h"
#include "config/settings.h"

struct verify_options {
	strings roots;
	int shim_only;
};

#define FIELD(name) offsetof(struct verify_options, name)

static const struct option_spec specs[] = {
	{"--root", OPTION_LIST, FIELD(roots), "DIR...",
         "directories to watch, with all below them"},
	{"--tracer", OPTION_CHOICE, FIELD(shim_only), TRACER_CHOICES, TRACER_HELP},
	{0},
};

/* In `--root A B -- COMMAND`, the options end at B. No command is a directory, so it is a root. */
static void take_extra_roots(struct arena *arena, strings *roots, strings *command)
{
	struct error unused;
	size_t count = 0;

	while (count < command->count &&
	       helper_resolve_directory(arena, command->items[count], &unused))
		count++;
	if (!count || count + 1 >= command->count || strcmp(command->items[count], "--") != 0)
		return;
	for (size_t i = 0; i < count; i++)
		vector_push(arena, roots, command->items[i]);
	*command = (strings){command->items + count + 1, command->count - count - 1};
}

static int run_verify(struct arena *arena, void *given, strings command, struct error *error)
{
	struct verify_options *options = given;
	const char *directory = helper_resolve_directory(arena, ".", error);
	struct settings settings;

	if (!options->roots.count) {
		error_format(error, false, "there is nothing to watch; give --root DIR");
		return EXIT_INTERNAL_ERROR;
	}
	take_extra_roots(arena, &options->roots, &command);
	vector_each (root, &options->roots)
		if (!(*root = helper_resolve_directory(arena, *root, error)))
			return EXIT_INTERNAL_ERROR;
	if (!directory || !settings_load(arena, directory, &settings, error))
		return EXIT_INTERNAL_ERROR;

	struct tool_settings tool = settings_for_command(arena, &settings, &command);
	const strings lists[] = {options->roots, tool.ignored, command};
	bool shim_only = tool.shim_only || options->shim_only;

	return helper_exec(arena, "verify", shim_only ? "shim" : "auto", lists, COUNT(lists),
	                   error);
}

const struct command command_verify = {
	.name = "verify",
	.usage = "[OPTION]... --root DIR... -- COMMAND [ARG]...",
	.summary = "Name files that were opened while a command ran, but that its trace lacks",
	.options = specs,
	.options_size = sizeof(struct verify_options),
	.takes_command = true,
	.failure = EXIT_INTERNAL_ERROR,
	.run = run_verify,
};
