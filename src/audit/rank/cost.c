/*
 * An edit to an over-broad input wastes the steps that declare but do not use it, and their
 * dependents, except for the steps that the edit must rerun anyway.
 */
#include "audit/rank/rank.h"

#include "base/path.h"
#include "base/subprocess.h"

enum {
	BATCH_SIZE = 64 /* files in one pass, with one mask bit each */
};

struct over_broad {
	steps unused_by, users;
	double own_seconds; /* of the `unused_by` steps themselves */
};

static void read_history(struct audit *audit)
{
	static const char *const argv[] = {
		"git",         "log",        "--max-count=1000",    "--no-renames",
		"--name-only", "--relative", "--no-show-signature", "--format=",
		"-z",          NULL};
	SCOPED_ARENA(scratch);
	SCOPED_DESCRIPTOR output = capture_open();
	SCOPED_DESCRIPTOR errors = capture_open();
	size_t size;

	if (subprocess_run(&(struct subprocess){.argv = (char *const *)argv,
	                                        .directory = audit->source_root,
	                                        .output = output,
	                                        .errors = errors}))
		return;

	const char *names = capture_take(&scratch, output, &size);

	audit->has_history = size > 0;
	for (const char *name = names; name < names + size; name += strlen(name) + 1) {
		struct file *file = map_get(&audit->graph->file_paths,
		                            path_join(&scratch, audit->source_root, name));

		if (file)
			audit_get_file(audit, file)->commit_count++;
	}
}

/* Sets `list` to the files whose edit must rerun `step`: what it reads or may use. */
static void list_true_inputs(struct arena *arena, struct audit *audit, const struct step *step,
                             files *list)
{
	const struct step_analysis *info = audit_get_step(audit, step);
	uint32_t unused = audit_new_mark(audit);

	list->count = 0;
	audit_mark_files(audit, &info->unused_inputs, unused);
	vector_each (file, &info->read)
		vector_push(arena, list, *file);
	step_each_trigger (node, step)
		if (audit_get_file(audit, (*node)->file)->mark != unused)
			vector_push(arena, list, (*node)->file);
}

struct step_graph cost_build_true_graph(struct arena *arena, struct audit *audit,
                                        bool with_ordering)
{
	struct step_graph result = step_graph_create(arena, audit->graph->steps.count);
	files inputs = {0};

	vector_each (step, &audit->graph->steps) {
		const struct step_analysis *info = audit_get_step(audit, *step);

		list_true_inputs(arena, audit, *step, &inputs);
		vector_each (file, &inputs)
			vector_each (writer, &audit_get_file(audit, *file)->writers)
				step_graph_add_edge(arena, &result, *step, *writer);
		if (info->evidence && !info->is_stamp)
			continue;
		step_each_trigger (node, *step)
			step_graph_add_edge(arena, &result, *step, node_get_alias(*node));
		if (with_ordering)
			vector_each (id, &audit->full_order.prerequisites[(*step)->id])
				step_graph_add_edge(arena, &result, *step,
				                    audit->graph->steps.items[*id]);
	}
	step_graph_sort(arena, &result);
	return result;
}

static void find_users(struct arena *arena, struct audit *audit, struct over_broad **by_file)
{
	files inputs = {0};

	vector_each (step, &audit->graph->steps) {
		list_true_inputs(arena, audit, *step, &inputs);
		vector_each (file, &inputs)
			if (by_file[(*file)->id])
				vector_push(arena, &by_file[(*file)->id]->users, *step);
	}
}

static void estimate_batch(struct audit *audit, const struct step_graph *prerequisites,
                           struct over_broad *const *by_file, struct file *const *batch,
                           size_t size)
{
	SCOPED_ARENA(scratch);
	uint64_t *rerun = arena_array(&scratch, uint64_t, prerequisites->count);
	uint64_t *needed = arena_array(&scratch, uint64_t, prerequisites->count);

	for (size_t bit = 0; bit < size; bit++) {
		vector_each (step, &by_file[batch[bit]->id]->unused_by)
			rerun[(*step)->id] |= (uint64_t)1 << bit;
		vector_each (step, &by_file[batch[bit]->id]->users)
			needed[(*step)->id] |= (uint64_t)1 << bit;
	}
	step_graph_propagate_masks(&audit->rerun_graph, rerun);
	step_graph_propagate_masks(prerequisites, needed);
	for (size_t id = 0; id < prerequisites->count; id++) {
		const struct step_analysis *info = &audit->steps[id];
		bool is_counted = info->role != ROLE_ALIAS && !info->always_runs &&
		                  (info->in_scope || !info->is_estimated);

		for (uint64_t bits = is_counted ? rerun[id] & ~needed[id] : 0; bits;
		     bits &= bits - 1) {
			struct file_analysis *file =
				audit_get_file(audit, batch[__builtin_ctzll(bits)]);

			file->wasted_steps++;
			file->wasted_seconds += info->seconds;
		}
	}
}

static double get_weighted_waste(const struct file *file)
{
	const struct file_analysis *info = file->user;

	return info->wasted_seconds * (1 + info->commit_count);
}

static int compare_waste(const void *a, const void *b)
{
	const struct file *left = *(struct file *const *)a, *right = *(struct file *const *)b;

	if (get_weighted_waste(left) != get_weighted_waste(right))
		return get_weighted_waste(left) < get_weighted_waste(right) ? 1 : -1;
	return strcmp(left->path, right->path);
}

static bool has_waste(const struct finding *finding)
{
	return finding->kind == UNUSED_INPUT && finding->state != FINDING_NOTE;
}

void cost_estimate_findings(struct audit *audit)
{
	SCOPED_ARENA(scratch);
	struct over_broad **by_file =
		arena_array(&scratch, struct over_broad *, audit->graph->files.count);
	struct step_graph prerequisites = cost_build_true_graph(&scratch, audit, false);
	files *costly = &audit->costly;

	vector_each (finding, &audit->findings) {
		struct over_broad **input = &by_file[(*finding)->file->id];

		if (!has_waste(*finding))
			continue;
		if (!*input) {
			*input = arena_new(&scratch, struct over_broad);
			vector_push(audit->arena, costly, (*finding)->file);
		}
		vector_push(&scratch, &(*input)->unused_by, (*finding)->step);
		(*input)->own_seconds += audit_get_step(audit, (*finding)->step)->seconds;
	}
	if (audit->findings.count)
		read_history(audit);
	find_users(&scratch, audit, by_file);
	for (size_t i = 0; i < costly->count; i += BATCH_SIZE)
		estimate_batch(audit, &prerequisites, by_file, costly->items + i,
		               costly->count - i < BATCH_SIZE ? costly->count - i : BATCH_SIZE);
	vector_each (item, &audit->findings) {
		struct finding *finding = *item;
		const struct over_broad *input = by_file[finding->file->id];
		double own = audit_get_step(audit, finding->step)->seconds;

		if (has_waste(finding) && input->own_seconds > 0)
			finding->seconds = audit_get_file(audit, finding->file)->wasted_seconds *
			                   own / input->own_seconds;
		else if (finding->kind != UNUSED_INPUT && finding->kind != UNUSED_ORDERING)
			finding->seconds = own;
	}
	vector_sort(costly, compare_waste);
}
