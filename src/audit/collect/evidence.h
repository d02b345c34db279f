/* Chooses the steps to rerun, and derives each step's reads and writes from traces and depfiles. */
#pragma once

#include "audit/collect/scheduler.h"

/* Returns the steps to trace, in dependency order. Adds those with a stored trace to `stored`. */
reruns evidence_select_reruns(struct arena *arena, const struct audit *audit, reruns *stored);

/* Fills the analysis of each step from `list` or from its depfile, and adds coverage warnings. */
void evidence_apply_reruns(struct audit *audit, const reruns *list);
