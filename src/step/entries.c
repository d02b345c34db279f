#include "step/entries.h"

#include "base/file.h"
#include "base/log.h"
#include "base/path.h"
#include "config/environment.h"
#include "depfile/entry_selection.h"
#include "step/check.h"

#include <assert.h>
#include <sys/param.h>

/* CMake and ninja take quadratic time to read a depfile. */
enum {
	MAX_CMAKE_ENTRIES = 2000
};

static struct depfile_entry make_file_entry(const struct dependency *dependency, const char *name)
{
	return (struct depfile_entry){.kind = ENTRY_FILE,
	                              .mtime_ns = dependency->stat.mtime_ns,
	                              .is_executed = dependency->is_executed,
	                              .path = dependency->path,
	                              .name = name};
}

/* Adds the real path of an input to `state`, and its other names to `aliases`. */
static void add_file(struct arena *arena, const struct step_plan *plan, const struct access *access,
                     const struct dependency *dependency, struct step_state *state,
                     depfile_entries *aliases)
{
	const struct input_names names =
		build_path_get_input_names(arena, &plan->path_style, access);

	vector_push(arena, &state->entries, make_file_entry(dependency, names.items[0]));
	for (size_t i = 1; i < names.count; i++) {
		struct depfile_entry alias = make_file_entry(dependency, names.items[i]);

		alias.path = path_normalize(arena,
		                            path_join(arena, plan->working_directory, alias.name));
		/* An alias through a symlink that is this step's own output would be a cycle. */
		if (!path_filter_excludes(&plan->filter, alias.path) &&
		    !path_filter_excludes(&plan->filter, path_resolve_parent(arena, alias.path)))
			vector_push(arena, aliases, alias);
	}
}

/* The real paths of files come first, as decide_step() expects. */
static void add_selection(struct arena *arena, const struct step_plan *plan,
                          const struct selection *selection, struct step_state *state)
{
	const struct dependency *dependency = state->manifest.dependencies.items;
	depfile_entries others = {0};

	vector_ensure_capacity(arena, &state->entries, selection->list.count + 16);
	vector_each (selected, &selection->list) {
		const char *path = selected->access->path;

		if (selected->kind != ENTRY_FILE) {
			/* Absolute, since a relative name could be that of a phony target. */
			vector_push(arena, &others,
			            (struct depfile_entry){
					    .kind = selected->kind,
					    .mtime_ns = file_stat_get_target(path).mtime_ns,
					    .path = path,
					    .name = path});
			continue;
		}
		for (; dependency->path != path; dependency++)
			assert(dependency + 1 < state->manifest.dependencies.items +
			                                state->manifest.dependencies.count);
		/* Where depfiles accumulate, a missing file would keep the step dirty for ever. */
		if (dependency->stat.mode)
			add_file(arena, plan, selected->access, dependency, state, &others);
	}
	vector_each (entry, &others)
		vector_push(arena, &state->entries, *entry);
}

static void add_settings(const struct step_plan *plan, struct manifest_builder *builder,
                         struct step_state *state)
{
	struct arena *arena = builder->arena;

	vector_each (path, &plan->settings.searched)
		manifest_builder_add_path(builder, DEPENDENCY_ABSENT, *path);
	if (plan->settings.path) {
		const char *path = path_resolve(arena, plan->settings.path);

		vector_push(arena, &state->entries,
		            make_file_entry(
				    manifest_builder_add_path(builder, DEPENDENCY_CONTENT, path),
				    build_path_format(arena, &plan->path_style, path, true)));
	}
}

/* An incidental listing must not prevent a skip either, unless the user asks for --always-check. */
static void mark_volatile_dependencies(const struct step_plan *plan,
                                       const struct selection *selection, struct step_state *state)
{
	struct manifest *manifest = &state->manifest;
	size_t kept_count = 0;

	vector_each (dependency, &manifest->dependencies) {
		dependency->is_unchecked = map_get(&selection->volatile_paths, dependency->path);
		if (!dependency->is_unchecked || dependency->kind != DEPENDENCY_LISTING ||
		    !state->has_check || plan->options.always_check)
			manifest->dependencies.items[kept_count++] = *dependency;
	}
	manifest->dependencies.count = kept_count;
}

