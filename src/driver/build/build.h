/*
 * `truedep build`: true dependencies for a ninja or make build whose files do not mention truedep.
 *
 *   prepare.c    checks the steps, learns those without a state, and invalidates the stale ones
 *   pass.c       runs the tool, whose shim starts each command as `truedep build-step`
 *   tool_step.c  finds the command's rule, through ninja_rules.c or make_step.c
 *   rule_run.c   hands the rule to run_step()
 *   review.c     examines the result, and may ask for another pass
 */
#pragma once

#include "driver/build/coverage.h"
#include "driver/build/rule.h"
#include "driver/build/tree.h"
#include "step/step.h"

/* Reruns steps that have no state, which takes the audit's machinery; see audit/learn.h. */
struct learn_request {
	const struct build_tree *tree;
	const struct build *build;
	const struct build_rule *configure_rule; /* the only step to rerun, or NULL */
	strings arguments;                       /* for load_build() */
	int64_t known_until_ns;    /* any step that was built before this has a state */
	struct coverage *coverage; /* receives the outputs of make's steps */
};

/* The tool takes the file for modified at this time, whatever its mtime. */
struct assumed_mtime {
	const char *path;
	int64_t mtime_ns;
};

struct build_request {
	strings command;     /* followed by a NULL */
	const char *program; /* to execute; NULL to search for the command's */
	bool traces_all;
	bool is_implicit; /* the user typed only the tool's name, so the tool reports bad arguments
	                   */
	VECTOR(struct assumed_mtime) assumed_mtimes;
	bool (*learn)(const struct learn_request *request, struct error *error);
};

/* Returns false if the request is invalid. After any other failure, the tool still runs. */
bool build_run(struct arena *arena, const struct build_request *request, struct step_result *result,
               struct error *error);
