/*
 * A file that a step uses is covered if an edit to it reruns the step: directly, or through other
 * steps. An input that it declares is needed if it is used, or if it is what covers such a file.
 */
#include "audit/checks/checks.h"

#include "audit/project.h"
#include "base/path.h"
#include "base/text.h"

struct use {
	struct step *step;
	struct file *file;
	const struct step *parent_rule; /* must be out of date too, or NULL */
	bool only_probed, is_direct;
	bool is_ordered, is_covered, reruns_parent;
};

/* A declared input that its step did not use. */
struct candidate {
	struct step *step;
	struct file *file;
	bool propagates_edits;
};

typedef VECTOR(struct use *) uses;

struct checker {
	struct audit *audit;
	struct arena *arena;
	uses uses;                                 /* except for direct uses of source files */
	uses *indirect_of_step, *indirect_of_file; /* by their ids */
	VECTOR(struct candidate) candidates;
};

static bool is_header(const struct file *file)
{
	return path_has_extension(file->path, ".h .hh .hpp .hxx .inc .inl .def");
}

static void add_rerun_edges(struct audit *audit, const struct step *step, struct file *file)
{
	const struct file_analysis *info = file ? file->user : NULL;

	if (info && !info->write_if_changed)
		vector_each (writer, &info->writers)
			step_graph_add_edge(audit->arena, &audit->rerun_graph, step, *writer);
}

bool check_is_stamp_file(const struct file *file)
{
	return strstr(path_get_name(file->path), "stamp") || (!file->size && !is_header(file));
}

static bool is_stamp(const struct audit *audit, const struct step *step)
{
	const struct step_analysis *info = audit_get_step(audit, step);
	const struct file *output = step_get_file(step);

	return info->evidence == EVIDENCE_TRACE && !info->read.count &&
	       !info->undeclared_outputs.count &&
	       (check_is_stamp_file(output) || output->is_byproduct);
}

static void build_rerun_graph(struct audit *audit)
{
	audit->rerun_graph = step_graph_create(audit->arena, audit->graph->steps.count);
	for (size_t i = 0; i < audit->graph->steps.count; i++) {
		const struct step *step = audit_get_sorted(audit, i);
		struct step_analysis *info = audit_get_step(audit, step);

		step_each_trigger (node, step) {
			struct file *file = (*node)->file;
			const struct step_analysis *producer =
				file->producer ? audit_get_step(audit, file->producer) : NULL;

			step_graph_add_edge(audit->arena, &audit->rerun_graph, step,
			                    node_get_alias(*node));
			add_rerun_edges(audit, step, file);
			add_rerun_edges(audit, step, file->target);

			/* An untraced restat step may leave its output unchanged. */
			info->always_runs |=
				producer && producer->always_runs &&
				!audit_get_file(audit, file)->write_if_changed &&
				(producer->evidence == EVIDENCE_TRACE || !file->producer->restat);
		}
		info->always_runs |= info->forced_by || info->role == ROLE_ACTION;
		info->is_stamp = is_stamp(audit, step);
	}
	step_graph_sort(audit->arena, &audit->rerun_graph);
}

static void add_uses(struct checker *checker, struct step *step, const files *list,
                     bool only_probed, uint32_t direct)
{
	const struct step *parent_rule = audit_find_parent_rule(checker->audit, step);

	vector_each (file, list) {
		const struct file_analysis *info = audit_get_file(checker->audit, *file);
		bool is_direct = info->mark == direct;

		if (is_direct && !info->writers.count && !parent_rule)
			continue;

		struct use *use = arena_new(checker->arena, struct use);

		*use = (struct use){.step = step,
		                    .file = *file,
		                    .parent_rule = parent_rule,
		                    .only_probed = only_probed,
		                    .is_direct = is_direct,
		                    .is_ordered = !info->writers.count,
		                    .is_covered = is_direct,
		                    .reruns_parent = !parent_rule};
		vector_push(checker->arena, &checker->uses, use);
		if (!is_direct) {
			vector_push(checker->arena, &checker->indirect_of_step[step->id], use);
			vector_push(checker->arena, &checker->indirect_of_file[(*file)->id], use);
		}
	}
}

