#include "audit/checks/checks.h"

#include "audit/project.h"
#include "base/path.h"
#include "base/text.h"
#include "graph/make/make.h"

#include <assert.h>

/* Files that compilers and linkers leave for debuggers and profilers. */
static bool is_auxiliary_output(const struct audit *audit, const struct step *step,
                                const char *path)
{
	enum step_role role = audit_get_role(audit, step);

	return (role == ROLE_COMPILE || role == ROLE_LINK) &&
	       (strstr(path, "/.libs/") || path_has_extension(path, ".dwo .gcno .su .Tpo"));
}

static bool is_in_output_directory(const struct step *step, const struct file *file)
{
	vector_each (output, &step->outputs)
		if (path_below(file->path, (*output)->file->path))
			return true;
	return false;
}

static bool is_reportable(const struct audit *audit, const struct step *step, struct file *file)
{
	return project_contains(audit, file->path) && !make_is_depfile(file->path) &&
	       !text_ends_with(file->path, "~") &&
	       !path_has_extension(file->path, ".tmp .temp .lock .cache .bak .rsp") &&
	       !is_auxiliary_output(audit, step, file->path) &&
	       !S_ISDIR(graph_stat_file(audit->graph, file)->mode) &&
	       audit_get_role(audit, step) != ROLE_ACTION;
}

/* make's idiom for several outputs: `file: stamp ;`, where the stamp's step writes the file. */
static void mark_stamp_byproducts(struct audit *audit)
{
	vector_each (step, &audit->graph->steps) {
		struct file *file = step_get_file(*step);
		const steps *writers = &audit_get_file(audit, file)->writers;

		vector_each (input, &(*step)->inputs)
			vector_each (writer, writers)
				if ((*input)->file->producer == *writer && *writer != *step &&
				    !files_contain(&audit_get_step(audit, *step)->read,
				                   (*input)->file) &&
				    (step_is_alias(*step) ||
				     audit_get_file(audit, file)->write_if_changed ||
				     !audit_get_step(audit, *step)->read.count))
					file->is_byproduct = true;
	}
}

static void check_undeclared_outputs(struct audit *audit, struct step *step)
{
	vector_each (item, &audit_get_step(audit, step)->undeclared_outputs) {
		struct file *file = *item;
		const steps *writers = &audit_get_file(audit, file)->writers;

		assert(writers->count);

		const struct step *other =
			writers->items[writers->items[0] == step && writers->count > 1];

		if (!is_reportable(audit, step, file))
			continue;
		if (other != step && !(file->is_byproduct && other == file->producer &&
		                       audit->build.is_make && !audit->build.system->is_generator))
			audit_add_finding(audit, OUTPUT_CONFLICT, step, file)->other = other;
		else if (!file->is_byproduct && !file->has_unreached_rule &&
		         !is_in_output_directory(step, file))
			audit_add_finding(audit, UNDECLARED_OUTPUT, step, file);
	}
}

/* Two sub-makes, or two names for one file in ninja, can each have a rule for it. */
static void check_declared_twice(struct audit *audit, struct step *step)
{
	struct file *file = step_get_file(step);
	const struct step *other = file->producer;

	if (other && other != step && !step->is_phony &&
	    !audit_get_file(audit, file)->write_if_changed && audit_is_traced(audit, step) &&
	    audit_is_traced(audit, other))
		audit_add_finding(audit, OUTPUT_CONFLICT, step, file)->other = other;
	if (step->runs_per_output && audit_is_traced(audit, step))
		audit_add_finding(audit, OUTPUT_CONFLICT, step, step->outputs.items[1]->file);
}

/* CMake copies a custom command into the makefile of each target that uses its output. */
static void check_duplicate_steps(struct audit *audit)
{
	SCOPED_ARENA(scratch);
	bool **ordered = arena_array(&scratch, bool *, audit->graph->steps.count);
	reachability_queries queries = {0};

	vector_each (step, &audit->graph->steps) {
		const nodes *copies = &(*step)->copies;

		ordered[(*step)->id] = arena_array(&scratch, bool, copies->count);
		for (size_t i = 0; i < copies->count; i++)
			if (copies->items[i])
				check_add_query(&scratch, &queries, copies->items[i]->producer,
				                &audit_get_step(audit, *step)->singleton,
				                &ordered[(*step)->id][i]);
	}
	step_graph_run_queries(&audit->clean_order, &queries);
	vector_each (step, &audit->graph->steps)
		if (audit_is_traced(audit, *step) &&
		    memchr(ordered[(*step)->id], false, (*step)->copies.count))
			audit_add_finding(audit, OUTPUT_CONFLICT, *step, step_get_file(*step))
				->other = *step;
}

