/*
 * An order-only dependency is unused if it leads to generators, and the step uses no file that is
 * written before the dependency completes. The steps of one target are checked together.
 */
#include "audit/checks/checks.h"

/* The effects of a step, or of the steps that an alias names. */
enum {
	MAKES_FILES = 1 << 0, /* a traced generator */
	IS_OPAQUE = 1 << 1,   /* its effects are unknown, or its target holds compiled code */
};

struct ordering {
	steps dependents;
	struct node *node;
	bool is_needed;
};

struct checker {
	struct audit *audit;
	struct arena *arena;
	uint8_t *effects; /* by step */
	VECTOR(struct ordering *) orderings;
	reachability_queries queries;
};

static bool has_compile_step(const struct audit *audit, const struct group *group)
{
	vector_each (member, &group->members)
		if (audit_get_role(audit, *member) == ROLE_COMPILE)
			return true;
	return false;
}

static uint8_t get_effects(const struct checker *checker, const struct step *step)
{
	const struct audit *audit = checker->audit;
	const struct step_analysis *info = audit_get_step(audit, step);
	uint8_t effects = 0;

	if (step->group && step->group->members.items[0] == step &&
	    has_compile_step(audit, step->group))
		return IS_OPAQUE;
	if (info->role == ROLE_ALIAS || info->is_stamp) {
		vector_each (id, &audit->clean_order.prerequisites[step->id]) {
			const struct step *prerequisite = audit->graph->steps.items[*id];
			enum step_role role = audit_get_role(audit, prerequisite);

			/* A generator's target also names the target that builds the generator. */
			bool is_tool = role == ROLE_LINK ||
			               (prerequisite->group && prerequisite->group != step->group &&
			                role == ROLE_ALIAS &&
			                has_compile_step(audit, prerequisite->group));

			effects |= is_tool && audit->build.system->is_generator
			                   ? 0
			                   : checker->effects[*id];
		}
		return effects;
	}
	if (info->role != ROLE_GENERATOR || info->evidence != EVIDENCE_TRACE || info->incomplete)
		return IS_OPAQUE;

	const struct file *output = step_get_file(step);

	/* A validation step writes only an empty file, and is ordered first deliberately. */
	return info->undeclared_outputs.count ||
	                       (S_ISREG(output->mode) && !check_is_stamp_file(output))
	               ? MAKES_FILES
	               : IS_OPAQUE;
}

static void add_writers(struct checker *checker, struct file *file, const steps *dependents,
                        steps *used, uint32_t mark)
{
	vector_each (writer, &audit_get_file(checker->audit, file)->writers) {
		struct step_analysis *writer_info = audit_get_step(checker->audit, *writer);
		bool is_same_group =
			(*writer)->group && (*writer)->group == dependents->items[0]->group;

		if (writer_info->mark != mark && !is_same_group)
			vector_push(checker->arena, used, *writer);
		writer_info->mark = mark;
	}
}

/* Adds the writers of the files that `dependents` use to `used`. Returns false if unknown. */
static bool find_used_steps(struct checker *checker, const steps *dependents, steps *used)
{
	uint32_t mark = audit_new_mark(checker->audit);

	vector_each (step, dependents) {
		const struct step_analysis *info = audit_get_step(checker->audit, *step);

		if (info->incomplete ||
		    (!info->evidence && info->role != ROLE_ALIAS && info->role != ROLE_LINK))
			return false;
		vector_each (file, &info->read)
			add_writers(checker, *file, dependents, used, mark);
		vector_each (file, &info->probed)
			add_writers(checker, *file, dependents, used, mark);
		if (info->role == ROLE_LINK)
			vector_each (input, &(*step)->inputs)
				if ((*input)->file->producer &&
				    audit_get_role(checker->audit, (*input)->file->producer) ==
				            ROLE_GENERATOR)
					add_writers(checker, (*input)->file, dependents, used,
					            mark);
	}
	return true;
}

static void add_orderings(struct checker *checker, steps dependents, const nodes *dependencies)
{
	struct arena *arena = checker->arena;
	steps used = {0};
	bool is_known = false;

	vector_each (node, dependencies) {
		const struct step *producer = (*node)->producer;

		if (!producer || checker->effects[producer->id] != MAKES_FILES ||
		    (producer->group && producer->group == dependents.items[0]->group))
			continue;
		if (!is_known && !(is_known = find_used_steps(checker, &dependents, &used)))
			return;

		struct ordering *ordering = arena_new(arena, struct ordering);

		*ordering = (struct ordering){dependents, *node};
		vector_push(arena, &checker->orderings, ordering);
		vector_each (step, &used)
			check_add_query(arena, &checker->queries, producer,
			                &audit_get_step(checker->audit, *step)->singleton,
			                &ordering->is_needed);
	}
}

static void report_ordering(struct audit *audit, const struct ordering *ordering)
{
	const struct build_system *system = audit->build.system;

	vector_each (step, &ordering->dependents) {
		const struct step_analysis *info = audit_get_step(audit, *step);

		if (!info->evidence || info->always_runs || info->is_stamp)
			continue;

		struct finding *finding =
			audit_add_finding(audit, UNUSED_ORDERING, *step, ordering->node->file);

		finding->name = system->get_target_name
		                        ? system->get_target_name(audit->graph, ordering->node)
		                        : ordering->node->name;
		finding->other = ordering->node->producer;
	}
}

void check_ordering(struct audit *audit)
{
	SCOPED_ARENA(arena);
	size_t count = audit->graph->steps.count;
	struct checker checker = {audit, &arena, arena_array(&arena, uint8_t, count)};

	for (size_t i = 0; i < count; i++)
		checker.effects[audit_get_sorted(audit, i)->id] =
			get_effects(&checker, audit_get_sorted(audit, i));
	vector_each (step, &audit->graph->steps) {
		const struct group *group = (*step)->group;

		if (!audit_get_step(audit, *step)->in_scope)
			continue;
		if (group && group->members.items[0] == *step)
			add_orderings(&checker, group->members, &group->order_only_inputs);
		else if (!group && !audit->build.system->orders_only_targets &&
		         audit_get_step(audit, *step)->evidence)
			add_orderings(&checker, (steps){step, 1}, &(*step)->order_only_inputs);
	}
	step_graph_run_queries(&audit->clean_order, &checker.queries);
	vector_each (ordering, &checker.orderings)
		if (!(*ordering)->is_needed)
			report_ordering(audit, *ordering);
}
