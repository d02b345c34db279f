/* Estimates the cost of findings, and groups them by the change that would fix them. */
#pragma once

#include "audit/model.h"

/* Sets each step's `seconds`, the audit's `timing`, and the cost of each unused ordering. */
void timing_estimate(struct audit *audit);

/* Fills each finding's `seconds`, each file's waste and `commit_count`, and `costly`. */
void cost_estimate_findings(struct audit *audit);

/*
 * Returns the graph in which each step depends on exactly what it uses. A step with unknown reads
 * keeps its declared inputs and, if `with_ordering`, its ordering.
 */
struct step_graph cost_build_true_graph(struct arena *arena, struct audit *audit,
                                        bool with_ordering);

/* Fills the audit's `causes`, and each open or known finding's `cause`. Needs their costs. */
void cause_group_findings(struct audit *audit);

/* Fills a cause's message, consequence and remedy from its findings. */
void cause_explain(const struct audit *audit, struct cause *cause);

struct glob {
	const char *directory; /* NULL if there is no glob */
	const char *suffix;    /* with its dot */
	bool recursive;
};

/* Finds the widest glob that matches `file`. `glob` holds the previous result for `step`. */
void globs_find(struct audit *audit, const struct step *step, const struct file *file,
                struct glob *glob);

/* Returns the line that defines `step`. Its `path` is NULL if that is unknown. */
struct location locate_step(struct audit *audit, const struct step *step);

/* Returns where the finding's `name`, if any, follows its step's definition; else that line. */
struct location locate_finding(struct audit *audit, const struct finding *finding);

/* Returns where `glob` is written, or else `step`'s definition. */
struct location locate_glob(struct audit *audit, const struct step *step, const struct glob *glob);
