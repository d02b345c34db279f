/* Prepares a build for the reruns of its steps. */
#pragma once

#include "audit/model.h"
#include "graph/role.h"
#include "undo/undo.h"

/*
 * Locks the directories that steps are known to write in, until the process exits. Returns true if
 * it waited for another audit, in which case the build may have changed since it was loaded.
 */
bool lock_directories(struct audit *audit);

/*
 * Builds until the number of dirty steps stops falling, and loads the graph. A failed step is not
 * an error.
 */
bool audit_build_and_load(struct audit *audit, struct error *error);

/* Loads the graph without building. */
bool audit_load_graph(struct audit *audit, struct error *error);

/* Like audit_load_graph(), but excludes no maintenance target. */
bool audit_load_goals(struct audit *audit, const strings *arguments, enum load_depth depth,
                      struct error *error);

/* Fills the step graphs and each step's role and scope, from `graph` and `goals`. */
void audit_classify_steps(struct audit *audit);

/* Sets `audit->goals` to the nodes of `names`, or to the defaults of the loaded graph. */
bool goals_find(struct audit *audit, const strings *names, struct error *error);

/* Returns arguments that build the goals without maintenance targets; adds a coverage warning. */
strings goals_get_arguments(struct audit *audit);

/* Sets each audited step's `forced_by` and `dirty_reason`. Returns the number of dirty steps. */
size_t dirty_reason_scan(struct audit *audit);

/* Returns the undo options for the audit's reruns, with a callback that invalidates steps. */
struct undo_options invalidate_get_undo_options(struct audit *audit);
