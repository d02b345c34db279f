/* One line of a recipe, as make describes it to `truedep build-step`. */
#pragma once

#include "driver/build/rule.h"

struct make_line {
	struct build_rule rule; /* without its recipe, and so far without its prerequisites */
	const char *text;       /* see rule_normalize_line() */
	unsigned kinds;         /* see graph/role.h */
	bool only_prints;
	const char *inputs, *newer_inputs; /* `$^` and `$?`; NULL if too long */
};

/* Call before pass_leave_environment(). Returns false if `command` is not from a recipe. */
bool make_line_read(struct arena *arena, const strings *command, struct make_line *line);

/* Returns the paths of the space-separated `names`, which may be NULL. */
strings make_line_resolve_names(struct arena *arena, const struct make_line *line,
                                const char *names);

/* Returns the path of the first prerequisite, or NULL. */
const char *make_line_get_first_input(struct arena *arena, const struct make_line *line);

/* Sets the variable that tells a sub-make of this line the targets around it. */
void make_line_export_parents(struct arena *arena, const struct make_line *line,
                              bool includes_target);
