/* String matching, quoting and escaping. */
#pragma once

#include "base/arena.h"

#include <jansson.h>

static inline bool text_starts_with(const char *text, const char *prefix)
{
	return !strncmp(text, prefix, strlen(prefix));
}

static inline bool text_ends_with(const char *text, const char *suffix)
{
	size_t length = strlen(text), suffix_length = strlen(suffix);

	return length >= suffix_length && !strcmp(text + length - suffix_length, suffix);
}

/* Returns the terminated string at `*next` and advances past it; or "" from `end` on. */
static inline const char *text_read_next(const char **next, const char *end)
{
	const char *text = *next < end ? *next : "";

	*next += *next < end ? strlen(text) + 1 : 0;
	return text;
}

/* Replaces control characters with \xNN. May return `text` itself. */
const char *text_escape_controls(struct arena *arena, const char *text);

/* May return `text` itself. */
const char *text_quote_for_shell(struct arena *arena, const char *text);

/* If `text` is not UTF-8, backslashes and non-ASCII bytes become \xNN. */
json_t *text_to_json(const char *text);

/* Whether `text` is a word of the space-separated `list`. */
bool text_is_one_of(const char *text, const char *list);

/* Whether a word of `command` is the absolute `path` or a suffix of its components. */
bool text_names_path(const char *command, const char *path);
