#include "step/check.h"

#include "base/digest.h"
#include "base/file.h"
#include "base/filesystem_time.h"
#include "base/path.h"
#include "deps/content.h"
#include "deps/listing.h"

#include <inttypes.h>

const char *check_get_group_name(struct arena *arena, const char *state_directory,
                                 const char *working_directory)
{
	const uint64_t seed = XXH3_64bits(state_directory, strlen(state_directory));

	return arena_printf(
		arena, "%016" PRIx64,
		XXH3_64bits_withSeed(working_directory, strlen(working_directory), seed));
}

static enum stat_use get_stat_use(const struct dependency *dependency)
{
	if (dependency->is_unchecked || dependency->kind == DEPENDENCY_DIRECTORY ||
	    dependency->kind == DEPENDENCY_UNDECLARED_OUTPUT)
		return STAT_MODE;
	return dependency->kind == DEPENDENCY_DECLARED ? STAT_TARGET : STAT_LINK;
}

/* The build tool knows the first output. An edit to any output stays, as in a plain build. */
cached_stats check_list_files(struct checker *checker, struct arena *arena,
                              const struct step_state *state)
{
	const struct manifest *manifest = &state->manifest;
	cached_stats files = {0};

	vector_ensure_capacity(arena, &files,
	                       manifest->dependencies.count + manifest->outputs.count + 1);
	vector_each (dependency, &manifest->dependencies)
		vector_push(arena, &files,
		            stat_cache_add(&checker->stats, dependency->path,
		                           get_stat_use(dependency)));
	for (size_t i = 1; i < manifest->outputs.count; i++)
		vector_push(arena, &files,
		            stat_cache_add(&checker->stats, manifest->outputs.items[i].path,
		                           STAT_MODE));
	if (state->has_no_depfile)
		vector_push(arena, &files,
		            stat_cache_add(&checker->stats, manifest->filter.outputs.items[0],
		                           STAT_LINK));
	stat_cache_load(&checker->stats);
	return files;
}

bool check_was_rewritten(const struct step_state *state, const struct file_stat *current)
{
	const struct output *recorded =
		manifest_find_output(&state->manifest, state->manifest.filter.outputs.items[0]);

	return current->mode && !S_ISDIR(current->mode) && current->mtime_ns > state->finished_ns &&
	       (!recorded || recorded->stat.mtime_ns != current->mtime_ns);
}

/* A plain build runs such a step untraced, perhaps with another command and other inputs. */
static void check_first_output(struct step_state *state, const struct cached_stat *current,
                               struct check_result *result)
{
	struct output *output = manifest_find_output(&state->manifest, current->path);

	if (!check_was_rewritten(state, &current->stat))
		return;
	result->should_save = true;
	if (output && output->digest == content_hash(output->path, &current->stat))
		output->stat = current->stat;
	else
		result->change =
			(struct manifest_change){current->path, "was written without truedep"};
}

/* Accepts a changed listing if all its new and removed names are the outputs of other steps. */
static bool accept_built_names(const struct checker *checker, struct step_state *state,
                               struct dependency *listing)
{
	struct arena *arena = checker->arena;
	const struct file_stat status = file_stat_get(listing->path);
	const uint64_t digest = listing_hash(listing->path, &state->manifest.filter);
	const strings names = file_list_directory(arena, listing->path);
	strings paths = {0}, differences = {0};
	struct map old_paths = {0}, new_paths = {0};

	vector_each (name, &names) {
		vector_push(arena, &paths, path_join(arena, listing->path, *name));
		map_add(arena, &new_paths, paths.items[paths.count - 1]);
	}
	vector_each (path, &state->listed_paths) {
		if (path_below(*path, listing->path) != path_get_name(*path))
			vector_push(arena, &paths, *path);
		else if (map_add(arena, &old_paths, *path) && !map_get(&new_paths, *path))
			vector_push(arena, &differences, *path);
	}
	vector_each (path, &paths)
		if (map_get(&new_paths, *path) && !map_get(&old_paths, *path))
			vector_push(arena, &differences, *path);
	vector_each (path, &differences)
		if (!path_filter_excludes(&state->manifest.filter, *path) &&
		    !checker->is_built(checker->context, *path, false))
			return false;
	if (!differences.count || !S_ISDIR(status.mode))
		return false;
	state->listed_paths = paths;
	listing->stat = status;
	listing->digest = digest;
	return true;
}

