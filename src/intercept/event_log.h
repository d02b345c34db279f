/*
 * The event log: a memfd to which every shim and the seccomp tracer append.
 *
 *   nested traces | deduplication cache | counters | entries...
 *
 * A writer reserves space with an atomic add, and commits by storing the checksum. There are no
 * locks, so it may be a signal handler or a vfork() child, or be killed at any point. The cache
 * grows downwards as the entries grow upwards, so a short trace touches one page.
 *
 * All of src/intercept is also linked into the shim, so it uses no heap and preserves errno.
 */
#pragma once

#include "intercept/change_notice.h"

#include <stdatomic.h>

/* "TOKEN:TRACE_ID:PATH" in every traced process, with hexadecimal numbers. */
#define EVENT_LOG_VARIABLE "TRUEDEP_TRACE"

enum event_kind {
	EVENT_READ = 1,
	EVENT_UPDATE,  /* opened an existing file to read and write */
	EVENT_MODIFY,  /* changed an existing file without reading it */
	EVENT_SETATTR, /* changed its permissions, owner or attributes */
	EVENT_CREATE,  /* created or truncated a file */
	EVENT_MKDIR,
	EVENT_EXEC,
	EVENT_STAT,
	EVENT_ABSENT,
	EVENT_LIST,
	EVENT_DELETE,
	EVENT_SYMLINK,         /* `other` is the target */
	EVENT_LINK,            /* `other` is the new name */
	EVENT_RENAME,          /* likewise */
	EVENT_EXCHANGE,        /* likewise */
	EVENT_CONNECT,         /* `path` describes the server */
	EVENT_INCOMPLETE,      /* `path` is a program, and `other` the reason */
	EVENT_JOIN,            /* `path` is the ID of a nested trace, in hexadecimal */
	EVENT_DELETED_SYMLINK, /* precedes the unlink: `path` is canonical, `other` the target */
	/* Shim-only mode: logged before and after the loader loads a copy of the shim. */
	EVENT_SHIM_EXPECTED,
	EVENT_SHIM_LOADED,
};

enum event_flag {
	EVENT_NOFOLLOW = 1 << 0, /* applies to the symlink itself */
	EVENT_RELATIVE = 1 << 1, /* the command passed a relative path */
	EVENT_FOREIGN = 1 << 2,  /* an executable that cannot load the shim */
	EVENT_RECENT = 1 << 3, /* by its ctime, the command may have created the deleted symlink */
	EVENT_SKIP_DEDUP = 1 << 8, /* not stored: skips the lookup, to avoid a CPU cache miss */
};

struct event {
	uint8_t kind, flags;
	uint32_t trace_id; /* 0 for the outermost trace */
	const char *program, *path, *other;
};

/* A serialized event, with its three strings, padded to a multiple of 8 bytes. */
struct log_entry {
	_Atomic uint32_t checksum; /* 0 until the entry is committed */
	uint32_t trace_id;
	uint16_t size;
	uint8_t kind, flags;
	char strings[];
};

enum {
	LOG_CACHE_SLOTS = 1 << 15,
	LOG_MAX_NESTED = 768,
	LOG_NAME_SIZE = 256,
	LOG_INITIAL_SIZE = 1 << 19,
	LOG_MAX_MAPPINGS = 16, /* each twice the size of the last */
};

struct log_header {
	_Atomic uint64_t nested[LOG_MAX_NESTED]; /* pid << 32 | trace_id, or 0 */
	_Atomic uint64_t dedup_cache[LOG_CACHE_SLOTS];
	uint64_t token;         /* random; identifies this log */
	uint64_t capacity;      /* in bytes */
	_Atomic uint32_t epoch; /* incremented to invalidate `dedup_cache` */
	_Atomic uint32_t exec_count;
	_Atomic uint32_t nested_count; /* also the ID of the newest nested trace */
	_Atomic uint32_t active_nested_count;
	_Atomic uint32_t cwd_epoch;    /* incremented when a cwd's path may have changed */
	_Atomic uint8_t cwd_untracked; /* a chdir() will not update `cwd_epoch` */
	_Atomic uint32_t mkdir_count;
	_Atomic uint32_t deleted_symlink_count; /* committed entries only */
	_Atomic int64_t started;                /* of the newest trace, by CLOCK_REALTIME_COARSE */
	_Atomic uint32_t lost_notifications;    /* cancelled by a signal */
	_Atomic uint8_t has_lost_events;
	_Atomic uint8_t closed;
	uint8_t has_seccomp;
	uint8_t seccomp_errno;  /* why the filter could not be installed */
	uint8_t waits_killably; /* SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV is set */
	uint8_t no_new_privs;   /* truedep set PR_SET_NO_NEW_PRIVS */
	uint8_t can_restart;    /* the command may be killed and rerun in shim-only mode */
	_Atomic uint8_t needs_privileges; /* the command executed a set-id program */
	struct change_listener change_listener;
	char path[32], shim[LOG_NAME_SIZE];
	/* The offset of the next entry. Kept out of the cache line that the reader polls. */
	_Atomic uint64_t end;
};

/* A process's mappings of the log. Each starts at offset 0, and is never moved. */
struct event_log {
	struct log_header *header; /* the first mapping, or NULL if not attached */
	char *_Atomic mappings[LOG_MAX_MAPPINGS];
};

/* Whether the command is about to be killed and restarted, so that every exec must fail. */
static inline bool event_log_is_restart_pending(const struct log_header *header)
{
	return header->needs_privileges && header->no_new_privs &&
	       (header->can_restart || !header->exec_count);
}

/* Maps the log given by `locator`, from EVENT_LOG_VARIABLE. False if closed or inaccessible. */
bool event_log_attach(struct event_log *log, const char *locator, uint32_t *trace_id);

/* Writes at most LOG_NAME_SIZE bytes. */
void event_log_format_locator(const struct event_log *log, uint32_t trace_id, char *locator);

/* Whether the deduplication cache has `event`, ignoring its `program`. */
bool event_log_contains(const struct event_log *log, const struct event *event);
void event_log_append(struct event_log *log, const struct event *event);

/* Caches a writer's own key for a system call that it has logged. */
bool event_log_has_key(const struct event_log *log, uint64_t key);
void event_log_add_key(const struct event_log *log, uint64_t key);

/* Returns a mapping of the first `end` bytes, or NULL. */
char *event_log_map(struct event_log *log, uint64_t end);

uint32_t event_log_get_checksum(const struct event *event);
