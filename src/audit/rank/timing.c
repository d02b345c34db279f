/* Models the duration of a full build. */
#include "audit/rank/rank.h"

#include "base/digest.h"
#include "base/path.h"

enum {
	MAX_LANES = 256,
	HUGE_SOURCE_BYTES = 1 << 20,
};

struct ranked {
	double key;
	size_t index;
	struct step *step;
};

typedef VECTOR(struct ranked) ranking;

static int compare_keys(const void *a, const void *b)
{
	const struct ranked *left = a, *right = b;

	if (left->key != right->key)
		return left->key < right->key ? -1 : 1;
	return (left->index > right->index) - (left->index < right->index);
}

/* make keeps no log, so its untraced steps get typical times: C++ is ten times slower than C. */
static double estimate_seconds(const struct step *step)
{
	vector_each (input, &step->inputs)
		if (path_has_extension((*input)->name, ".cc .cpp .cxx .C"))
			return 2;
	return 0.2;
}

static void assign_seconds(struct audit *audit)
{
	vector_each (step, &audit->graph->steps) {
		struct step_analysis *info = audit_get_step(audit, *step);

		if (info->evidence == EVIDENCE_TRACE || info->role == ROLE_ALIAS)
			continue;
		info->is_estimated = (*step)->logged_seconds < 0;
		if (!info->is_estimated)
			info->seconds = (*step)->logged_seconds;
		else if (info->in_scope && (info->role == ROLE_COMPILE || info->role == ROLE_LINK))
			info->seconds = estimate_seconds(*step);
	}
}

static double get_seconds(const struct audit *audit, uint32_t id)
{
	return audit->steps[id].in_scope ? audit->steps[id].seconds : 0;
}

/* Returns the dependency that ends last, or `none`. */
static uint32_t find_latest(const step_ids *prerequisites, const double *ends, uint32_t none)
{
	uint32_t latest = none;

	vector_each (id, prerequisites)
		if (ends[*id] > ends[latest])
			latest = *id;
	return latest;
}

/* Returns each step's end time, given unlimited processors. */
static double *find_critical_path(struct audit *audit, const struct step_graph *step_graph,
                                  struct critical_path *path)
{
	uint32_t none = (uint32_t)step_graph->count, last = none;
	double *ends = arena_array(audit->arena, double, step_graph->count + 1);
	uint32_t *before = arena_array(audit->arena, uint32_t, step_graph->count);
	steps backwards = {0};

	for (size_t i = 0; i < step_graph->count; i++) {
		uint32_t id = step_graph->order[i];

		before[id] = find_latest(&step_graph->prerequisites[id], ends, none);
		ends[id] = ends[before[id]] + get_seconds(audit, id);
		if (audit->steps[id].in_scope && ends[id] > ends[last])
			last = id;
	}
	path->seconds = ends[last];
	for (; last != none; last = before[last])
		if (audit_includes(audit, audit->graph->steps.items[last]))
			vector_push(audit->arena, &backwards, audit->graph->steps.items[last]);
	while (backwards.count)
		vector_push(audit->arena, &path->steps, backwards.items[--backwards.count]);
	return ends;
}

/* Steps take the first free lane, in the order in which they could start at the earliest. */
static void assign_lanes(struct audit *audit, const double *earliest_ends)
{
	SCOPED_ARENA(scratch);
	struct timing *timing = &audit->timing;
	uint32_t none = (uint32_t)audit->graph->steps.count;
	double *ends = arena_array(&scratch, double, none + 1), free_from[MAX_LANES] = {0};
	ranking queue = {0};

	timing->lanes = audit->jobs < MAX_LANES ? (uint32_t)audit->jobs : MAX_LANES;
	for (size_t i = 0; i < none; i++) {
		struct step *step = audit_get_sorted(audit, i);
		uint32_t latest = find_latest(&audit->full_order.prerequisites[step->id],
		                              earliest_ends, none);

		vector_push(&scratch, &queue, (struct ranked){earliest_ends[latest], i, step});
	}
	vector_sort(&queue, compare_keys);
	vector_each (item, &queue) {
		struct step_analysis *info = audit_get_step(audit, item->step);
		uint32_t id = item->step->id;

		ends[id] = info->start =
			ends[find_latest(&audit->full_order.prerequisites[id], ends, none)];
		if (!audit_includes(audit, item->step))
			continue;
		for (uint32_t lane = 1; lane < timing->lanes && free_from[info->lane] > info->start;
		     lane++)
			if (free_from[lane] < free_from[info->lane])
				info->lane = lane;
		if (free_from[info->lane] > info->start)
			info->start = free_from[info->lane];
		free_from[info->lane] = ends[id] = info->start + info->seconds;
		timing->work += info->seconds;
		if (ends[id] > timing->makespan)
			timing->makespan = ends[id];
	}
}

