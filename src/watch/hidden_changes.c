#include "watch/hidden_changes.h"

#include "base/file.h"
#include "base/path.h"

#include <inttypes.h>

static void add_path(struct buffer *list, const char *path)
{
	buffer_printf(list, "%" PRId64 "%s%c", clock_get_ns(CLOCK_REALTIME), path, '\0');
}

/* The graph knows a file by where it was before a link to its directory was pointed elsewhere. */
static void add_redirected_files(struct buffer *list, const struct graph *graph)
{
	SCOPED_ARENA(scratch);
	struct map redirected = {0};

	for (size_t i = 0; i < graph->directories.capacity; i++) {
		const struct map_entry *entry = &graph->directories.entries[i];
		char *current = entry->key ? path_resolve(&scratch, entry->key) : NULL;

		if (current && strcmp(current, entry->value) != 0)
			map_put(&scratch, &redirected, entry->value, current);
	}
	vector_each (file, &graph->files) {
		const char *current =
			map_get(&redirected, path_get_directory(&scratch, (*file)->path));

		if (current)
			add_path(list, path_join(&scratch, current, path_get_name((*file)->path)));
	}
}

void hidden_changes_add(struct buffer *list, const struct plan *plan, const input_list *changes,
                        int64_t built_until_ns)
{
	bool has_symlink = false;

	vector_each (input, changes) {
		if (file_stat_get_target((*input)->path).mtime_ns <= built_until_ns)
			add_path(list, (*input)->path);
		has_symlink |= S_ISLNK((*input)->stat.mode);
	}
	if (has_symlink)
		add_redirected_files(list, plan->graph);
}
