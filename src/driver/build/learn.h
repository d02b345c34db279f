/*
 * Learns the inputs of a step that was built without truedep, from a rerun that is rolled back. The
 * step is stale if the rerun gives other results, and an input is newer than its output. For a
 * deterministic command, a hidden change is enough.
 */
#pragma once

#include "driver/build/rule_run.h"

/* The audit implements these; see audit/learn.h. */
struct rerunner {
	bool (*run)(struct trace *trace, void *context, struct error *error);
	void (*roll_back)(void *context);
	void *context;
	char *const *environment;
};

/*
 * Saves the state of `rule`. If this fails, the caller must still roll back. It leaves `error`
 * alone if the command failed.
 */
bool learn_from_rerun(const struct build_tree *tree, const struct build_rule *rule,
                      const struct rerunner *rerunner, struct error *error);

/* Saves a state without inputs for a step that is not rerun. `dirty_reason` may be NULL. */
bool learn_nothing(const struct build_tree *tree, const struct build_rule *rule,
                   const char *dirty_reason, struct error *error);

/* Where to move a state that no longer describes the last run. It shows which inputs changed. */
const char *learn_get_previous_state_path(struct arena *arena, const char *state_path);

/* Whether `rule` has been built, and has no state. */
bool learn_is_needed(const struct build_tree *tree, const struct build_rule *rule);
