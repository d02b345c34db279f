#include "driver/build/tool_command.h"

#include "base/path.h"
#include "base/text.h"
#include "config/environment.h"

#include <ctype.h>
#include <getopt.h>

enum {
	OPERAND = 1, /* what getopt_long() returns for one, if the option string starts with `-` */
	OPTION_UNUSED = 256
};

/* Only options that matter or that take a value. getopt_long() passes over unknown ones. */
static const struct option make_options[] = {
	{"assume-new", required_argument, NULL, 'W'},
	{"assume-old", required_argument, NULL, 'o'},
	{"directory", required_argument, NULL, 'C'},
	{"dry-run", no_argument, NULL, 'n'},
	{"environment-overrides", no_argument, NULL, 'e'},
	{"eval", required_argument, NULL, 'E'},
	{"file", required_argument, NULL, 'f'},
	{"help", no_argument, NULL, 'h'},
	{"include-dir", required_argument, NULL, 'I'},
	{"jobs", optional_argument, NULL, 'j'},
	{"jobserver-style", required_argument, NULL, OPTION_UNUSED},
	{"just-print", no_argument, NULL, 'n'},
	{"load-average", optional_argument, NULL, 'l'},
	{"makefile", required_argument, NULL, 'f'},
	{"max-load", optional_argument, NULL, 'l'},
	{"new-file", required_argument, NULL, 'W'},
	{"no-builtin-rules", no_argument, NULL, 'r'},
	{"no-builtin-variables", no_argument, NULL, 'R'},
	{"old-file", required_argument, NULL, 'o'},
	{"print-data-base", no_argument, NULL, 'p'},
	{"print-targets", no_argument, NULL, 'p'},
	{"question", no_argument, NULL, 'q'},
	{"recon", no_argument, NULL, 'n'},
	{"touch", no_argument, NULL, 't'},
	{"version", no_argument, NULL, 'v'},
	{"what-if", required_argument, NULL, 'W'},
	{0},
};

static const struct option ninja_options[] = {
	{"help", no_argument, NULL, 'h'},
	{"status", required_argument, NULL, OPTION_UNUSED},
	{"version", no_argument, NULL, 'h'},
	{0},
};

static void raise_mode(struct tool_command *command, enum tool_mode mode)
{
	command->mode = mode > command->mode ? mode : command->mode;
}

static void add_operand(struct arena *arena, struct tool_command *command, const char *word)
{
	vector_push(arena, &command->graph_arguments, word);
	if (command->tool == TOOL_MAKE && strchr(word, '='))
		vector_push(arena, &command->assignments, word);
	else
		command->has_goals = true;
}

static void apply_make_option(struct arena *arena, struct tool_command *command, int letter,
                              const char *next_word)
{
	if (letter == 'C')
		command->directory = path_join(arena, command->directory, optarg);
	else if (letter == 'f')
		command->file = optarg;
	else if (strchr("nq", letter))
		raise_mode(command, MODE_DRY_RUN);
	else if (strchr("hptv", letter))
		raise_mode(command, MODE_OTHER);
	else if (strchr("jl", letter) && !optarg && next_word &&
	         (isdigit((unsigned char)*next_word) || *next_word == '.') &&
	         !next_word[strspn(next_word, ".0123456789")])
		optind++;
	if (strchr("eEfIorR", letter))
		vector_push(
			arena, &command->graph_arguments,
			arena_printf(arena, "-%c%s", letter, strchr("erR", letter) ? "" : optarg));
	command->has_goals |= letter == 'E';
}

static void apply_ninja_option(struct tool_command *command, int letter)
{
	if (letter == 'C')
		command->directory = optarg;
	else if (letter == 'f')
		command->file = optarg;
	else if (letter == 'n')
		raise_mode(command, MODE_DRY_RUN);
	else if (strchr("ht", letter) || (strchr("dw", letter) && !strcmp(optarg, "list")))
		raise_mode(command, MODE_OTHER);
}

struct tool_command tool_command_parse(struct arena *arena, const char *program,
                                       const strings *words, char *const *environment)
{
	struct tool_command command = {.tool = build_tool_identify(program), .directory = "."};
	const bool is_make = command.tool == TOOL_MAKE;
	int letter;

	if (!command.tool)
		return command;
	if (is_make && environment_has_make_option(environment, "nq"))
		raise_mode(&command, MODE_DRY_RUN);
	if (is_make && environment_has_make_option(environment, "pt"))
		raise_mode(&command, MODE_OTHER);
	for (optind = opterr = 0;
	     (letter = getopt_long((int)words->count, (char *const *)words->items,
	                           is_make ? "-C:E:ef:hI:j::l::nO::o:pqRrtvW:"
	                                   : "-C:d:f:hj:k:l:nt:w:",
	                           is_make ? make_options : ninja_options, NULL)) != -1;) {
		if (letter == OPERAND)
			add_operand(arena, &command, optarg);
		else if (letter != OPTION_UNUSED && is_make)
			apply_make_option(arena, &command, letter, words->items[optind]);
		else if (letter != OPTION_UNUSED)
			apply_ninja_option(&command, letter);
	}
	for (size_t i = (size_t)optind; i < words->count; i++)
		add_operand(arena, &command, words->items[i]);
	return command;
}

bool tool_command_starts_tool(const strings *words)
{
	const char *name = path_get_name(words->items[0]);

	return words->count > 1 &&
	       ((text_starts_with(name, "cmake") && !strcmp(words->items[1], "--build")) ||
	        (text_starts_with(name, "meson") && !strcmp(words->items[1], "compile")));
}

static bool is_other_program(struct arena *arena, const char *path)
{
	struct stat status;

	return !access(path, X_OK) && !stat(path, &status) && S_ISREG(status.st_mode) &&
	       strcmp(path_get_name(path_real(arena, path) ?: path), "truedep") != 0;
}

const char *tool_command_find_program(struct arena *arena, const char *name)
{
	char *rest = arena_strdup(arena, getenv("PATH") ?: "/bin:/usr/bin");

	if (strchr(name, '/') && (access(name, X_OK) || is_other_program(arena, name)))
		return name;
	for (const char *directory; (directory = strsep(&rest, ":"));) {
		const char *path =
			path_join(arena, *directory ? directory : ".", path_get_name(name));

		if (is_other_program(arena, path))
			return path;
	}
	/* CMake prefers the gmake link, which the system may have no program for. */
	if (!strcmp(path_get_name(name), "gmake"))
		return tool_command_find_program(arena, "make");
	errno = ENOENT;
	return NULL;
}
