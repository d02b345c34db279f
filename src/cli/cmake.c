/* `truedep cmake`, which is hidden: the rules of the CMake package run it. */
#include "cli/commands.h"
#include "driver/cmake_check.h"
#include "driver/cmake_step.h"

struct cmake_options {
	bool check;
	int line;
	const char *tag, *make, *signal;
};

#define FIELD(name) offsetof(struct cmake_options, name)

static const struct option_spec specs[] = {
	{"--check", OPTION_FLAG, FIELD(check), NULL, "decide whether make should start the rule"},
	{"--signal", OPTION_TEXT, FIELD(signal), "FILE",
         "check the build directory RULE, and update FILE"},
	{"--line", OPTION_NUMBER, FIELD(line), "N", "which COMMAND this is, under Makefiles"},
	{"--tag", OPTION_TEXT, FIELD(tag), "TEXT", "ignored; it changes when the program does"},
	{"--make", OPTION_TEXT, FIELD(make), "MAKE", "keeps make's jobserver for an earlier line"},
	{0},
};

static int run_cmake(struct arena *arena, void *given, strings operands, struct error *error)
{
	const struct cmake_options *options = given;
	struct cmake_rule rule;

	if (operands.count != 1) {
		error_format(error, false, "cmake takes one rule; see 'truedep cmake --help'");
		return EXIT_OWN_FAILURE;
	}
	if (options->signal)
		return cmake_check_build(arena, operands.items[0], options->signal, error)
		               ? 0
		               : EXIT_OWN_FAILURE;
	if (!cmake_rule_load(arena, operands.items[0], &rule, error))
		return EXIT_OWN_FAILURE;
	if (options->check && rule.trigger)
		return cmake_step_check(arena, &rule, error) ? 0 : EXIT_OWN_FAILURE;
	return cmake_step_run(arena, &rule, (size_t)options->line, options->make, error);
}

const struct command command_cmake = {
	.name = "cmake",
	.usage = "[OPTION]... RULE",
	.options = specs,
	.options_size = sizeof(struct cmake_options),
	.failure = EXIT_OWN_FAILURE,
	.run = run_cmake,
};
