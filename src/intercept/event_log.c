#include "intercept/event_log.h"

#include "base/digest.h"
#include "intercept/bypass_syscall.h"
#include "intercept/number.h"

#include <fcntl.h>
#include <sys/mman.h>

#ifndef MADV_POPULATE_WRITE /* Linux 5.14 */
#define MADV_POPULATE_WRITE 23
#endif

enum {
	MIN_CACHE_SLOTS = 256,
	LOG_BYTES_PER_SLOT = 16,
	PREFAULT_BYTES = 64 << 10
};

_Static_assert(offsetof(struct log_header, dedup_cache[LOG_CACHE_SLOTS - MIN_CACHE_SLOTS]) %
                               SMALLEST_PAGE ==
                       0,
               "the first slots share a page with the counters and the first events");

static struct log_header *map_log_header(const char *path)
{
	/* For a daemon that outlives the trace, `path` may now be an unrelated terminal or pipe. */
	long fd =
		bypass_syscall(openat, AT_FDCWD, path, O_RDWR | O_CLOEXEC | O_NOCTTY | O_NONBLOCK);
	long address = -1;
	struct stat status = {0};

	if (fd < 0)
		return NULL;
	if (!bypass_syscall(fstat, fd, &status) && !status.st_nlink &&
	    status.st_size >= (off_t)sizeof(struct log_header))
		address = arch_syscall(SYS_mmap, 0, LOG_INITIAL_SIZE, PROT_READ | PROT_WRITE,
		                       MAP_SHARED, fd, 0);
	bypass_syscall(close, fd);
	return syscall_failed(address) ? NULL : (struct log_header *)address;
}

bool event_log_attach(struct event_log *log, const char *locator, uint32_t *trace_id)
{
	uint64_t token, parsed_id;

	locator = number_parse(locator, &token, 16);
	if (*locator++ != ':')
		return false;
	locator = number_parse(locator, &parsed_id, 16);
	if (*locator++ != ':')
		return false;

	struct log_header *header = map_log_header(locator);

	if (!header)
		return false;
	if (header->token != token || header->closed) {
		bypass_syscall(munmap, header, LOG_INITIAL_SIZE);
		return false;
	}
	*trace_id = (uint32_t)parsed_id;
	log->header = header;
	return true;
}

void event_log_format_locator(const struct event_log *log, uint32_t trace_id, char *locator)
{
	const struct log_header *header = log->header;

	locator = stpcpy(number_format(locator, header->token, 16), ":");
	locator = stpcpy(number_format(locator, trace_id, 16), ":");
	*(char *)mempcpy(locator, header->path, sizeof header->path) = '\0';
}

char *event_log_map(struct event_log *log, uint64_t end)
{
	if (end <= LOG_INITIAL_SIZE)
		return (char *)log->header;
	for (size_t i = 1; i < LOG_MAX_MAPPINGS; i++) {
		uint64_t size = (uint64_t)LOG_INITIAL_SIZE << i;

		if (end > size)
			continue;
		if (!log->mappings[i]) {
			/* An old size of 0 maps the same file again, and needs no descriptor. */
			long address = bypass_syscall(mremap, log->header, 0, size, MREMAP_MAYMOVE);

			if (syscall_failed(address))
				return NULL;
			log->mappings[i] = (char *)address;
		}
		return log->mappings[i];
	}
	return NULL;
}

static uint64_t hash_with_lengths(const struct event *event, size_t path_length,
                                  size_t other_length)
{
	uint64_t hash = (uint64_t)event->trace_id << 16 | event->kind << 8 | event->flags;

	if (other_length)
		hash = XXH3_64bits_withSeed(event->other, other_length, hash);
	return XXH3_64bits_withSeed(event->path, path_length, hash);
}

static uint64_t hash_event(const struct event *event)
{
	return hash_with_lengths(event, strlen(event->path), strlen(event->other));
}

static uint32_t hash_to_checksum(uint64_t hash)
{
	return (uint32_t)(hash >> 32) | 1;
}

uint32_t event_log_get_checksum(const struct event *event)
{
	return hash_to_checksum(hash_event(event));
}

static _Atomic uint64_t *get_cache_slot(struct log_header *header, uint64_t hash)
{
	uint64_t used_bytes =
		atomic_load_explicit(&header->end, memory_order_relaxed) - sizeof *header;
	uint64_t mask = UINT64_MAX >>
	                __builtin_clzll(used_bytes / LOG_BYTES_PER_SLOT | (MIN_CACHE_SLOTS - 1));

	return &header->dedup_cache[LOG_CACHE_SLOTS - 1 - (hash & mask % LOG_CACHE_SLOTS)];
}

bool event_log_has_key(const struct event_log *log, uint64_t key)
{
	return atomic_load_explicit(get_cache_slot(log->header, key), memory_order_acquire) == key;
}

void event_log_add_key(const struct event_log *log, uint64_t key)
{
	atomic_store_explicit(get_cache_slot(log->header, key), key, memory_order_release);
}

bool event_log_contains(const struct event_log *log, const struct event *event)
{
	return event_log_has_key(log, hash_event(event) + log->header->epoch);
}

void event_log_append(struct event_log *log, const struct event *event)
{
	struct log_header *header = log->header;
	size_t program = strlen(event->program), path = strlen(event->path),
	       other = strlen(event->other);
	uint64_t hash = hash_with_lengths(event, path, other), key = hash + header->epoch;

	if (header->closed)
		return;

	size_t size = sizeof(struct log_entry) + program + path + other + 3;

	size = (size + 7) & ~(size_t)7;

	uint64_t start = atomic_fetch_add(&header->end, size);
	bool fits =
		size <= UINT16_MAX && start < header->capacity && size <= header->capacity - start;
	char *mapping = fits ? event_log_map(log, start + size) : NULL;

	if (!mapping) {
		header->has_lost_events = true;
		return;
	}

	/* Prefaulting a batch of pages costs half as much as faulting each one. */
	if (start >= sizeof *header + PREFAULT_BYTES &&
	    (start - 1) / PREFAULT_BYTES != (start + size - 1) / PREFAULT_BYTES)
		bypass_syscall(madvise,
		               mapping + (start + size - 1) / PREFAULT_BYTES * PREFAULT_BYTES,
		               PREFAULT_BYTES, MADV_POPULATE_WRITE);

	struct log_entry *entry = (struct log_entry *)(mapping + start);

	entry->trace_id = event->trace_id;
	entry->size = (uint16_t)size;
	entry->kind = event->kind;
	entry->flags = event->flags;
	memcpy(mempcpy(mempcpy(entry->strings, event->program, program + 1), event->path, path + 1),
	       event->other, other + 1);
	atomic_store_explicit(&entry->checksum, hash_to_checksum(hash), memory_order_release);

	/* Other writers may skip duplicates only once the entry is committed. */
	event_log_add_key(log, key);
	if (event->kind == EVENT_SYMLINK || event->kind == EVENT_RENAME ||
	    event->kind == EVENT_EXCHANGE) {
		header->epoch++;
		header->cwd_epoch++;
	}
}
