#include "audit/audit.h"

#include "audit/checks/checks.h"
#include "audit/collect/collect.h"
#include "audit/collect/evidence.h"
#include "audit/project.h"
#include "audit/rank/rank.h"
#include "base/path.h"
#include "deps/classify.h"

#include <sched.h>

int audit_count_processors(void)
{
	cpu_set_t set;

	return sched_getaffinity(0, sizeof set, &set) ? 1 : CPU_COUNT(&set);
}

/* Loads the graph first, to invalidate the readers of files that were left partly written. */
bool audit_recover(struct audit *audit, struct error *error)
{
	struct undo_options options = {
		.state_directory = path_join(audit->arena, audit->directory, STATE_DIRECTORY_NAME)};
	struct error read_error;

	if (!undo_has_journals(options.state_directory))
		return true;
	/* Loading fails if a partly written file is an included makefile. */
	if (audit_load_graph(audit, &read_error)) {
		project_find_roots(audit);
		options = invalidate_get_undo_options(audit);
	}
	return undo_recover_journals(&options, error);
}

static bool identify_build(struct audit *audit, struct error *error)
{
	if (!build_identify(audit->arena, audit->directory, &audit->build, error))
		return false;

	const char *original = audit->build.original_directory;

	if (original && strcmp(path_resolve(audit->arena, original), audit->directory) != 0)
		return error_set(error,
		                 "%s was copied from %s, and its commands would write there; run "
		                 "CMake afresh",
		                 audit->options.directory, original);
	return build_check_tool_version(&audit->build, error);
}

static bool is_finding_kind(const char *name)
{
	for (size_t i = 0; i < FINDING_KIND_COUNT; i++)
		if (!strcmp(name, finding_kinds[i].name))
			return true;
	return false;
}

/* The audit may be started anywhere, so it also looks above the build and above the sources. */
static bool load_settings(struct audit *audit, const char *cwd, struct error *error)
{
	const char *directories[] = {cwd, audit->directory, audit->build.source_directory,
	                             audit->source_root};
	struct settings *settings = &audit->settings;

	for (size_t i = 0; i < COUNT(directories) && !settings->path; i++)
		if (directories[i] && !settings_load(audit->arena, directories[i], settings, error))
			return false;
	vector_each (accepted, &settings->accepted)
		if (accepted->kind && !is_finding_kind(accepted->kind))
			return error_set(error,
			                 "%s:%zu: '%s' is no kind of finding, as unused-input and "
			                 "missing-input are",
			                 settings->path, accepted->line, accepted->kind);
	return true;
}

bool audit_open(struct arena *arena, const struct audit_options *options, struct audit *audit,
                struct error *error)
{
	const char *cwd = path_get_cwd(arena);

	*audit = (struct audit){.arena = arena, .options = *options};
	if (!cwd)
		return error_system(error, "cannot find the working directory");
	audit->directory = path_resolve(arena, path_join(arena, cwd, options->directory));
	audit->directory =
		build_find_top_directory(arena, audit->directory, &audit->options.targets);
	audit->jobs = options->jobs ? options->jobs : audit_count_processors();
	if (!path_exists_in(arena, audit->directory, "."))
		return error_system(error, "cannot open the build directory %s",
		                    options->directory);
	if (!identify_build(audit, error))
		return false;
	lock_directories(audit);
	if (!audit_recover(audit, error))
		return false;
	do {
		if (!audit_build_and_load(audit, error))
			return false;
		project_find_roots(audit);
	} while (lock_directories(audit));
	return load_settings(audit, cwd, error);
}

bool audit_collect_evidence(struct audit *audit, struct error *error)
{
	SCOPED_ARENA(scratch);
	reruns stored = {0}, list = evidence_select_reruns(&scratch, audit, &stored);

	if (!rerun_steps(audit, &list, error))
		return false;
	vector_each (rerun, &stored)
		vector_push(&scratch, &list, *rerun);
	evidence_apply_reruns(audit, &list);
	return true;
}

static int compare_findings(const void *a, const void *b)
{
	const struct finding *left = *(struct finding *const *)a,
			     *right = *(struct finding *const *)b;
	int order = (int)left->kind - (int)right->kind;

	if (!order && left->step != right->step)
		order = strcmp(step_get_name(left->step), step_get_name(right->step));
	return order ? order : strcmp(left->file->path, right->file->path);
}

static bool is_accepted(const struct audit *audit, const struct finding *finding,
                        const struct accepted_finding *accepted)
{
	SCOPED_ARENA(scratch);
	const char *base = path_get_directory(&scratch, audit->settings.path);
	const char *output =
		path_relative(&scratch, step_get_file(finding->step)->path, audit->directory);

	/* Generated files and targets are matched by the names that the report shows. */
	const char *shown = path_join(&scratch, base, finding_get_subject(audit, finding));

	return (!accepted->kind || !strcmp(accepted->kind, finding_kinds[finding->kind].name)) &&
	       (!accepted->output || path_matches(accepted->output, output)) &&
	       (!accepted->path || path_matches(accepted->path, finding->file->path) ||
	        ((finding->name || path_below(finding->file->path, audit->directory)) &&
	         path_matches(accepted->path, shown)));
}

static void accept_finding(const struct audit *audit, struct finding *finding)
{
	vector_each (accepted, &audit->settings.accepted) {
		if (finding->state == FINDING_OPEN && is_accepted(audit, finding, accepted)) {
			finding->state = FINDING_ACCEPTED;
			finding->reason = accepted->reason;
		}
	}
}

void audit_run_checks(struct audit *audit)
{
	check_outputs(audit);
	check_inputs(audit);
	check_ordering(audit);
	vector_sort(&audit->findings, compare_findings);
	vector_each (finding, &audit->findings)
		accept_finding(audit, *finding);
}

void audit_rank_findings(struct audit *audit)
{
	timing_estimate(audit);
	cost_estimate_findings(audit);
	cause_group_findings(audit);
}