static void rank_steps(struct audit *audit)
{
	SCOPED_ARENA(scratch);
	ranking slowest = {0};

	vector_each (step, &audit->graph->steps)
		if (audit_includes(audit, *step))
			vector_push(&scratch, &slowest,
			            (struct ranked){-audit_get_step(audit, *step)->seconds,
			                            (*step)->id, *step});
	vector_sort(&slowest, compare_keys);
	vector_each (item, &slowest)
		vector_push(audit->arena, &audit->timing.slowest, item->step);
}

static int compare_seconds(const void *a, const void *b)
{
	const struct reader_group *left = *(struct reader_group *const *)a,
				  *right = *(struct reader_group *const *)b;

	if (left->seconds != right->seconds)
		return left->seconds < right->seconds ? 1 : -1;
	return strcmp(step_get_name(left->steps.items[0]), step_get_name(right->steps.items[0]));
}

static void find_reader_groups(struct audit *audit)
{
	SCOPED_ARENA(scratch);
	struct map by_inputs = {0};

	vector_each (step, &audit->timing.slowest) {
		const struct step_analysis *info = audit_get_step(audit, *step);
		uint64_t sum = 0;

		if (info->role != ROLE_GENERATOR || !info->read.count)
			continue;
		vector_each (file, &info->read)
			sum += XXH3_64bits(&(*file)->id, sizeof(*file)->id);

		const char *key = arena_printf(&scratch, "%llx", (unsigned long long)sum);
		struct reader_group *group = map_get(&by_inputs, key);

		if (!group) {
			group = arena_new(audit->arena, struct reader_group);
			group->files = info->read.count;
			vector_each (file, &info->read)
				group->bytes += graph_stat_file(audit->graph, *file)->size;
			map_put(&scratch, &by_inputs, key, group);
		}
		vector_push(audit->arena, &group->steps, *step);
		group->seconds += info->seconds;
		if (group->steps.count == 2)
			vector_push(audit->arena, &audit->timing.reader_groups, group);
	}
	vector_sort(&audit->timing.reader_groups, compare_seconds);
}

/* Each huge generated source is listed once, with the slowest step that compiles it. */
static void find_huge_sources(struct audit *audit)
{
	uint32_t listed = audit_new_mark(audit);

	vector_each (step, &audit->timing.slowest) {
		if (audit_get_role(audit, *step) != ROLE_COMPILE)
			continue;
		step_each_trigger (node, *step) {
			struct file *file = (*node)->file;

			if (file->producer &&
			    audit_get_role(audit, file->producer) == ROLE_GENERATOR &&
			    file->size >= HUGE_SOURCE_BYTES && audit_mark_file(audit, file, listed))
				vector_push(audit->arena, &audit->timing.huge_sources,
				            (struct huge_source){file, *step});
		}
	}
}

void timing_estimate(struct audit *audit)
{
	SCOPED_ARENA(scratch);
	struct step_graph prerequisites = cost_build_true_graph(&scratch, audit, true);

	assign_seconds(audit);

	const double *declared =
		find_critical_path(audit, &audit->full_order, &audit->timing.declared);
	const double *needed = find_critical_path(audit, &prerequisites, &audit->timing.needed);

	vector_each (step, &audit->timing.declared.steps)
		audit_get_step(audit, *step)->is_critical = true;
	vector_each (item, &audit->findings) {
		struct finding *finding = *item;
		double earliest_start =
			needed[finding->step->id] - get_seconds(audit, finding->step->id);

		if (finding->kind == UNUSED_ORDERING &&
		    declared[finding->other->id] > earliest_start)
			finding->seconds = declared[finding->other->id] - earliest_start;
	}
	assign_lanes(audit, declared);
	rank_steps(audit);
	find_reader_groups(audit);
	find_huge_sources(audit);
}
