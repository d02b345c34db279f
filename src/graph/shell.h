/* A partial sh parser that finds the simple commands in a line. It performs no expansion. */
#pragma once

#include "base/vector.h"

struct shell_command {
	strings words;           /* unquoted; without keywords, assignments, `env` and the like */
	strings raw_words;       /* `words` with their original quoting */
	const char *start, *end; /* range in the line, including redirections */
	bool writes_file;        /* through a redirection */
};

typedef VECTOR(struct shell_command) shell_commands;

/* Appends to `commands`. A bare redirection has no `words`. */
void shell_split(struct arena *arena, const char *line, shell_commands *commands);
shell_commands shell_split_lines(struct arena *arena, const strings *lines);

/* Returns the words of `line`, or none if running it requires a shell. */
strings shell_split_plain_command(struct arena *arena, const char *line);

/* Returns a line that runs `words`. */
const char *shell_join_words(struct arena *arena, const strings *words);

/* The words that run `text`, however long it is, followed by a NULL. */
strings shell_make_argv(struct arena *arena, const char *shell, const char *text);

/* Returns the basename of the first word, or "". */
const char *shell_program(const struct shell_command *command);

/* Whether it cannot modify a file: `cd`, `echo`, `test` and so on, without a redirection. */
bool shell_is_idle(const struct shell_command *command);
bool shell_only_prints(const struct shell_command *command);
bool shell_line_is_read_only(const char *line);

bool shell_is_make(const struct shell_command *command);

/*
 * Prefixes each make command in `line` with `hook_command`, and replaces the others with `true`
 * unless they are read-only. Returns NULL if there is no make command.
 */
const char *shell_intercept_make(struct arena *arena, const char *line, const char *hook_command);

/* Replaces each make command in `line` with `true`. */
const char *shell_remove_make(struct arena *arena, const char *line);

/* Returns the commands of `lines`, except those that only print, for comparison. */
const char *shell_normalize_recipe(struct arena *arena, const strings *lines);
