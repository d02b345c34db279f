/* Dispatches to the subcommands. docs/architecture.md follows one through the directories. */
#include "base/log.h"
#include "cli/commands.h"
#include "tool_shim/build_pass.h"

#include <stdio.h>

static const struct command *const commands[] = {
	&command_build,  &command_run,   &command_check,      &command_trace,
	&command_why,    &command_audit, &command_watch,      &command_make_hook,
	&command_verify, &command_cmake, &command_make_check, &command_build_step,
};

static int failure_status = EXIT_OWN_FAILURE;

static void exit_out_of_memory(void)
{
	fputs("truedep: out of memory\n", stderr);
	_exit(failure_status);
}

static void print_overview(FILE *stream)
{
	fputs("Usage: truedep COMMAND [OPTION]...\n\n", stream);
	for (size_t i = 0; i < COUNT(commands); i++)
		if (commands[i]->summary)
			fprintf(stream, "  %-8s%s\n", commands[i]->name, commands[i]->summary);
	fputs("\n'truedep COMMAND --help' lists a command's options.\n", stream);
}

static int dispatch_command(struct arena *arena, char **words, struct error *error)
{
	for (size_t i = 0; i < COUNT(commands); i++) {
		const struct command *command = commands[i];
		strings operands = {0};
		bool help = false;

		if (strcmp(*words, command->name) != 0)
			continue;
		failure_status = command->failure;

		void *options = arena_alloc(arena, command->options_size);

		if (!options_parse(arena, command, words + 1, options, &operands, &help, error))
			return command->failure;
		if (!help)
			return command->run(arena, options, operands, error);
		options_print_help(command);
		return 0;
	}
	error_format(error, false, "unknown command '%s'; see 'truedep --help'", *words);
	return EXIT_OWN_FAILURE;
}

int main(int argc, char **argv)
{
	static struct arena arena; /* it lasts as long as the process */
	struct error error;
	int status = 0;

	error.message[0] = '\0';
	arena_exhausted = exit_out_of_memory;
	log_open(getenv("TRUEDEP_LOG"));
	if (argc && build_tool_identify(argv[0])) {
		status = build_run_as_tool(&arena, (strings){(const char **)argv, (size_t)argc},
		                           &error);
	} else if (argc < 2) {
		print_overview(stderr);
		status = EXIT_OWN_FAILURE;
	} else if (!strcmp(argv[1], "--help") || !strcmp(argv[1], "-h")) {
		print_overview(stdout);
	} else if (!strcmp(argv[1], "--version")) {
		puts("truedep " TRUEDEP_VERSION);
	} else {
		status = dispatch_command(&arena, argv + 1, &error);
	}
	if (*error.message)
		log_message("%s", error.message);
	return status;
}
