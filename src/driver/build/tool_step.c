#include "driver/build/tool_step.h"

#include "base/file.h"
#include "driver/build/make_step.h"
#include "driver/build/ninja_rules.h"

struct step_result tool_step_exec(const strings *command)
{
	execvp(command->items[0], (char *const *)command->items);
	return step_result_from_errno(errno);
}

void tool_step_cancel_override(const struct tool_step *step, const struct file_stat *output)
{
	struct mtime_override *override =
		build_pass_find_override(step->pass, output->inode, output->ctime_ns);

	if (override)
		override->is_cancelled = true;
}

struct rule_run tool_step_create_run(const struct tool_step *step, const struct build_rule *rule)
{
	return (struct rule_run){step->arena, &step->tree, rule, step->command,
	                         step->pass->started_ns};
}

struct step_result tool_step_run(const struct tool_step *step, struct rule_run *run)
{
	struct error error;

	if (rule_run_execute(run, &error))
		return run->result;
	pass_set_warning(step->pass, error.message);
	if (run->never_runs)
		return (struct step_result){0};
	return run->trace ? run->result : tool_step_exec(&run->command);
}

static struct step_result start_ninja_step(const struct tool_step *step)
{
	struct ninja_rules rules;
	struct build_rule rule;
	size_t size;

	pass_leave_environment(step->arena, step->pass);
	if (!ninja_rules_open(step->arena, &step->tree, &rules) ||
	    !ninja_rules_find(step->arena, &rules, step->command.items[step->command.count - 1],
	                      &rule) ||
	    (rule.is_likely_action && !S_ISREG(file_stat_get(rule.outputs.items[0]).mode)))
		return tool_step_exec(&step->command);

	const char *response =
		rule.response_file ? file_read(step->arena, rule.response_file, INT32_MAX, &size)
				   : NULL;
	const struct file_stat output = file_stat_get(rule.outputs.items[0]);
	struct rule_run run = tool_step_create_run(step, &rule);

	tool_step_cancel_override(step, &output);
	if (response && *response)
		vector_push(step->arena, &rule.rule.recipe, response);
	return tool_step_run(step, &run);
}

struct step_result tool_step_start(struct arena *arena, const char *pass_path,
                                   const char *process_id, strings command)
{
	struct tool_step step = {arena, build_pass_attach(pass_path), pass_path, process_id,
	                         .command = command};

	if (!step.pass)
		return tool_step_exec(&command);
	step.tree = pass_get_tree(arena, step.pass);
	return step.tree.tool == TOOL_MAKE ? make_step_start(&step) : start_ninja_step(&step);
}
