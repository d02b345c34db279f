#include "audit/collect/evidence.h"

#include "audit/collect/collect.h"
#include "audit/collect/stored_trace.h"
#include "audit/project.h"
#include "base/log.h"
#include "base/path.h"
#include "base/text.h"
#include "depfile/reader.h"
#include "graph/make/make.h"
#include "graph/shell.h"

static bool has_all_inputs(const struct audit *audit, const struct step *step)
{
	if (audit_get_step(audit, step)->dirty_reason.reason == LACKS_INPUT)
		return false;
	vector_each (input, &step->inputs) {
		const struct file *file = (*input)->file;

		if (audit->build_failure && file->producer && !file->mode &&
		    !file->is_intermediate && audit_get_role(audit, file->producer) != ROLE_ACTION)
			return false;
	}
	return true;
}

/* Returns why `step` is not rerun, or NULL if it is. */
static const char *get_skip_reason(const struct audit *audit, const struct step *step)
{
	enum step_role role = audit_get_role(audit, step);

	if (!audit_get_step(audit, step)->in_scope)
		return "the audited targets do not need it";
	if (role == ROLE_ALIAS || role == ROLE_NESTED || role == ROLE_BOOKKEEPING)
		return "this role is never traced";
	if (role != ROLE_GENERATOR && !audit->options.all)
		return "this role is traced only with --all";
	if (role == ROLE_ACTION && role_is_maintenance_name(step_get_name(step)))
		return "it is a maintenance target";
	return has_all_inputs(audit, step) ? NULL : "an input is missing";
}

reruns evidence_select_reruns(struct arena *arena, const struct audit *audit, reruns *stored)
{
	reruns list = {0};

	for (size_t i = 0; i < audit->graph->steps.count; i++) {
		struct step *step = audit_get_sorted(audit, i);
		const char *skip_reason = get_skip_reason(audit, step);
		struct rerun rerun = {step};

		if (!skip_reason && stored_trace_load(audit, step, &rerun.outcome)) {
			skip_reason = "its stored trace is valid";
			vector_push(arena, stored, rerun);
		}

		log_debug("audit: %s has role %s; %s%s", step_get_name(step),
		          role_names[audit_get_role(audit, step)],
		          skip_reason ? "not rerun: " : "rerun", skip_reason ? skip_reason : "");
		if (!skip_reason)
			vector_push(arena, &list, rerun);
	}
	return list;
}

/* Marks `file`, and adds it to `list` if it was unmarked and is the project's. */
static void add_unmarked(struct audit *audit, files *list, struct file *file, uint32_t mark)
{
	if (audit_mark_file(audit, file, mark) && project_owns(audit, file))
		vector_push(audit->arena, list, file);
}

static uint32_t mark_own_files(struct audit *audit, const struct step *step)
{
	uint32_t mark = audit_new_mark(audit);
	const char *extras[] = {step->depfile, step->response_file};

	vector_each (output, &step->outputs)
		audit_mark_file(audit, (*output)->file, mark);
	for (size_t i = 0; i < COUNT(extras); i++)
		if (extras[i])
			audit_mark_file(audit, graph_get_file(audit->graph, "/", extras[i]), mark);
	return mark;
}

/* Returns the files that `step`'s stamp represents, by make's idiom `file: stamp ;`. */
static files get_stamp_byproducts(struct arena *arena, const struct audit *audit,
                                  const struct step *step)
{
	files byproducts = {0};

	vector_each (consumer, &audit_get_step(audit, step)->consumers)
		if (step_is_alias(*consumer) || (*consumer)->starts_sub_make)
			vector_push(arena, &byproducts, step_get_file(*consumer));
	return byproducts;
}

/*
 * A write-if-changed generator only reads its unchanged secondary outputs. They are recognized as
 * CMake byproducts, as `byproducts` of its stamp, or by the stamp's name.
 */
static bool is_unchanged_output(const struct audit *audit, const struct step *step,
                                const files *byproducts, struct file *file)
{
	const char *output = step_get_file(step)->path;
	bool has_no_writer = !file->producer && !audit_get_file(audit, file)->writers.count;
	bool is_cleaned =
		file->group && step->group && !strcmp(file->group->name, step->group->name);
	bool names_stamp = text_starts_with(output, file->path) &&
	                   text_is_one_of(output + strlen(file->path), ".stamp -stamp");

	if (!files_contain(byproducts, file) && !(has_no_writer && (is_cleaned || names_stamp)))
		return false;
	vector_each (input, &step->inputs)
		if ((*input)->file == file)
			return false;
	return true;
}

