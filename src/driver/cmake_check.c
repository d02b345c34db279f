#include "driver/cmake_check.h"

#include "base/atomic_file.h"
#include "base/buffer.h"
#include "base/file.h"
#include "base/path.h"
#include "config/path_filter.h"
#include "driver/caller.h"
#include "driver/check.h"
#include "driver/cmake_trigger.h"

#include <fcntl.h>
#include <sys/file.h>

#define RESULT_NAME "last-check"

/* The result is a list of strings: the build's ID, then a depfile and a stamp for each step. */
static bool run_check(struct arena *arena, const char *state_directory,
                      const struct cmake_build *build, struct buffer *result, struct error *error)
{
	stale_steps steps;

	if (!check_build(arena, &(struct check_request){state_directory}, &steps, error))
		return false;
	buffer_printf(result, "%s%c", build->id, '\0');
	vector_each (step, &steps)
		if (!step->is_visible || !build->reads_depfiles)
			buffer_printf(result, "%s%c%s%c", step->depfile ?: "", '\0',
			              step->stamp_path, '\0');
	return true;
}

static bool has_stale_step(struct arena *arena, const struct buffer *result, const char *directory)
{
	const char *end = result->data + result->length, *depfile = strchr(result->data, '\0') + 1;

	for (const char *stamp; depfile < end && (stamp = strchr(depfile, '\0') + 1) < end;
	     depfile = strchr(stamp, '\0') + 1)
		if ((!*depfile || !strcmp(path_get_directory(arena, depfile), directory)) &&
		    access(stamp, F_OK))
			return true;
	return false;
}

bool cmake_check_build(struct arena *arena, const char *build_directory, const char *signal_path,
                       struct error *error)
{
	const char *state_directory =
		path_join(arena, path_resolve(arena, build_directory), STATE_DIRECTORY_NAME);
	const char *result_path = path_join(arena, state_directory, RESULT_NAME);
	const struct cmake_build build = caller_identify_cmake_build(arena);
	struct buffer result = {.arena = arena};

	if (!file_make_git_ignored_directory(state_directory))
		return error_system(error, "cannot create %s", state_directory);

	if (access(state_directory, W_OK))
		return true;

	SCOPED_DESCRIPTOR lock =
		open(path_join(arena, state_directory, ".gitignore"), O_RDONLY | O_CLOEXEC);

	flock(lock, LOCK_EX);
	result.data = file_read(arena, result_path, INT32_MAX, &result.length);
	if (!result.data || !*build.id || strcmp(result.data, build.id) != 0) {
		result = (struct buffer){.arena = arena};
		if (!run_check(arena, state_directory, &build, &result, error) ||
		    !atomic_file_write(result_path, result.data, result.length, error))
			return false;
	}

	const bool is_stale = has_stale_step(
		arena, &result, path_resolve(arena, path_get_directory(arena, signal_path)));

	return cmake_trigger_set_mtime(
		signal_path, is_stale ? clock_get_ns(CLOCK_REALTIME) : FILE_INVALIDATED_MTIME_NS,
		error);
}

int64_t cmake_check_get_time_ns(struct arena *arena, const char *build_directory)
{
	return cmake_get_mtime_ns(
		path_join(arena, build_directory, STATE_DIRECTORY_NAME "/" RESULT_NAME));
}
