/* Runs or skips a rule through the step engine. */
#pragma once

#include "driver/build/rule.h"
#include "driver/build/tree.h"
#include "step/plan.h"
#include "step/step.h"

struct rule_run {
	struct arena *arena;
	const struct build_tree *tree;
	const struct build_rule *rule;
	strings command; /* followed by a NULL */
	int64_t pass_started_ns;

	/* Optional; for the lines of make's recipes. */
	struct trace_history *history;
	struct step_continuation continuation;
	struct file_stat *old_stats; /* of the outputs, before the first line */
	struct map generated_inputs; /* the prerequisites that this make has just made */
	bool never_runs, has_untraced_work;

	/* Set once the command has started. `trace` is valid only in the engine's callbacks. */
	const struct trace *trace;
	struct step_result result;
};

/* Returns false for truedep's own failure. The command has then run only if `run->trace` is set. */
bool rule_run_execute(struct rule_run *run, struct error *error);

/* Whether the plain tool would have left the step alone. Needs `run->old_stats`. */
bool rule_run_is_up_to_date_by_mtime(const struct rule_run *run);

/* For other ways to run a rule. The caller fills `request.caller`; `request.context` is `run`. */
struct step_request rule_run_create_request(struct rule_run *run);

/* Completes the state of a successful run, while its files are still as it left them. */
void rule_run_complete_state(const struct rule_run *run, struct step_state *state);
