/*
 * Each input line becomes a valid event: "KF path [other]", where the characters K and F give the
 * kind and flags. Bytes after a NUL overwrite the log, which is then replayed and classified.
 */
#include "depfile/entry_selection.h"
#include "trace/replay.h"

#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void add_events(struct event_log *log, char *text)
{
	for (char *line; (line = strsep(&text, "\n"));) {
		const char *numbers = strsep(&line, " "), *path = strsep(&line, " ");

		if (path && *numbers)
			event_log_append(log, &(struct event){numbers[0] & 31, numbers[1] & 15,
			                                      .program = "tool", .path = path,
			                                      .other = line ? line : ""});
	}
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	SCOPED_ARENA(arena);
	char *text = arena_copy(&arena, data, size);
	size_t text_length = strlen(text);
	struct log_header *header = arena_alloc(&arena, LOG_INITIAL_SIZE);
	struct event_log_reader reader = {
		{header}, .fd = -1, .capacity = LOG_INITIAL_SIZE, .offset = sizeof *header};
	struct trace trace = {0};
	struct replay replay;
	struct event event;

	header->capacity = reader.capacity;
	header->end = reader.offset;
	add_events(&reader.log, text);
	header->deleted_symlink_count = 1;
	if (size - text_length < LOG_INITIAL_SIZE - sizeof *header)
		memcpy((char *)(header + 1) + sizeof(struct log_entry) / 2, data + text_length,
		       size - text_length);
	replay_start(&replay, &arena, &reader, &(struct trace_request){0}, &trace);
	while (event_log_reader_next(&arena, &reader, header->end, &event) == READ_EVENT)
		replay_event(&replay, &event);
	trace.accesses = access_tree_finish(&replay.tree);

	struct path_filter filter = {0};
	struct deps deps;

	deps_classify(&arena, &trace, &filter, &deps);
	depfile_select_entries(&arena, &deps,
	                       &(struct selection_request){"/nowhere", .has_restat = true});
	return 0;
}