static const char *format_dirty_reason(const struct audit *audit, const struct step *step)
{
	struct arena *arena = audit->arena;
	const struct step_analysis *info = audit_get_step(audit, step);
	const char *path = audit_format_path(audit, info->dirty_reason.file->path);

	switch (info->dirty_reason.reason) {
	case LACKS_INPUT:
		return arena_printf(arena, "its input %s does not exist, and no step makes it",
		                    path);
	case LACKS_OUTPUT:
		return info->undeclared_outputs.count
		               ? arena_printf(
					 arena, "it writes %s, and never its output %s",
					 audit_format_path(audit,
		                                           info->undeclared_outputs.items[0]->path),
					 path)
		               : arena_printf(arena, "it never writes its output %s", path);
	case LACKS_DISCOVERED_INPUT:
		return arena_printf(arena, "its depfile lists %s, which does not exist", path);
	case INVALID_DEPFILE:
		return arena_printf(arena, "its depfile %s %s", path, step->depfile_error);
	case FUTURE_INPUT:
		return arena_printf(arena, "its input %s has a timestamp in the future", path);
	default:
		return arena_printf(arena, "its input %s stays newer than its output", path);
	}
}

static void check_up_to_date(struct audit *audit, struct step *step)
{
	const struct step_analysis *info = audit_get_step(audit, step);
	const struct node *force = info->forced_by;
	struct finding *finding;

	if (info->dirty_reason.reason) {
		finding = audit_add_finding(audit, NEVER_SETTLES, step, info->dirty_reason.file);
		finding->detail = format_dirty_reason(audit, step);

		/* To make, a rule that writes nothing is a command, whether or not it is .PHONY. */
		if (audit->build.is_make && info->dirty_reason.reason == LACKS_OUTPUT &&
		    !info->undeclared_outputs.count &&
		    !strchr(path_get_name(step_get_name(step)), '.'))
			finding->state = FINDING_NOTE;

		/* The rule for a stamp's byproduct only checks that the file exists. */
		if (audit->build.is_make && !info->read.count && !info->undeclared_outputs.count &&
		    audit_get_file(audit, step_get_file(step))->write_if_changed)
			finding->state = FINDING_NOTE;
	} else if (audit->build.is_make && force && force->producer &&
	           force->producer->inputs.count && info->role != ROLE_ACTION &&
	           !step->starts_sub_make) {
		finding = audit_add_finding(audit, NEVER_SETTLES, step, force->file);
		finding->state = FINDING_NOTE;
		finding->detail = arena_printf(audit->arena, "its input %s is phony", force->name);
	}
}

static void add_failure(struct audit *audit, struct step *step, const char *detail,
                        const char *output)
{
	struct finding *finding = audit_add_finding(audit, FAILED_STEP, step, step_get_file(step));

	finding->detail = detail;
	finding->private_output = output;
}

/* After a failed build, a dirty step either failed or was never started. */
static size_t check_failures(struct audit *audit)
{
	SCOPED_ARENA(scratch);
	bool *is_blocked = arena_array(&scratch, bool, audit->graph->steps.count);
	size_t old_count = audit->findings.count;

	for (size_t i = 0; i < audit->graph->steps.count; i++) {
		struct step *step = audit_get_sorted(audit, i);
		const struct step_analysis *info = audit_get_step(audit, step);
		bool has_blocked_input = false;

		vector_each (id, &audit->full_order.prerequisites[step->id])
			has_blocked_input |= is_blocked[*id];
		is_blocked[step->id] =
			has_blocked_input || (audit->build_failure && info->dirty_reason.reason);
		if (info->failure)
			add_failure(audit, step, info->failure, info->failure_output);
		else if (info->dirty_reason.reason == LACKS_INPUT && audit->build_failure)
			add_failure(audit, step, format_dirty_reason(audit, step), NULL);
		else if (is_blocked[step->id] && !has_blocked_input &&
		         info->evidence != EVIDENCE_TRACE)
			add_failure(audit, step, "in the build", audit->build_failure);
	}
	return audit->findings.count - old_count;
}

void check_outputs(struct audit *audit)
{
	if (!check_failures(audit) && audit->build_failure && audit->goals.count &&
	    audit->goals.items[0]->producer)
		add_failure(audit, audit->goals.items[0]->producer, "in the build",
		            audit->build_failure);
	mark_stamp_byproducts(audit);
	if (audit->build.system->duplicates_commands && audit->build.is_make)
		check_duplicate_steps(audit);
	vector_each (step, &audit->graph->steps) {
		const struct step_analysis *info = audit_get_step(audit, *step);

		if (!audit_includes(audit, *step) || info->failure)
			continue;
		check_undeclared_outputs(audit, *step);
		check_declared_twice(audit, *step);
		if (!audit->build_failure)
			check_up_to_date(audit, *step);
	}
}