static void find_uses(struct checker *checker, struct step *step)
{
	struct audit *audit = checker->audit;
	const struct step_analysis *info = audit_get_step(audit, step);
	uint32_t direct = audit_new_mark(audit);

	step_each_trigger (node, step) {
		audit_mark_file(audit, (*node)->file, direct);
		audit_mark_file(audit, (*node)->file->target, direct);
	}
	add_uses(checker, step, &info->read, false, direct);
	add_uses(checker, step, &info->probed, true, direct);
	add_uses(checker, step, &info->external_reads, true, direct);
}

static void find_triggered_steps(struct checker *checker)
{
	struct audit *audit = checker->audit;
	uint32_t mark = audit_new_mark(audit);

	vector_each (use, &checker->uses) {
		struct file_analysis *info = audit_get_file(audit, (*use)->file);

		if (!((*use)->is_covered && (*use)->reruns_parent) &&
		    audit_mark_file(audit, (*use)->file, mark))
			vector_each (writer, &info->writers)
				vector_push(audit->arena, &info->triggered, *writer);
	}
	audit_find_triggered_steps(audit, mark);
}

/* A depfile names the files that a compiler includes, and not its plugins, modules or tools. */
static bool can_detect_use(struct audit *audit, const struct step *step, struct file *file)
{
	if (!S_ISREG(graph_stat_file(audit->graph, file)->mode) || !project_owns(audit, file) ||
	    (file->target && !project_owns(audit, file->target)))
		return false;
	return audit_is_traced(audit, step) || is_header(file);
}

static bool may_have_unused_inputs(const struct audit *audit, const struct step *step)
{
	const struct step_analysis *info = audit_get_step(audit, step);

	/* A depfile omits the headers that are in a precompiled one. */
	vector_each (input, &step->inputs)
		if (path_has_extension((*input)->name, ".gch .pch"))
			return false;

	/* CMake and Meson choose the inputs of a link themselves. */
	return !info->always_runs && !info->is_stamp && !info->incomplete &&
	       !step->starts_sub_make &&
	       !(audit->build.system->is_generator && info->role == ROLE_LINK);
}

static void find_candidates(struct checker *checker, struct step *step)
{
	SCOPED_ARENA(scratch);
	struct audit *audit = checker->audit;
	const struct step_analysis *info = audit_get_step(audit, step);
	uint32_t seen = audit_new_mark(audit);
	steps pending = {0};

	audit_mark_files(audit, &info->read, seen);
	audit_mark_files(audit, &info->probed, seen);
	for (const struct step *next = step; next;
	     next = pending.count ? pending.items[--pending.count] : NULL) {
		vector_each (node, &next->inputs) {
			struct file *file = (*node)->file;
			struct step *alias = node_get_alias(*node);

			if (alias && !file->mode && audit_get_step(audit, alias)->mark != seen) {
				audit_get_step(audit, alias)->mark = seen;
				vector_push(&scratch, &pending, alias);
			}
			if (audit_mark_file(audit, file, seen) &&
			    can_detect_use(audit, step, file) &&
			    !(file->target && audit_get_file(audit, file->target)->mark == seen))
				vector_push(checker->arena, &checker->candidates,
				            (struct candidate){step, file});
		}
	}
}

/* An unused input may still propagate edits: to this step, or through it to a later one. */
static void add_candidate_queries(struct checker *checker, struct candidate *candidate,
                                  reachability_queries *queries)
{
	struct audit *audit = checker->audit;
	const struct file_analysis *info = audit_get_file(audit, candidate->file);

	vector_each (use, &checker->indirect_of_file[candidate->file->id])
		check_add_query(checker->arena, queries, (*use)->step,
		                &audit_get_step(audit, candidate->step)->singleton,
		                &candidate->propagates_edits);
	vector_each (writer, &info->writers)
		vector_each (use, &checker->indirect_of_step[candidate->step->id])
			check_add_query(checker->arena, queries, *writer,
			                &audit_get_file(audit, (*use)->file)->triggered,
			                &candidate->propagates_edits);
}