static const struct dependency *find_covered_change(struct arena *arena,
                                                    const struct selection *selection,
                                                    const struct step_state *state)
{
	struct map covered = {0};

	vector_each (dependency, &state->manifest.dependencies) {
		if (!dependency->changed_during_run)
			continue;
		if (!covered.count) {
			vector_each (selected, &selection->list)
				map_add(arena, &covered, selected->access->path);
			vector_each (entry, &state->entries)
				map_add(arena, &covered, entry->path);
		}

		const bool is_name_only = dependency->kind == DEPENDENCY_ABSENT ||
		                          dependency->kind == DEPENDENCY_DIRECTORY ||
		                          dependency->kind == DEPENDENCY_SYMLINK;

		if (map_get(&covered, dependency->path) ||
		    (is_name_only &&
		     map_get(&covered, path_get_directory(arena, dependency->path))))
			return dependency;
	}
	return NULL;
}

void entries_add_traced(const struct step_plan *plan, struct manifest_builder *builder,
                        const struct deps *deps, struct step_state *state)
{
	SCOPED_ARENA(scratch);
	char *const *environment = plan->request->caller.environment;
	const struct selection_request request = {
		.working_directory = plan->working_directory,
		.build_directory = plan->build_directory,
		.user_directories = {environment_get(environment, "HOME"),
	                             environment_get(environment, "TMPDIR")},
		.outputs = plan->filter.outputs,
		.own_outputs = builder->own_outputs,
		.has_restat = plan->options.restat,
		.has_check = state->has_check,
	};
	const struct selection selection = depfile_select_entries(&scratch, deps, &request);

	add_selection(builder->arena, plan, &selection, state);
	add_settings(plan, builder, state);
	mark_volatile_dependencies(plan, &selection, state);

	const struct dependency *changed = find_covered_change(&scratch, &selection, state);

	if (changed)
		state->dirty_reason =
			dependency_describe_change_during_run(builder->arena, changed);
	if (selection.volatile_directory && !plan->options.restat &&
	    plan->options.format == DEPFILE_NINJA)
		log_message("%s depends on the names in %s, where the build writes too; add "
		            "--restat and `restat = 1`, or every build will redo what follows it",
		            plan->options.outputs.items[0], selection.volatile_directory);
}

static bool is_omitted(const struct step_plan *plan, const struct step_state *state,
                       const struct depfile_entry *entry, int64_t now_ns)
{
	/* The build may install a tool in /usr/local, but changes no other system file. */
	if (entry->mtime_ns > now_ns ||
	    (path_is_system(entry->path) && !path_below(entry->path, "/usr/local")))
		return true;
	if (plan->build_directory && path_below(entry->path, plan->build_directory))
		return false;
	return (state->fixed_mtime_ns && entry->mtime_ns > state->fixed_mtime_ns) ||
	       (plan->options.format != DEPFILE_MAKE &&
	        state->entries.count > (plan->options.format == DEPFILE_CMAKE
	                                        ? MAX_CMAKE_ENTRIES
	                                        : DEPFILE_MAX_NINJA_ENTRIES));
}

void entries_mark_omitted(const struct step_plan *plan, struct step_state *state)
{
	const int64_t now_ns = clock_get_ns(CLOCK_REALTIME);

	vector_each (entry, &state->entries)
		entry->is_omitted = state->has_check && !state->has_no_depfile &&
		                    entry->kind == ENTRY_FILE &&
		                    is_omitted(plan, state, entry, now_ns);
}

/* Whether the missing directory of the depfile is one that the command must create anyway. */
static bool is_depfile_above_output(struct arena *arena, const struct step_plan *plan)
{
	const char *directory =
		path_get_directory(arena, plan_resolve_path(arena, plan, plan->options.depfile));

	vector_each (output, &plan->outputs)
		if (path_below(*output, directory))
			return true;
	errno = ENOENT;
	return false;
}

/* Whether the build is hand-written, and so works in a copy, and relative names are right for it.
 */
