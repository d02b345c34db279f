/* The environment of the last check, as a salted hash of each variable. */
#pragma once

#include "base/buffer.h"
#include "base/error.h"
#include "base/vector.h"

struct environment_baseline {
	const char *path;
	strings changed_names; /* all current names if there is no baseline; none for another user
	                        */
	struct buffer text;    /* describes the environment; empty for another user */
};

/* `group_name` may be NULL. */
struct environment_baseline environment_baseline_compare(struct arena *arena,
                                                         const char *state_directory,
                                                         const char *group_name,
                                                         char *const *environment);

/* Writes the file if a variable has changed. */
bool environment_baseline_save(const struct environment_baseline *baseline, struct error *error);
