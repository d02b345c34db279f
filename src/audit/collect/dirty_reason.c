/* Predicts from timestamps which steps the build tool would rerun, and why. */
#include "audit/collect/collect.h"

#include "audit/project.h"
#include "base/file.h"

struct scan {
	struct audit *audit;
	struct file **newest; /* by step: its newest input, through aliases */
};

/* Whether the build tool treats `node` as changed in every build. */
static bool is_always_dirty(const struct audit *audit, const struct node *node)
{
	const struct step *producer = node->producer;
	bool exists = node->file->mode;

	if (!producer)
		return !exists && project_is_state_path(node->file->path);
	if (audit->build.is_make && producer->is_phony)
		return true;
	if (audit_get_role(audit, producer) == ROLE_ACTION)
		return !exists;
	if (exists || !node_get_alias(node))
		return false;
	return audit->build.is_make || audit_get_step(audit, producer)->forced_by ||
	       !(producer->inputs.count + producer->order_only_inputs.count);
}

static bool is_dirty(const struct audit *audit, const struct step *step)
{
	return step && (audit_get_step(audit, step)->forced_by ||
	                audit_get_step(audit, step)->dirty_reason.reason);
}

static void scan_input(struct scan *scan, const struct step *step, const struct node *node,
                       bool discovered)
{
	struct audit *audit = scan->audit;
	struct step_analysis *info = audit_get_step(audit, step);
	struct file *file = graph_stat_file(audit->graph, node->file);
	struct file **newest = &scan->newest[step->id];
	const struct step *alias = node_get_alias(node);

	/* Compilers and CMake give each depfile entry an empty rule, so that make continues. */
	bool is_deleted = discovered && !file->mode && !file->producer &&
	                  !project_is_state_path(file->path) &&
	                  (!alias || (audit->build.is_make && !alias->is_phony));

	if (is_deleted)
		info->dirty_reason = (struct dirty_reason){LACKS_DISCOVERED_INPUT, file};
	else if (is_always_dirty(audit, node))
		info->forced_by = node;
	else if (!file->mode && !node->producer && !file->is_intermediate)
		info->dirty_reason = (struct dirty_reason){LACKS_INPUT, file};
	if (alias && !file->mode)
		file = scan->newest[alias->id];

	/* The output of a dirty step is reported for that step only. */
	if (file && !is_dirty(audit, file->producer) &&
	    (!*newest || file->mtime > (*newest)->mtime))
		*newest = file;
}

static struct dirty_reason scan_outputs(struct audit *audit, const struct step *step,
                                        struct file *newest)
{
	int64_t oldest = INT64_MAX;

	for (size_t i = 0; i < (audit->build.is_make ? 1 : step->outputs.count); i++) {
		struct file *output = graph_stat_file(audit->graph, step->outputs.items[i]->file);

		if (!output->mode && output->is_intermediate)
			return (struct dirty_reason){0};
		if (!output->mode)
			return (struct dirty_reason){LACKS_OUTPUT, output};
		if (output->mtime < oldest)
			oldest = output->mtime;
	}
	if (step->depfile_error)
		return (struct dirty_reason){INVALID_DEPFILE,
		                             graph_get_file(audit->graph, "/", step->depfile)};

	/* ninja logs the mtime that it compares the inputs with. */
	if (step->logged_mtime && (step->restat || step->logged_mtime < oldest))
		oldest = step->logged_mtime;
	if (!newest || graph_round_mtime(audit->graph, newest->mtime) <= oldest ||
	    step->is_triggered)
		return (struct dirty_reason){0};
	if (newest->mtime > clock_get_ns(CLOCK_REALTIME))
		return (struct dirty_reason){FUTURE_INPUT, newest};
	return (struct dirty_reason){NEWER_INPUT, newest};
}

size_t dirty_reason_scan(struct audit *audit)
{
	SCOPED_ARENA(scratch);
	size_t count = audit->graph->steps.count, dirty_count = 0;
	struct scan scan = {audit, arena_array(&scratch, struct file *, count)};

	for (size_t i = 0; i < count; i++) {
		const struct step *step = audit_get_sorted(audit, i);
		struct step_analysis *info = audit_get_step(audit, step);

		if (!info->in_scope)
			continue;
		vector_each (node, &step->discovered)
			scan_input(&scan, step, *node, true);
		vector_each (node, &step->inputs)
			scan_input(&scan, step, *node, false);
		if (info->dirty_reason.reason == LACKS_INPUT)
			continue;
		if (info->forced_by || info->role == ROLE_ALIAS || info->role == ROLE_ACTION ||
		    info->role == ROLE_BOOKKEEPING)
			info->dirty_reason.reason = UP_TO_DATE;
		else if (!info->dirty_reason.reason)
			info->dirty_reason = scan_outputs(audit, step, scan.newest[step->id]);
	}
	vector_each (step, &audit->graph->steps) {
		struct dirty_reason *dirty_reason = &audit_get_step(audit, *step)->dirty_reason;

		if (dirty_reason->reason && audit_find_parent_rule(audit, *step))
			*dirty_reason = (struct dirty_reason){0};
		dirty_count += dirty_reason->reason != UP_TO_DATE;
	}
	return dirty_count;
}
