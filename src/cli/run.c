/* `truedep run`: runs or skips a generator, and writes its depfile. */
#include "cli/commands.h"
#include "depfile/depfile.h"
#include "driver/caller.h"

#define FIELD(name) offsetof(struct step_options, name)

static const struct option_spec specs[] = {
	{"-o", OPTION_WORDS, FIELD(outputs), "OUT...",
         "outputs; the first is the depfile's target"},
	{"--stdout", OPTION_TEXT, FIELD(stdout_path), "OUT",
         "an output that gets stdout, on success only"},
	{"-d", OPTION_TEXT, FIELD(depfile), "DEPFILE",
         "the depfile (default: the first output plus .d)"},
	{"--format", OPTION_CHOICE, FIELD(format), DEPFILE_FORMATS,
         "who reads it (default: ninja, also for Meson)"},
	{"--restat", OPTION_FLAG, FIELD(restat), NULL,
         "an output with unchanged bytes keeps its timestamp"},
	{"--input", OPTION_LIST, FIELD(inputs), "FILE",
         "a dependency that the command does not read"},
	{"--ignore", OPTION_LIST, FIELD(ignored), "GLOB", "paths that are not dependencies"},
	{"--build-dir", OPTION_TEXT, FIELD(build_directory), "DIR",
         "a build tree that is apart from the sources"},
	{"--always-check", OPTION_FLAG, FIELD(always_check), NULL,
         "check the recorded inputs in every build"},
	{"--force", OPTION_FLAG, FIELD(force), NULL, "never skip the command"},
	{"--tracer", OPTION_CHOICE, FIELD(shim_only), TRACER_CHOICES, TRACER_HELP},
	{0},
};

static int run_generator(struct arena *arena, void *options, strings command, struct error *error)
{
	struct step_request request = {.options = *(struct step_options *)options,
	                               .command = command};
	struct step_result result;

	if (!caller_describe(arena, &request, error) || !run_step(arena, &request, &result, error))
		return EXIT_OWN_FAILURE;
	return propagate_exit_status(result, command.items[0], error);
}

const struct command command_run = {
	.name = "run",
	.usage = "[OPTION]... -- COMMAND [ARG]...",
	.summary = "Run a generator and write its true dependencies to a depfile",
	.options = specs,
	.options_size = sizeof(struct step_options),
	.takes_command = true,
	.failure = EXIT_OWN_FAILURE,
	.run = run_generator,
};
