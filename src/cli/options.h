/* Command lines, parsed from one table for each command, which also gives its --help. */
#pragma once

#include "base/error.h"
#include "base/vector.h"

enum option_kind {
	OPTION_FLAG,   /* sets a bool */
	OPTION_TEXT,   /* sets a const char *, once */
	OPTION_LIST,   /* appends to a `strings` */
	OPTION_WORDS,  /* the same, and takes further values if a `--` follows */
	OPTION_NUMBER, /* sets an int, from 1 up */
	OPTION_CHOICE, /* sets an int to the value's position in `value`, which reads "a|b|c" */
};

struct option_spec {
	const char *name; /* "-o" or "--stdout" */
	enum option_kind kind;
	size_t offset;     /* of its field in the command's own structure */
	const char *value; /* what --help calls the value; NULL for a flag */
	const char *help;  /* NULL hides it, and all after it, from --help */
};

/* One subcommand. */
struct command {
	const char *name;
	const char *usage;                 /* what follows the name */
	const char *summary;               /* NULL hides it from --help */
	const struct option_spec *options; /* ends with a zeroed entry */
	size_t options_size;               /* of the structure that they fill */
	bool takes_command;                /* the first operand ends the options */
	int failure;                       /* the exit status for its own failures */

	/*
	 * Returns the exit status. If it fills `error`, that is printed as one line.
	 * `operands.items` ends with a NULL, so it serves as an argv.
	 */
	int (*run)(struct arena *arena, void *options, strings operands, struct error *error);
};

/* Fills `options` and `operands` from the words after the command's name, or sets `help`. */
bool options_parse(struct arena *arena, const struct command *command, char **words, void *options,
                   strings *operands, bool *help, struct error *error);

void options_print_help(const struct command *command);
