#include "cli/options.h"

#include <limits.h>
#include <stdio.h>

/* Finds the option that `word` names, and the value attached to it as in `-j4` or `--json=x`. */
static const struct option_spec *find_option(const struct command *command, const char *word,
                                             const char **attached)
{
	for (const struct option_spec *spec = command->options; spec->name; spec++) {
		size_t length = strlen(spec->name);
		bool is_long = spec->name[1] == '-';

		if (strncmp(word, spec->name, length) != 0)
			continue;
		*attached = word[length] ? word + length + is_long : NULL;
		if (!word[length] || !is_long || word[length] == '=')
			return spec;
	}
	return NULL;
}

static bool set_choice(const struct option_spec *spec, const char *value, int *field,
                       struct error *error)
{
	const char *choice = spec->value;

	for (*field = 0;; ++*field) {
		size_t length = strcspn(choice, "|");

		if (strlen(value) == length && !strncmp(choice, value, length))
			return true;
		if (!choice[length])
			return error_set(error, "%s takes %s, not '%s'", spec->name, spec->value,
			                 value);
		choice += length + 1;
	}
}

static bool set_number(const struct option_spec *spec, const char *value, int *field,
                       struct error *error)
{
	char *end;
	long number = strtol(value, &end, 10);

	if (*end || number < 1 || number > INT_MAX)
		return error_set(error, "%s takes a whole number from 1 up, not '%s'", spec->name,
		                 value);
	*field = (int)number;
	return true;
}

static bool set_option(struct arena *arena, const struct option_spec *spec, const char *value,
                       void *field, struct error *error)
{
	if (spec->kind == OPTION_FLAG) {
		*(bool *)field = true;
		return !value || error_set(error, "%s takes no value", spec->name);
	}
	if (!value || !*value)
		return error_set(error, "%s needs a value: %s", spec->name, spec->value);
	if (spec->kind == OPTION_CHOICE)
		return set_choice(spec, value, field, error);
	if (spec->kind == OPTION_NUMBER)
		return set_number(spec, value, field, error);
	if (spec->kind == OPTION_LIST || spec->kind == OPTION_WORDS) {
		vector_push(arena, (strings *)field, value);
		return true;
	}
	if (*(const char **)field)
		return error_set(error, "%s is given twice", spec->name);
	*(const char **)field = value;
	return true;
}

static bool has_separator(char *const *words)
{
	while (*words && strcmp(*words, "--") != 0)
		words++;
	return *words;
}

bool options_parse(struct arena *arena, const struct command *command, char **words, void *options,
                   strings *operands, bool *help, struct error *error)
{
	bool options_ended = false;

	for (const char *word; (word = *words++);) {
		const char *value;

		if (options_ended || word[0] != '-' || !word[1]) {
			vector_push(arena, operands, word);
			options_ended |= command->takes_command;
		} else if (!strcmp(word, "--")) {
			options_ended = true;
		} else if (!strcmp(word, "--help") || !strcmp(word, "-h")) {
			*help = true;
		} else {
			const struct option_spec *spec = find_option(command, word, &value);

			if (!spec)
				return error_set(error,
				                 "unknown option '%s'; see 'truedep %s --help'",
				                 word, command->name);
			if (!value && spec->kind != OPTION_FLAG && *words &&
			    strcmp(*words, "--") != 0)
				value = *words++;
			if (!set_option(arena, spec, value, (char *)options + spec->offset, error))
				return false;
			while (spec->kind == OPTION_WORDS && has_separator(words) && **words != '-')
				if (!set_option(arena, spec, *words++,
				                (char *)options + spec->offset, error))
					return false;
		}
	}
	if (command->takes_command && !operands->count && !*help)
		return error_set(error, "no command to run; put it after '--'");
	vector_push(arena, operands, NULL);
	operands->count--;
	return true;
}

void options_print_help(const struct command *command)
{
	enum {
		HELP_COLUMN = 30
	};

	printf("Usage: truedep %s %s\n\n", command->name, command->usage);
	if (command->summary)
		printf("%s.\n\n", command->summary);
	for (const struct option_spec *spec = command->options; spec->help; spec++) {
		int width = printf("  %s %s", spec->name, spec->value ? spec->value : "");

		printf("%*s %s\n", width < HELP_COLUMN ? HELP_COLUMN - width : 0, "", spec->help);
	}
}
