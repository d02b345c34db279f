#include "trace/deleted_symlinks.h"

#include "base/path.h"

void deleted_symlinks_add(struct deleted_symlinks *links, const struct event *event)
{
	bool is_new = event->flags & EVENT_RECENT &&
	              map_get(&links->created_names, path_get_name(event->path));

	if (!is_new && !map_get(&links->targets, event->path))
		map_put(links->arena, &links->targets, arena_strdup(links->arena, event->path),
		        arena_strdup(links->arena, event->other));
}

static void add_created_name(struct deleted_symlinks *links, const char *path)
{
	const char *name = path_get_name(path);

	if (!map_get(&links->created_names, name))
		map_add(links->arena, &links->created_names, arena_strdup(links->arena, name));
}

static void read_ahead(struct deleted_symlinks *links, const struct log_header *header)
{
	uint32_t count = header->deleted_symlink_count;
	uint64_t end = header->end;
	struct event_log_reader lookahead =
		event_log_reader_clone(links->reader, links->offset, end);
	enum read_status status;
	struct event event;

	while ((status = event_log_reader_next(links->arena, &lookahead, end, &event)) ==
	       READ_EVENT)
		if (event.kind == EVENT_DELETED_SYMLINK)
			deleted_symlinks_add(links, &event);
		else if (event.kind == EVENT_SYMLINK)
			add_created_name(links, event.path);
		else if (event.kind == EVENT_RENAME || event.kind == EVENT_LINK)
			add_created_name(links, event.other);
	links->offset = lookahead.offset;
	if (status != READ_PENDING)
		links->seen_count = count;
}

const char *deleted_symlinks_find(struct deleted_symlinks *links, const char *path)
{
	const struct log_header *header = links->reader->log.header;

	if (header->deleted_symlink_count != links->seen_count)
		read_ahead(links, header);
	return map_get(&links->targets, path);
}
