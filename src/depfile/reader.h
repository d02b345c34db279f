/*
 * Parses depfiles as compilers write them and ninja reads them:
 *
 *   TARGET...: INPUT... \
 *     INPUT...
 *
 * `$$` is `$`. A backslash escapes a space, `#` or `:`. A line that starts with `#` is a comment.
 */
#pragma once

#include "base/vector.h"

struct depfile_rule {
	strings targets, inputs;
};

typedef VECTOR(struct depfile_rule) depfile_rules;

/* Appends the rules that have a target. Returns false if the text has words but no rule. */
bool depfile_parse(struct arena *arena, const char *text, size_t size, depfile_rules *rules);

/* Like depfile_parse(), but also returns false if `path` is unreadable. */
bool depfile_read(struct arena *arena, const char *path, depfile_rules *rules);
