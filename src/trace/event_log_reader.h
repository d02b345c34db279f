/* Creates or joins an event log, and reads its entries. */
#pragma once

#include "base/error.h"
#include "base/vector.h"
#include "intercept/event_log.h"

struct event_log_reader {
	struct event_log log;
	uint32_t trace_id;
	int fd, shim_fd;          /* -1 unless held open for the command */
	_Atomic uint64_t *nested; /* the slot in an outer trace's log, or NULL */
	uint64_t token, capacity; /* private copies, since the command can corrupt the log */
	uint64_t offset, freed_offset;
	uint32_t initial_lost_count; /* when this trace began */
	VECTOR(uint32_t) nested_ids;
	char *entry; /* a private copy */
	size_t entry_capacity;
};

/* Joins an outer trace's log if there is one. */
bool event_log_reader_open(struct arena *arena, struct event_log_reader *reader,
                           struct error *error);
void event_log_reader_close(struct event_log_reader *reader);

enum read_status {
	READ_EVENT,
	READ_PENDING, /* the next entry is not committed yet */
	READ_END,
	READ_CORRUPT,
};

/* Returns this trace's or a nested one's next event. Its strings last until the next call. */
enum read_status event_log_reader_next(struct arena *arena, struct event_log_reader *reader,
                                       uint64_t end, struct event *event);

/* Returns a reader of all traces' events, from `offset` or later. Do not close it. */
struct event_log_reader event_log_reader_clone(struct event_log_reader *reader, uint64_t offset,
                                               uint64_t end);

/* Call after the last event. False if an event was dropped or the header is corrupt. */
bool event_log_reader_is_intact(struct event_log_reader *reader);

/* Frees the pages of entries that have been read. */
void event_log_reader_trim(struct event_log_reader *reader);
