#include "driver/check.h"

#include "base/file.h"
#include "base/filesystem_time.h"
#include "base/log.h"
#include "base/path.h"
#include "driver/built_paths.h"
#include "driver/environment_baseline.h"
#include "driver/summary.h"
#include "step/check.h"
#include "step/partial_run.h"

/* The summary is rebuilt once more steps than this, and more than a twentieth, are not in it. */
enum {
	MAX_UNSUMMARIZED_COUNT = 8
};

struct build_check {
	struct arena *arena;
	const struct check_request *request;
	struct checker checker;
	int64_t started_ns;
	stale_steps *result;
	struct map state_files;         /* the paths of all files in the state directory */
	struct summary_writer *summary; /* NULL unless it is being rebuilt */
};

static bool add_stale_step(struct build_check *check, const char *state_path,
                           const struct step_state *state, struct stale_step step,
                           struct error *error)
{
	const strings *outputs = &state->manifest.filter.outputs;

	step.stamp_path = state_get_stamp_path(check->arena, state_path);
	step.state_path = state_path;
	step.has_no_depfile = state->has_no_depfile;
	step.reason = arena_strdup(check->arena, step.reason);
	if (state->command) {
		step.output = arena_strdup(check->arena, outputs->items[0]);
		step.depfile = arena_strdup(check->arena, outputs->items[outputs->count - 1]);
	}
	log_debug("%s: stale: %s", step.output ?: state_path, step.reason);

	const bool was_missing = check->request->is_dry_run ? access(step.stamp_path, F_OK)
	                                                    : unlink(step.stamp_path);

	if (was_missing && errno != ENOENT)
		return error_system(error, "cannot remove %s", step.stamp_path);
	step.is_visible |= was_missing;
	if (state->command || !was_missing)
		vector_push(check->arena, check->result, step);
	return true;
}

/* Losing the refreshed stats only costs time, but a state that a step has just saved must stay. */
static void save_refreshed_state(const struct build_check *check, const char *path,
                                 struct step_state *state)
{
	struct error unused;

	if (check->request->is_dry_run || file_stat_get(path).ctime_ns >= check->started_ns)
		return;
	state->manifest.verified_ns = check->started_ns;
	state_overwrite(state, path, &unused);
}

/* A file that changed in the clock tick of the check may change again without a new status. */
static void summarize_step(const struct build_check *check, enum summary_result result,
                           const struct cached_stat *state_file, const cached_stats *files)
{
	bool is_stable = check->summary &&
	                 !filesystem_time_may_follow(state_file->stat.ctime_ns, check->started_ns);

	for (size_t i = 0; is_stable && i < files->count; i++)
		is_stable = !filesystem_time_may_follow(files->items[i]->stat.ctime_ns,
		                                        check->started_ns);
	if (is_stable)
		summary_add_step(check->summary, result, state_file, files);
}

static bool has_stamp(const struct build_check *check, struct arena *scratch,
                      const char *state_path)
{
	return map_get(&check->state_files, state_get_stamp_path(scratch, state_path));
}

/* Returns why the step is stale, or NULL. */
static const char *check_state(struct build_check *check, struct arena *scratch,
                               const struct cached_stat *state_file, struct step_state *state,
                               struct stale_step *step)
{
	const cached_stats files = check_list_files(&check->checker, scratch, state);
	const struct check_result result = check_step(&check->checker, state, &files);

	step->needs_complete_run =
		result.change.path && state->complete_command && partial_run_misses_changes(state);
	step->changed_path =
		result.change.path ? arena_strdup(check->arena, result.change.path) : NULL;
	step->is_visible = state->dirty_reason || result.is_visible;
	if (state->dirty_reason || result.change.path)
		return state->dirty_reason
		               ?: arena_printf(scratch, "%s %s", result.change.path,
		                               result.change.description);
	if (state->has_no_depfile && !has_stamp(check, scratch, state_file->path))
		return "it was invalidated";
	if (result.should_save)
		save_refreshed_state(check, state_file->path, state);
	else
		summarize_step(check,
		               state->policy.tracked.count ? SUMMARY_UP_TO_DATE_UNLESS_TRACKED
		                                           : SUMMARY_UP_TO_DATE,
		               state_file, &files);
	return NULL;
}

static bool check_state_file(struct build_check *check, const struct cached_stat *file,
                             struct error *error)
{
	SCOPED_ARENA(scratch);
	const struct check_request *request = check->request;
	struct stale_step step = {0};
	struct step_state state;

