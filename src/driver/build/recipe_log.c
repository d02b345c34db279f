#include "driver/build/recipe_log.h"

#include "base/digest.h"
#include "base/file.h"
#include "base/path.h"
#include "base/text.h"

#include <inttypes.h>
#include <signal.h>
#include <stdio.h>

#define PARENT_NAME "running"
#define LAST_NAME "recipes"

static const size_t FIXED_SIZE = offsetof(struct recipe_log, target);

void recipe_log_make_directories(const char *state_directory)
{
	SCOPED_ARENA(scratch);

	mkdir(path_join(&scratch, state_directory, PARENT_NAME), ACCESSPERMS);
	mkdir(path_join(&scratch, state_directory, LAST_NAME), ACCESSPERMS);
}

const char *recipe_log_get_directory(struct arena *arena, const char *state_directory, int pid)
{
	return arena_printf(arena, "%s/" PARENT_NAME "/%d", state_directory, pid);
}

const char *recipe_log_get_path(struct arena *arena, const char *directory, const char *process_id,
                                const char *target)
{
	return arena_printf(arena, "%s/%s-%016" PRIx64, directory, process_id,
	                    XXH3_64bits(target, strlen(target)));
}

/* Returns NULL for an empty string, and at `end`. */
static const char *read_string(const char **next, const char *end)
{
	const char *text = text_read_next(next, end);
	return *text ? text : NULL;
}

bool recipe_log_load(struct arena *arena, const char *path, struct recipe_log *log)
{
	size_t size;
	const char *bytes = file_read(arena, path, INT32_MAX, &size);

	*log = (struct recipe_log){.events.arena = arena};
	if (!bytes || size <= FIXED_SIZE)
		return false;

	const char *next = bytes + FIXED_SIZE, *end = bytes + size;
	const char **fields[] = {&log->target, &log->first_input, &log->subject, &log->change,
	                         &log->script};

	memcpy(log, bytes, FIXED_SIZE);
	for (size_t i = 0; i < COUNT(fields); i++)
		*fields[i] = read_string(&next, end);
	for (const char *line; (line = read_string(&next, end));)
		vector_push(arena, &log->lines, line);
	if (next < end)
		buffer_add(&log->events, next, (size_t)(end - next));
	return log->target;
}

bool recipe_log_save(const struct recipe_log *log, const char *path, struct error *error)
{
	SCOPED_ARENA(scratch);
	const char *fields[] = {log->target, log->first_input, log->subject, log->change,
	                        log->script};
	struct buffer bytes = {.arena = &scratch};

	buffer_add(&bytes, log, FIXED_SIZE);
	for (size_t i = 0; i < COUNT(fields); i++)
		buffer_printf(&bytes, "%s%c", fields[i] ?: "", '\0');
	vector_each (line, &log->lines)
		buffer_printf(&bytes, "%s%c", *line, '\0');
	buffer_add_char(&bytes, '\0');
	buffer_add(&bytes, buffer_text(&log->events), log->events.length);

	/* ext4 writes a truncated file to disk when it is closed. A line may contain a secret. */
	if (unlink(path) && access(path_get_directory(&scratch, path), F_OK))
		file_make_directories(path_get_directory(&scratch, path));

	SCOPED_DESCRIPTOR fd = open(path, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);

	return (fd >= 0 && file_write_all(fd, bytes.data, bytes.length)) ||
	       error_system(error, "cannot write %s", path);
}

static const char *get_last_path(struct arena *arena, const char *state_directory,
                                 const char *target)
{
	return recipe_log_get_path(arena, path_join(arena, state_directory, LAST_NAME), "last",
	                           target);
}

bool recipe_log_load_last(struct arena *arena, const char *state_directory, const char *target,
                          int64_t target_mtime_ns, struct recipe_log *log)
{
	const char *path = get_last_path(arena, state_directory, target);

	/* It was renamed to `path` after its pass. */
	return file_stat_get(path).ctime_ns >= target_mtime_ns && recipe_log_load(arena, path, log);
}

/* Adds the file to `logs` if it is a log. Returns where to keep it, or NULL. */
static const char *collect_file(struct arena *arena, const char *state_directory, const char *path,
                                recipe_logs *logs)
{
	SCOPED_ARENA(scratch);
	struct recipe_log log;

	if (path_has_extension(path, ".record") || !recipe_log_load(&scratch, path, &log))
		return NULL;
	vector_push(arena, logs,
	            (struct recipe_log){.mode = log.mode,
	                                .kinds = log.kinds,
	                                .old_stat = log.old_stat,
	                                .is_action = log.is_action,
	                                .has_failed = log.has_failed,
	                                .target = arena_strdup(arena, log.target),
	                                .first_input = arena_strdup(arena, log.first_input ?: ""),
	                                .lines.count = log.lines.count});
	return log.is_action || log.mode == RECIPE_TRACED || log.mode == RECIPE_SKIPPED
	               ? NULL
	               : get_last_path(arena, state_directory, log.target);
}

static void remove_directory(struct arena *arena, const char *state_directory,
                             const char *directory, recipe_logs *logs)
{
	const strings names = file_list_directory(arena, directory);

	vector_each (name, &names) {
		const char *path = path_join(arena, directory, *name);
		const char *last_path =
			logs ? collect_file(arena, state_directory, path, logs) : NULL;

		/* ext4 writes a file to disk when it is renamed over another. */
		if (last_path)
			unlink(last_path);
		if (!last_path || rename(path, last_path))
			unlink(path);
	}
	rmdir(directory);
}

recipe_logs recipe_log_collect(struct arena *arena, const char *state_directory)
{
	const char *parent = path_join(arena, state_directory, PARENT_NAME);
	const strings names = file_list_directory(arena, parent);
	recipe_logs logs = {0};

	/* A pass that was killed leaves its directory. */
	vector_each (name, &names) {
		const int pid = (int)strtol(*name, NULL, 10);

		if (pid == getpid() || (kill(pid, 0) && errno == ESRCH))
			remove_directory(arena, state_directory, path_join(arena, parent, *name),
			                 pid == getpid() ? &logs : NULL);
	}

	return logs;
}
