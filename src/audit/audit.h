/*
 * Compares what each step of a build declares with what it uses. Call these functions in order.
 * The stages share model.h, finding.h and project.h, and do not include each other:
 *
 *   collect/  builds, loads the graph, and reruns steps under the tracer
 *   checks/   creates the findings
 *   rank/     estimates their cost, and groups them by cause
 */
#pragma once

#include "audit/model.h"

/*
 * Locks the build directory until the process exits, rolls back the changes of a killed audit,
 * brings the build up to date, and loads the graph and the settings.
 */
bool audit_open(struct arena *arena, const struct audit_options *options, struct audit *audit,
                struct error *error);

/* Two parts of audit_open(), which learn.c also needs. The second rolls back a killed audit. */
int audit_count_processors(void);
bool audit_recover(struct audit *audit, struct error *error);

/* Finds each step's reads and writes. On a terminating signal, rolls back and re-raises it. */
bool audit_collect_evidence(struct audit *audit, struct error *error);

/* Creates the findings, and marks those that the settings accept. */
void audit_run_checks(struct audit *audit);

/* Call after baseline_compare(), since a finding's state affects its rank. */
void audit_rank_findings(struct audit *audit);