static void run_queries(struct checker *checker)
{
	struct audit *audit = checker->audit;
	struct arena *arena = checker->arena;
	reachability_queries order = {0}, edits = {0};

	vector_each (item, &checker->uses) {
		struct use *use = *item;
		const struct file_analysis *info = audit_get_file(audit, use->file);

		vector_each (writer, &info->writers)
			check_add_query(arena, &order, use->step,
			                &audit_get_step(audit, *writer)->singleton,
			                &use->is_ordered);
		if (!use->is_covered)
			check_add_query(arena, &edits, use->step, &info->triggered,
			                &use->is_covered);
		if (!use->reruns_parent)
			check_add_query(arena, &edits, use->parent_rule, &info->triggered,
			                &use->reruns_parent);
	}
	vector_each (candidate, &checker->candidates)
		add_candidate_queries(checker, candidate, &edits);
	step_graph_run_queries(&audit->clean_order, &order);
	step_graph_run_queries(&audit->rerun_graph, &edits);
}

static void check_use(struct audit *audit, const struct use *use)
{
	const steps *writers = &audit_get_file(audit, use->file)->writers;
	bool always_runs = audit_get_step(audit, use->step)->always_runs;
	struct finding *finding;

	/* A symlink on the path is not reported; its target is checked instead. */
	bool is_indirect_symlink =
		graph_stat_file(audit->graph, use->file)->target && !use->is_direct;

	if (!use->is_ordered ||
	    (!writers->count && use->file->has_unreached_rule && !use->is_covered)) {
		finding = audit_add_finding(audit, UNORDERED_INPUT, use->step, use->file);
	} else if (!use->is_covered && !always_runs && !is_indirect_symlink) {
		finding = audit_add_finding(audit, MISSING_INPUT, use->step, use->file);
	} else if (!use->reruns_parent && !writers->count && !is_indirect_symlink) {
		finding = audit_add_finding(audit, MISSING_INPUT, use->step, use->file);
		finding->other = use->parent_rule;
	} else {
		return;
	}
	if (use->only_probed)
		finding->state = FINDING_NOTE;
}

/* Whether `file` is rewritten when settings change, in order to rerun its dependents. */
static bool is_settings_stamp(const struct audit *audit, const struct file *file)
{
	const struct step_analysis *producer =
		file->producer ? audit_get_step(audit, file->producer) : NULL;

	return producer && producer->forced_by && producer->evidence == EVIDENCE_TRACE &&
	       !producer->read.count && !is_header(file);
}

static void check_candidate(struct audit *audit, const struct candidate *candidate)
{
	struct step *step = candidate->step;
	const struct file *file = candidate->file;

	if (candidate->propagates_edits)
		return;

	struct finding *finding = audit_add_finding(audit, UNUSED_INPUT, step, candidate->file);

	vector_each (line, &step->lines)
		if (text_names_path(*line, file->path))
			finding->detail = "only names it in its command";
	if (step->response && text_names_path(step->response, file->path))
		finding->detail = "only names it in its response file";
	if (audit->graph->functions && text_names_path(audit->graph->functions, file->path))
		finding->detail = "only make reads it, with $(shell) or $(file)";

	/* A stamp may represent files outside the project, such as an installed package. */
	if (is_settings_stamp(audit, file) || (file->producer && check_is_stamp_file(file)))
		finding->detail = "uses nothing that this stamp stands for";
	if (finding->detail)
		finding->state = FINDING_NOTE;
	else
		vector_push(audit->arena, &audit_get_step(audit, step)->unused_inputs,
		            candidate->file);
}

void check_inputs(struct audit *audit)
{
	SCOPED_ARENA(arena);
	size_t count = audit->graph->steps.count;
	struct checker checker = {
		audit,
		&arena,
		.indirect_of_step = arena_array(&arena, uses, count),
		.indirect_of_file = arena_array(&arena, uses, audit->graph->files.count),
	};

	build_rerun_graph(audit);
	vector_each (step, &audit->graph->steps) {
		const struct step_analysis *info = audit_get_step(audit, *step);

		if (!info->evidence)
			continue;
		find_uses(&checker, *step);
		if (may_have_unused_inputs(audit, *step))
			find_candidates(&checker, *step);
	}
	find_triggered_steps(&checker);
	run_queries(&checker);
	vector_each (use, &checker.uses)
		if (project_owns(audit, (*use)->file))
			check_use(audit, *use);
	vector_each (candidate, &checker.candidates)
		check_candidate(audit, candidate);
}
