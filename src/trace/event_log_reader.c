#include "trace/event_log_reader.h"

#include "base/log.h"
#include "base/path.h"
#include "base/procfs.h"
#include "intercept/number.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/random.h>
#include <sys/resource.h>

static const size_t STRING_COUNT = 3; /* per entry */
static const uint64_t MAX_LOG_SIZE = (uint64_t)LOG_INITIAL_SIZE << (LOG_MAX_MAPPINGS - 1);

static bool join_log(struct event_log_reader *reader, uint32_t outer_id, struct error *error)
{
	struct log_header *header = reader->log.header;
	char id_text[16];

	/* Increment first, so that the outer trace frees no entry past `offset`. */
	header->active_nested_count++;
	reader->offset = header->end;
	reader->initial_lost_count = header->lost_notifications;
	reader->token = header->token;
	reader->capacity = header->capacity;
	reader->trace_id = ++header->nested_count;
	log_debug("trace: joined outer trace %u as trace %u", outer_id, reader->trace_id);
	number_format(id_text, reader->trace_id, 16);
	event_log_append(&reader->log,
	                 &(struct event){EVENT_JOIN, .trace_id = outer_id, .program = "",
	                                 .path = id_text, .other = ""});
	for (size_t i = 0; i < LOG_MAX_NESTED; i++) {
		uint64_t unused = 0,
			 entry = (uint64_t)procfs_get_own_pid() << 32 | reader->trace_id;

		if (atomic_compare_exchange_strong(&header->nested[i], &unused, entry)) {
			reader->nested = &header->nested[i];
			return true;
		}
	}
	header->active_nested_count--;
	return error_set(error, "more than %d nested runs at once", LOG_MAX_NESTED);
}

static bool set_shim_path(struct arena *arena, struct event_log_reader *reader, struct error *error)
{
	struct log_header *header = reader->log.header;
	const char *shim = path_find_installed(arena, "libtruedep.so");

	if (!shim)
		return error_system(error, "cannot find its own program through /proc");
	if (access(shim, R_OK))
		return error_system(error, "cannot use the shim %s", shim);
	/* The loader splits LD_PRELOAD at spaces and colons, and expands `$`. */
	if (strlen(shim) >= sizeof header->shim || strpbrk(shim, " :$")) {
		reader->shim_fd = open(shim, O_RDONLY | O_CLOEXEC);
		if (reader->shim_fd < 0)
			return error_system(error, "cannot use the shim %s", shim);
		shim = arena_printf(arena, "/proc/%d/fd/%d", procfs_get_own_pid(), reader->shim_fd);
	}
	memcpy(header->shim, shim, strlen(shim) + 1);
	return true;
}

static bool create_log(struct arena *arena, struct event_log_reader *reader, struct error *error)
{
	struct rlimit limit;
	struct log_header *header = MAP_FAILED;
	/* The file is sparse, but growing it past `ulimit -f` would raise SIGXFSZ. */
	getrlimit(RLIMIT_FSIZE, &limit);
	reader->capacity = MIN(limit.rlim_cur, MAX_LOG_SIZE);
	if (reader->capacity <= sizeof(struct log_header))
		return error_set(error,
		                 "the limit on file sizes (ulimit -f) leaves no room for a trace");
	reader->fd = memfd_create("truedep", MFD_CLOEXEC | MFD_ALLOW_SEALING);
	if (reader->fd >= 0 && !ftruncate(reader->fd, (off_t)reader->capacity) &&
	    !fcntl(reader->fd, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_SEAL) &&
	    getrandom(&reader->token, sizeof reader->token, 0) > 0)
		header = mmap(NULL, LOG_INITIAL_SIZE, PROT_READ | PROT_WRITE, MAP_SHARED,
		              reader->fd, 0);
	if (header == MAP_FAILED)
		return error_system(error, "cannot create the trace's log%s",
		                    errno == ENOSYS ? "; truedep needs Linux 3.17 or later" : "");
	reader->log.header = header;
	header->token = reader->token;
	header->capacity = reader->capacity;
	header->end = reader->offset = sizeof(struct log_header);
	reader->freed_offset = LOG_INITIAL_SIZE;
	snprintf(header->path, sizeof header->path, "/proc/%d/fd/%d", procfs_get_own_pid(),
	         reader->fd);
	return set_shim_path(arena, reader, error);
}

bool event_log_reader_open(struct arena *arena, struct event_log_reader *reader,
                           struct error *error)
{
	const char *locator = getenv(EVENT_LOG_VARIABLE);
	uint32_t outer_id;

