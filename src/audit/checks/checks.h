/* The checks, which add findings. They are called in this order. */
#pragma once

#include "audit/model.h"

/* Whether only the timestamp of the generated `file` matters. */
bool check_is_stamp_file(const struct file *file);

static inline void check_add_query(struct arena *arena, reachability_queries *list,
                                   const struct step *step, const steps *targets, bool *result)
{
	vector_push(arena, list, (struct reachability_query){step, targets, result});
}

/* undeclared-output, output-conflict, never-settles and failed-step */
void check_outputs(struct audit *audit);

/* missing-input, unordered-input, unused-input; sets `rerun_graph`, `always_runs`, `is_stamp` */
void check_inputs(struct audit *audit);

/* unused-ordering */
void check_ordering(struct audit *audit);