	if (!state_load(&scratch, file->path, &state)) {
		/* Another user cannot read it, and gets only what the depfile shows. */
		step.reason = access(file->path, R_OK)
		                      ? NULL
		                      : "its state is damaged or of another version";
	} else if (strcmp(state.state_directory, request->state_directory) != 0) {
		step.reason = "the build directory was moved or copied";
		if (!request->is_dry_run)
			unlink(file->path);
	} else if (request->group_name &&
	           strcmp(request->group_name, check_get_group_name(&scratch, state.state_directory,
	                                                            state.working_directory)) !=
	                   0) {
		summarize_step(check, SUMMARY_UP_TO_DATE, file, &(cached_stats){0});
	} else {
		step.reason = check_state(check, &scratch, file, &state, &step);
	}
	if (step.reason)
		summarize_step(check, SUMMARY_NOT_CACHEABLE, file, &(cached_stats){0});
	return !step.reason || add_stale_step(check, file->path, &state, step, error);
}

static bool is_up_to_date_in_summary(const struct checker *checker, const struct map *summary,
                                     const char *state_path)
{
	const uintptr_t result = (uintptr_t)map_get(summary, state_path);

	return (result == SUMMARY_UP_TO_DATE && !checker->compared_names.count) ||
	       (result == SUMMARY_UP_TO_DATE_UNLESS_TRACKED &&
	        !checker->changed_variables.names.count);
}

static strings list_state_files(struct build_check *check)
{
	const char *directory = check->request->state_directory;
	const strings names = file_list_directory(check->arena, directory);
	strings paths = {0};

	vector_each (name, &names) {
		const char *path = path_join(check->arena, directory, *name);

		map_add(check->arena, &check->state_files, path);
		if (state_is_file_path(path))
			vector_push(check->arena, &paths, path);
	}
	if (check->request->state_files)
		*check->request->state_files = check->state_files;
	return paths;
}

static bool check_state_files(struct build_check *check, struct error *error)
{
	struct arena *arena = check->arena;
	const struct check_request *request = check->request;
	struct stat_cache *stats = &check->checker.stats;
	const strings paths = list_state_files(check);
	const char *summary_path = arena_printf(arena, "%s/summary%s", request->state_directory,
	                                        request->group_name ?: "");
	const struct map summary = summary_load(arena, summary_path, stats);
	struct summary_writer writer = {arena};
	cached_stats files = {0};
	size_t missing_count = 0;

	vector_each (path, &paths)
		missing_count += !map_get(&summary, *path);
	if (missing_count > MAX_UNSUMMARIZED_COUNT && missing_count > paths.count / 20 &&
	    !request->is_dry_run) {
		check->summary = &writer;
		/* Otherwise it would keep the files that no step uses any longer. */
		*stats = (struct stat_cache){arena};
	}
	vector_each (path, &paths)
		if (check->summary || !is_up_to_date_in_summary(&check->checker, &summary, *path) ||
		    !has_stamp(check, arena, *path))
			vector_push(arena, &files, stat_cache_add(stats, *path, STAT_LINK));
	stat_cache_load(stats);
	vector_each (file, &files)
		if (!check_state_file(check, *file, error))
			return false;
	if (check->summary)
		summary_save(&writer, summary_path, stats);
	check->summary = NULL;
	return true;
}

bool check_build(struct arena *arena, const struct check_request *request, stale_steps *result,
                 struct error *error)
{
	struct built_paths built_paths = {.arena = arena,
	                                  .state_directory = request->state_directory,
	                                  .is_read_only = request->is_dry_run};
	char *const *environment = request->environment ?: environ;
	const struct environment_baseline baseline = environment_baseline_compare(
		arena, request->state_directory, request->group_name, environment);
	struct build_check check = {
		.arena = arena,
		.request = request,
		.checker = {.arena = arena,
	                    .environment = environment,
	                    .is_other_user = !baseline.text.data,
	                    .changed_variables = {arena, baseline.changed_names},
	                    .is_built = built_paths_contain,
	                    .context = request->built_paths ?: &built_paths,
	                    .stats.arena = arena,
	                    .digests.arena = arena},
		.started_ns = clock_get_ns(CLOCK_REALTIME_COARSE),
		.result = result,
	};

	*result = (stale_steps){0};
	/* In a read-only tree, no step can run. */
	if (!request->is_dry_run && access(request->state_directory, W_OK))
		return true;
	vector_each (name, &baseline.changed_names)
		if (environment_get_role(&(struct environment_policy){0}, *name) !=
		    VARIABLE_IGNORED)
			vector_push(arena, &check.checker.compared_names, *name);
	return check_state_files(&check, error) &&
	       (request->is_dry_run || environment_baseline_save(&baseline, error));
}