static void apply_outcome(struct audit *audit, const struct rerun *rerun)
{
	struct step *step = rerun->step;
	const struct outcome *outcome = &rerun->outcome;
	struct step_analysis *info = audit_get_step(audit, step);
	const files byproducts = get_stamp_byproducts(audit->arena, audit, step);
	uint32_t mark = mark_own_files(audit, step);

	audit->seconds_rerun += outcome->is_stored ? 0 : outcome->seconds;
	info->failure = outcome->failure;
	info->failure_output = outcome->failure_output;
	if (info->failure)
		return;
	info->evidence = EVIDENCE_TRACE;
	info->incomplete = outcome->incomplete;
	info->seconds = outcome->seconds;
	info->peak_kib = outcome->peak_kib;
	vector_each (file, &outcome->untouched)
		audit_get_file(audit, *file)->write_if_changed = step->restat;

	/* A declared input stays one even if the step rewrites it. */
	vector_each (input, &step->inputs)
		if (files_contain(&outcome->undeclared_outputs, (*input)->file))
			add_unmarked(audit, &info->read, (*input)->file, mark);
	vector_each (file, &outcome->undeclared_outputs)
		add_unmarked(audit, &info->undeclared_outputs, *file, mark);
	vector_each (file, &outcome->read) {
		bool is_owned = project_owns(audit, *file);

		if (is_owned && is_unchanged_output(audit, step, &byproducts, *file))
			add_unmarked(audit, &info->undeclared_outputs, *file, mark);
		else if (!is_owned && S_ISREG((*file)->mode) && !((*file)->mode & S_IXUSR) &&
		         info->role == ROLE_GENERATOR)
			vector_push(audit->arena, &info->external_reads, *file);
	}
	vector_each (file, &outcome->read)
		add_unmarked(audit, &info->read, *file, mark);
	vector_each (file, &outcome->probed)
		add_unmarked(audit, &info->probed, *file, mark);
	vector_each (file, &info->undeclared_outputs)
		vector_push(audit->arena, &audit_get_file(audit, *file)->writers, step);
}

/* The depfile that a compiler writes although the build does not read it, or NULL. */
static const char *find_unread_depfile(struct arena *arena, const struct step *step)
{
	shell_commands commands = shell_split_lines(arena, &step->lines);
	const char *output = step_get_file(step)->path,
		   *suffix = strrchr(path_get_name(output), '.');

	vector_each (command, &commands) {
		const strings *words = &command->words;

		for (size_t i = 0; i + 1 < words->count; i++)
			if (!strcmp(words->items[i], "-MF"))
				return path_join(arena, step->directory, words->items[i + 1]);
		if (suffix && (strings_contain(words, "-MD") || strings_contain(words, "-MMD")))
			return arena_printf(arena, "%.*s.d", (int)(suffix - output), output);
	}
	return NULL;
}

static void apply_depfile(struct audit *audit, const struct step *step)
{
	SCOPED_ARENA(scratch);
	struct step_analysis *info = audit_get_step(audit, step);
	uint32_t mark = mark_own_files(audit, step);
	const char *unread = step->discovered.count ? NULL : find_unread_depfile(&scratch, step);
	depfile_rules rules = {0};

	if (step->discovered.count || (unread && depfile_read(&scratch, unread, &rules)))
		info->evidence = EVIDENCE_DEPFILE;
	vector_each (node, &step->discovered) {
		add_unmarked(audit, &info->read, graph_stat_file(audit->graph, (*node)->file),
		             mark);
		add_unmarked(audit, &info->read, (*node)->file->target, mark);
	}
	vector_each (rule, &rules)
		vector_each (name, &rule->inputs)
			add_unmarked(audit, &info->read,
			             graph_get_file(audit->graph, step->directory, *name), mark);
}

static void add_warning(struct audit *audit, size_t count, const char *noun, const char *rest)
{
	if (count)
		vector_push(audit->arena, &audit->coverage_warnings,
		            arena_printf(audit->arena, "%s %s",
		                         format_count(audit->arena, count, noun), rest));
}

static void add_coverage_warnings(struct audit *audit)
{
	size_t unknown[ROLE_BOOKKEEPING + 1] = {0}, blocked = 0, outside = 0;

	vector_each (step, &audit->graph->steps) {
		const struct step_analysis *info = audit_get_step(audit, *step);

		if (!info->in_scope)
			outside += info->role != ROLE_ALIAS && info->role <= ROLE_LINK;
		else if (info->incomplete)
			vector_push(audit->arena, &audit->coverage_warnings,
			            arena_printf(audit->arena, "the trace of %s is incomplete: %s",
			                         step_get_name(*step), info->incomplete));
		else if (!info->evidence && !info->failure && info->role != ROLE_ALIAS &&
		         !make_is_depfile(step_get_name(*step)))
			*(has_all_inputs(audit, *step) ? &unknown[info->role] : &blocked) += 1;
	}
	add_warning(audit, unknown[ROLE_COMPILE], "compile step",
	            "without a depfile; --all traces those");
	add_warning(audit, unknown[ROLE_LINK], "link step",
	            "whose reads are unknown; --all traces those");
	add_warning(audit, unknown[ROLE_ACTION], "step", "without an output file");
	add_warning(audit, unknown[ROLE_NESTED], "nested build",
	            "with a graph that is not this one's");
	add_warning(audit, blocked, "step", "whose inputs could not be built");
	add_warning(audit, outside, "step", "outside the audited targets");
}

static void add_declared_writers(struct audit *audit)
{
	vector_each (step, &audit->graph->steps) {
		enum step_role role = audit_get_role(audit, *step);

		if (role == ROLE_ALIAS || role == ROLE_BOOKKEEPING || (*step)->is_phony)
			continue;
		vector_each (output, &(*step)->outputs) {
			steps *writers = &audit_get_file(audit, (*output)->file)->writers;

			if (!writers->count || writers->items[writers->count - 1] != *step)
				vector_push(audit->arena, writers, *step);
		}
	}
}

void evidence_apply_reruns(struct audit *audit, const reruns *list)
{
	add_declared_writers(audit);
	vector_each (rerun, list)
		apply_outcome(audit, rerun);
	vector_each (step, &audit->graph->steps)
		if (audit_includes(audit, *step) && audit_get_role(audit, *step) == ROLE_COMPILE &&
		    !audit_get_step(audit, *step)->evidence)
			apply_depfile(audit, *step);
	add_coverage_warnings(audit);
}