static bool is_relocatable(const struct step_plan *plan)
{
	if (plan->options.format == DEPFILE_MAKE)
		return plan->request->caller.is_in_make_directory;
	return plan->options.format == DEPFILE_NINJA && plan->path_style.has_relative_outputs &&
	       (plan->options.build_directory || !plan->build_directory) &&
	       !access("build.ninja", F_OK);
}

/*
 * The stamp is as old as the newest entry. If the outputs keep their mtimes, ninja 1.11 logs the
 * newest of the inputs that it knew before the run, and would start the step again for a new one.
 */
static bool create_stamp(const char *path, const depfile_entries *entries, struct error *error)
{
	int64_t mtime_ns = FILE_INVALIDATED_MTIME_NS;

	vector_each (entry, entries)
		mtime_ns = MAX(mtime_ns, entry->mtime_ns);
	if (file_set_mtime_ns(path, mtime_ns))
		return true;
	/* It is missing, or belongs to another user. */
	if (errno != ENOENT)
		unlink(path);

	SCOPED_DESCRIPTOR fd = open(path, O_WRONLY | O_CREAT | O_CLOEXEC, 0666);

	return (fd >= 0 && file_set_mtime_ns(path, mtime_ns)) ||
	       error_system(error, "cannot create %s", path);
}

static bool write_depfile(struct arena *arena, const struct step_plan *plan,
                          const struct step_state *state, struct error *error)
{
	const struct step_options *options = &plan->options;
	const int64_t now_ns = clock_get_ns(CLOCK_REALTIME);
	const int64_t mtime_ns = MAX(MIN(MIN(state->started_ns, state->manifest.verified_ns - 1),
	                                 state->fixed_mtime_ns ?: INT64_MAX),
	                             0);
	const bool is_copyable = is_relocatable(plan);
	struct depfile depfile = {
		.format = options->format,
		.target = plan->request->depfile_target ?: options->outputs.items[0],
		.target_path = plan->outputs.items[0],
		.is_dirty = state->dirty_reason || plan_is_always_checked(plan, state),
		.state_directory = plan->state_directory,
		.state_directory_name = build_path_format(arena, &plan->path_style,
	                                                  plan->state_directory, is_copyable),
		.alias_base = is_copyable && options->format == DEPFILE_NINJA
	                              ? plan->working_directory
	                              : NULL,
		.stamp_name = path_get_name(plan->stamp_path),
		.program_path = plan->request->caller.program_path,
		.group_name =
			check_get_group_name(arena, plan->state_directory, plan->working_directory),
		.partial_state_name =
			state->complete_command ? path_get_name(plan->state_path) : NULL,
	};

	/* A command that is about to create the directory may fail if it exists. */
	if (access(path_get_directory(arena, options->depfile), F_OK) && errno == ENOENT)
		return is_depfile_above_output(arena, plan) ||
		       error_system(error, "cannot write %s", options->depfile);
	vector_ensure_capacity(arena, &depfile.entries, state->entries.count);
	vector_each (entry, &state->entries) {
		if (entry->is_omitted || entry->kind == ENTRY_PREREQUISITE)
			continue;
		/* ninja 1.11 would log a future mtime as the step's, and miss edits until then. */
		depfile.is_dirty |= entry->mtime_ns > now_ns;
		vector_push(arena, &depfile.entries, *entry);
	}
	if (!depfile_write(&depfile, options->depfile, error))
		return false;
	/* A Makefile may make the output depend on its depfile, in case that is deleted. */
	if (depfile.format == DEPFILE_MAKE)
		utimensat(AT_FDCWD, options->depfile,
		          (struct timespec[]){{.tv_nsec = UTIME_OMIT}, ns_to_timespec(mtime_ns)},
		          0);
	return depfile.is_dirty || create_stamp(plan->stamp_path, &depfile.entries, error);
}

bool entries_write_depfile(struct arena *arena, const struct step_plan *plan,
                           const struct step_state *state, struct error *error)
{
	if (plan->options.format != DEPFILE_NONE)
		return write_depfile(arena, plan, state, error);
	if (!state->dirty_reason && !plan->options.always_check)
		return create_stamp(plan->stamp_path, &(depfile_entries){0}, error);
	return !unlink(plan->stamp_path) || errno == ENOENT ||
	       error_system(error, "cannot remove %s", plan->stamp_path);
}
