#include "step/rescue.h"

#include "base/file.h"
#include "base/path.h"
#include "deps/content.h"

/* Steps share logs. */
static void add_if_unchanged(struct arena *arena, struct edit_filter *filter, const char *path,
                             uint64_t digest)
{
	const struct file_stat status = file_stat_get(path);
	const char *build_directory = filter->plan->build_directory;

	if (!(build_directory && path_below(path, build_directory)) &&
	    (path_has_extension(path, ".log") || (digest && content_hash(path, &status) == digest)))
		map_add(arena, &filter->own_files, path);
}

struct edit_filter edit_filter_create(struct arena *arena, const struct step_plan *plan)
{
	struct edit_filter filter = {plan, .started_ns = plan->request->continuation.start.time
	                                                         ?: INT64_MAX};

	/* A failed run records no outputs. Nobody edits one that a prerequisite would overwrite. */
	if (plan->last.has_failed && plan->request->prerequisites.count)
		vector_each (path, &plan->outputs)
			map_add(arena, &filter.own_files, *path);
	vector_each (output, &plan->last.manifest.outputs)
		add_if_unchanged(arena, &filter, output->path,
		                 output->is_foreign ? 0 : output->digest);
	vector_each (dependency, &plan->last.manifest.dependencies)
		if (dependency->kind == DEPENDENCY_UNDECLARED_OUTPUT ||
		    dependency->modified_by_command)
			add_if_unchanged(arena, &filter, dependency->path, dependency->digest);
	return filter;
}

/* Caches and a separate build tree hold nobody's work. */
bool edit_filter_matches(void *context, const char *path, const struct stat *original)
{
	const struct edit_filter *filter = context;
	const struct step_plan *plan = filter->plan;

	return !map_get(&filter->own_files, path) && original->st_size &&
	       timespec_to_ns(original->st_ctim) < filter->started_ns &&
	       !(plan->build_directory && path_below(path, plan->build_directory)) &&
	       !path_is_user_setting(path,
	                             environment_get(plan->request->caller.environment, "HOME"),
	                             plan->working_directory) &&
	       !path_filter_excludes(&(struct path_filter){.ignored = plan->filter.ignored}, path);
}
