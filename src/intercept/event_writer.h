/* Logs the events of one process, for the shim or the seccomp tracer. */
#pragma once

#include "intercept/bypass_syscall.h"
#include "intercept/event_log.h"
#include "intercept/syscall_table.h"

/* getcwd() costs more than the rest of a hook. */
struct cwd_cache {
	char path[256];
	_Atomic uint32_t length; /* 0 if empty */
	uint32_t cwd_epoch;      /* the log's value when `path` was read, or at startup */
	uint64_t hash;
	bool is_disabled;
};

/* readlink() on /proc/self/fd/N costs ten times as much as fstat(). */
struct fd_cache {
	struct directory_key {
		uint64_t device, inode;
		struct timespec ctime;
		/* A new directory may reuse an inode within one clock tick. */
		uint32_t cwd_epoch, mkdir_count;
	} key;
	uint32_t length;
	bool may_have_links; /* if so, valid only for the directory itself */
	atomic_flag lock;
	char path[256];
};

enum {
	FD_CACHE_SIZE = 8, /* indexed by inode, since a traversal revisits parent directories */
	PROC_PATH_SIZE = 64,
};

struct event_writer {
	struct event_log *log;
	uint32_t trace_id;
	pid_t pid;        /* 0 for this process */
	char program[32]; /* read from procfs on first use if empty */
	/* Whether no thread or vfork() child shares this structure. NULL if none can. */
	bool (*is_exclusive)(void);
	struct cwd_cache cwd;
	struct fd_cache *descriptors; /* FD_CACHE_SIZE entries, or NULL */
	/* The process installed a seccomp filter, which may kill it for an unexpected call. */
	bool has_own_filter;
};

/* If false, only the seccomp tracer sees the process's calls. */
static inline bool event_writer_is_active(const struct event_writer *writer)
{
	return writer->log->header && !writer->has_own_filter;
}

void event_writer_set_program(struct event_writer *writer, const char *path);

/* Logs an event unless it is a duplicate. `other` may be NULL. */
void event_writer_log(struct event_writer *writer, enum event_kind kind, unsigned flags,
                      const char *path, const char *other);

/* `kind` is EVENT_SHIM_EXPECTED or EVENT_SHIM_LOADED. */
void event_writer_count_shim(struct event_writer *writer, enum event_kind kind);

/* Mark the trace incomplete with "PROGRAM `reason`": always, or only in shim-only mode. */
void event_writer_fail(struct event_writer *writer, const char *reason);
void event_writer_require_seccomp(struct event_writer *writer, const char *reason);

/* Writes "/proc/PID/NAME" in at most PROC_PATH_SIZE bytes, and returns a pointer to its NUL. */
char *format_proc_path(char *path, pid_t pid, const char *name);