static bool is_newer_entry(const struct step_state *state, const char *path, int64_t mtime_ns)
{
	vector_each (entry, &state->entries)
		if (!entry->is_omitted && !strcmp(entry->path, path))
			return mtime_ns > state->manifest.verified_ns;
	return false;
}

static void check_dependency(struct checker *checker, struct step_state *state,
                             struct dependency *dependency, const struct file_stat *current,
                             struct check_result *result)
{
	const bool is_hashed =
		dependency->digest && dependency->kind != DEPENDENCY_LISTING &&
		(!file_stat_equal(current, &dependency->stat) ||
	         filesystem_time_may_follow(current->ctime_ns, state->manifest.verified_ns));

	/* Steps share logs, and one may consume what another leaves. */
	if (dependency->is_unchecked || (dependency->may_be_missing && !current->mode) ||
	    (dependency->kind == DEPENDENCY_UNDECLARED_OUTPUT &&
	     (current->mode || checker->is_built(checker->context, dependency->path, true))))
		return;

	const char *description = manifest_check_dependency(&state->manifest, dependency, *current);

	if (description && dependency->may_be_built &&
	    checker->is_built(checker->context, dependency->path, false))
		return;
	if (!description) {
		result->should_save |= is_hashed;
	} else if (dependency->kind == DEPENDENCY_LISTING && state->listed_paths.count &&
	           !dependency->changed_during_run &&
	           accept_built_names(checker, state, dependency)) {
		result->should_save = true;
	} else {
		result->change = (struct manifest_change){dependency->path, description};
		result->is_visible = is_newer_entry(state, dependency->path, current->mtime_ns);
	}
}

static uint64_t find_recorded_hash(const struct step_state *state, const char *name)
{
	vector_each (variable, &state->variables)
		if (!strcmp(variable->name, name))
			return variable->hash;
	return 0;
}

/* make exports more to a recipe than to the check, so a variable must differ from both. */
static const char *find_changed_variable(struct checker *checker, struct arena *scratch,
                                         const struct step_state *state)
{
	const strings *names = state->policy.tracked.count ? &checker->changed_variables.names
	                                                   : &checker->compared_names;
	strings candidates = {0};

	vector_each (name, names)
		if (environment_hash_value(environment_get(checker->environment, *name),
		                           state->salt) != find_recorded_hash(state, *name) &&
		    environment_get_role(&state->policy, *name) != VARIABLE_IGNORED)
			vector_push(scratch, &candidates, *name);
	return variables_find_dependency(&checker->changed_variables, state, &candidates);
}

static const char *compare_with_last_run(const struct checker *checker, struct arena *scratch,
                                         const struct step_state *state)
{
	const variables current =
		environment_hash(scratch, checker->environment, &state->policy, state->salt);
	const strings names = environment_find_differences(scratch, &state->variables, &current);
	struct variable_search search = {scratch};
	strings excluded = {0};

	vector_each (variable, &state->variables)
		if (variable->is_from_build_file)
			vector_push(scratch, &excluded, variable->name);
	vector_each (name, &names)
		if (!strings_contain(&excluded, *name))
			vector_push(scratch, &search.names, *name);
	const char *name = variables_find_dependency(&search, state, &search.names);

	return name ? arena_strdup(checker->arena, name) : NULL;
}

struct check_result check_step(struct checker *checker, struct step_state *state,
                               const cached_stats *files)
{
	SCOPED_ARENA(scratch);
	struct manifest *manifest = &state->manifest;

	struct check_result result = {0};

	manifest->cache = &checker->digests;
	for (size_t i = 0; i < manifest->dependencies.count && !result.change.path; i++)
		check_dependency(checker, state, &manifest->dependencies.items[i],
		                 &files->items[i]->stat, &result);
	if (result.change.path)
		return result;

	for (size_t i = 1; i < manifest->outputs.count; i++) {
		const char *path = manifest->outputs.items[i].path;

		if (!files->items[manifest->dependencies.count + i - 1]->stat.mode &&
		    !checker->is_built(checker->context, path, true))
			return (struct check_result){{path, "is missing"}};
	}

	const char *variable = state->has_no_baseline && !checker->is_other_user
	                               ? compare_with_last_run(checker, &scratch, state)
	                               : find_changed_variable(checker, &scratch, state);

	if (variable)
		return (struct check_result){{variable, "changed in the environment"}};
	if (state->has_no_depfile)
		check_first_output(state, files->items[files->count - 1], &result);
	result.should_save |= state->repeat_count;
	state->repeat_count = 0;
	return result;
}
