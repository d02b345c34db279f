#include "undo/rescue.h"

#include "base/file.h"
#include "base/log.h"
#include "base/path.h"
#include "base/text.h"

#include <fcntl.h>
#include <stdio.h>

enum {
	MAX_PRINTED_PATHS = 10
};

/* Returns an unused path in an existing directory for a version of `path`, or NULL. */
static const char *reserve_destination(struct rescue *rescue, const char *path)
{
	if (!rescue->directory) {
		const char *parent = path_join(rescue->arena, rescue->state_directory, "rescued");
		char *template = arena_printf(rescue->arena, "%s/%lld-XXXXXX", parent,
		                              (long long)time(NULL));

		if (!file_make_git_ignored_directory(parent) ||
		    !(rescue->directory = mkdtemp(template)))
			return NULL;
	}

	const char *first = arena_printf(rescue->arena, "%s%s", rescue->directory, path);
	const char *destination = first;

	for (int version = 2; file_lstat(destination).st_mode; version++)
		destination = arena_printf(rescue->arena, "%s.~%d~", first, version);
	if (destination == first)
		vector_push(rescue->arena, &rescue->paths, arena_strdup(rescue->arena, path));
	return file_make_directories(path_get_directory(rescue->arena, first)) ? destination : NULL;
}

bool rescue_current_version(struct rescue *rescue, const char *path)
{
	const char *destination = reserve_destination(rescue, path);
	const char *target = path_read_link(rescue->arena, path);

	if (!destination || target)
		return destination && !symlink(target, destination);

	SCOPED_DESCRIPTOR source = open(path, O_RDONLY | O_CLOEXEC);
	SCOPED_DESCRIPTOR copy = open(destination, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);

	return source >= 0 && copy >= 0 && file_copy_range(source, 0, INT64_MAX, copy) >= 0;
}

bool rescue_saved_version(struct rescue *rescue, const struct backup *backup)
{
	const char *destination = reserve_destination(rescue, backup->path);

	return destination && backup_export(backup, destination);
}

void rescue_print_summary(const struct rescue *rescue)
{
	size_t path_count = rescue->paths.count;

	if (!path_count)
		return;
	log_message("a rerun changed these files, so other versions of them are kept under %s",
	            rescue->directory);
	for (size_t i = 0; i < path_count && i < MAX_PRINTED_PATHS; i++)
		fprintf(stderr, "    %s\n",
		        text_escape_controls(rescue->arena, rescue->paths.items[i]));
	if (path_count > MAX_PRINTED_PATHS)
		fprintf(stderr, "    and %zu more\n", path_count - MAX_PRINTED_PATHS);
}
