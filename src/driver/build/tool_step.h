/* `truedep build-step`: a command that the tool of a pass has started. */
#pragma once

#include "driver/build/pass.h"
#include "driver/build/rule_run.h"

struct tool_step {
	struct arena *arena;
	struct build_pass *pass;
	const char *pass_path;
	const char *process_id; /* of the tool */
	struct build_tree tree;
	strings command; /* followed by a NULL */
};

/* Traces or skips the command, or replaces this process with it. */
struct step_result tool_step_start(struct arena *arena, const char *pass_path,
                                   const char *process_id, strings command);

/* Returns only if `command` cannot be started. */
struct step_result tool_step_exec(const strings *command);

/* Lets the tool see the true mtime of an output from now on. */
void tool_step_cancel_override(const struct tool_step *step, const struct file_stat *output);

/* Fills the common fields of a run of `rule`. */
struct rule_run tool_step_create_run(const struct tool_step *step, const struct build_rule *rule);

/* If truedep fails, this sets the pass's warning, and the command still runs. */
struct step_result tool_step_run(const struct tool_step *step, struct rule_run *run);