	*reader = (struct event_log_reader){.fd = -1, .shim_fd = -1};
	if (locator && event_log_attach(&reader->log, locator, &outer_id)
	            ? join_log(reader, outer_id, error)
	            : create_log(arena, reader, error))
		return true;
	event_log_reader_close(reader);
	return false;
}

void event_log_reader_close(struct event_log_reader *reader)
{
	struct event_log *log = &reader->log;

	if (reader->nested) {
		*reader->nested = 0;
		log->header->active_nested_count--;
	}
	if (reader->fd >= 0 && log->header)
		log->header->closed = true;
	if (reader->fd >= 0)
		close(reader->fd);
	if (reader->shim_fd >= 0)
		close(reader->shim_fd);
	for (size_t i = 1; i < LOG_MAX_MAPPINGS; i++)
		if (log->mappings[i])
			munmap(log->mappings[i], (size_t)LOG_INITIAL_SIZE << i);
	if (log->header)
		munmap(log->header, LOG_INITIAL_SIZE);
}

static bool includes_trace(const struct event_log_reader *reader, uint32_t trace_id)
{
	if (!reader->trace_id || trace_id == reader->trace_id)
		return true;
	vector_each (inner, &reader->nested_ids)
		if (*inner == trace_id)
			return true;
	return false;
}

static enum read_status read_entry(struct arena *arena, struct event_log_reader *reader,
                                   uint64_t end, struct event *event)
{
	if (reader->offset >= end)
		return READ_END;

	char *mapping = end <= reader->capacity ? event_log_map(&reader->log, end) : NULL;

	if (!mapping || end - reader->offset < sizeof(struct log_entry))
		return READ_CORRUPT;

	const struct log_entry *entry = (const struct log_entry *)(mapping + reader->offset);
	uint32_t checksum = atomic_load_explicit(&entry->checksum, memory_order_acquire);
	size_t size = entry->size;

	if (!checksum)
		return READ_PENDING;
	if (size <= sizeof *entry || size % 8 || size > end - reader->offset)
		return READ_CORRUPT;
	reader->entry = vector_reserve(arena, reader->entry, 1, size + STRING_COUNT,
	                               &reader->entry_capacity);
	memset(mempcpy(reader->entry, entry->strings, size - sizeof *entry), 0, STRING_COUNT);
	*event = (struct event){entry->kind, entry->flags, entry->trace_id,
	                        .program = reader->entry};
	event->path = strchr(event->program, '\0') + 1;
	event->other = strchr(event->path, '\0') + 1;
	reader->offset += size;
	return event_log_get_checksum(event) == checksum ? READ_EVENT : READ_CORRUPT;
}

enum read_status event_log_reader_next(struct arena *arena, struct event_log_reader *reader,
                                       uint64_t end, struct event *event)
{
	enum read_status status;

	while ((status = read_entry(arena, reader, end, event)) == READ_EVENT) {
		uint64_t trace_id;

		if (!includes_trace(reader, event->trace_id))
			continue;
		if (event->kind != EVENT_JOIN)
			break;
		number_parse(event->path, &trace_id, 16);
		vector_push(arena, &reader->nested_ids, (uint32_t)trace_id);
	}
	return status;
}

struct event_log_reader event_log_reader_clone(struct event_log_reader *reader, uint64_t offset,
                                               uint64_t end)
{
	/* Map through `reader`, which then owns the mapping. */
	event_log_map(&reader->log, end);
	return (struct event_log_reader){reader->log, .capacity = reader->capacity,
	                                 .offset = MAX(offset, reader->offset)};
}

bool event_log_reader_is_intact(struct event_log_reader *reader)
{
	const struct log_header *header = reader->log.header;
	uint64_t header_end = reader->offset + sizeof(struct log_entry);
	const char *mapping =
		header_end <= reader->capacity ? event_log_map(&reader->log, header_end) : NULL;
	bool has_unread_entry =
		mapping && ((const struct log_entry *)(mapping + reader->offset))->checksum;

	return header->token == reader->token && header->capacity == reader->capacity &&
	       !header->has_lost_events && !header->closed &&
	       header->end >= reader->offset + has_unread_entry;
}

void event_log_reader_trim(struct event_log_reader *reader)
{
	uint64_t read_offset = reader->offset & ~(uint64_t)(LOG_INITIAL_SIZE - 1);

	if (reader->fd < 0 || read_offset <= reader->freed_offset ||
	    reader->log.header->active_nested_count)
		return;
	fallocate(reader->fd, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE,
	          (off_t)reader->freed_offset, (off_t)(read_offset - reader->freed_offset));
	reader->freed_offset = read_offset;
}
