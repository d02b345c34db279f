/*
 * Undoes what traced commands do to files, without touching the work of any other process.
 *
 *   undo.c      a server process, to which the tracer announces each change before it is made
 *   journal.c   backs up the paths of a change, each with backup.c
 *   monitor.c   notices when another process changes one of them
 *   rollback.c  restores them, and has rescue.c copy what that would discard
 *   recovery.c  does the same for a journal whose server was killed
 *
 * The server has its own session, so it outlives a kill of its clients or their process group, and
 * then rolls back every open transaction.
 */
#pragma once

#include "base/error.h"
#include "base/vector.h"
#include "intercept/change_notice.h"

#define UNDO_JOURNAL_PREFIX "journal-"

/* In 1981: older than any real input, yet valid in a zip archive. */
#define UNDO_BACKDATED_MTIME_NS (INT64_C(1000000000) * 86400 * 366 * 11)

/* How often the server records that it is alive. */
#define UNDO_HEARTBEAT_INTERVAL_MS 5

struct journal;

/* A path that a step changed. */
struct undo_result {
	const char *path;
	const char *first_output; /* as given with UNDO_ADD_OUTPUT, or "" */
	int64_t changed_from_ns;
	bool is_intact; /* it is one whole version: the original, or that of another process */
};

typedef VECTOR(struct undo_result) undo_results;

/* Paths are absolute and resolved. */
struct undo_options {
	const char *state_directory;      /* holds the journal and the rescued files */
	strings roots;                    /* changes elsewhere are not undone */
	const char *disposable_directory; /* in which nothing needs a rescue; or NULL */
	bool restores_deleted_files;      /* even if another process deleted them */

	/* Optional. Runs after each rollback, in the server's copy of the process. */
	void (*on_rollback)(void *context, const struct journal *journal,
	                    const undo_results *results);
	/* Optional. Selects the files whose backups a commit rescues, if they differ. */
	bool (*needs_rescue)(void *context, const char *path, const struct stat *original);
	void *context;
};

/* What a client may send, besides an enum change_kind. */
enum undo_request {
	/* Backs up and backdates `path`, so that no tool takes it for up to date. */
	UNDO_ADD_OUTPUT = CHANGE_KIND_COUNT,
	/* Leaves `path` as the command wrote it, unless its contents are the same as before. */
	UNDO_KEEP,
	/* The command may have changed backed-up paths without announcing it. */
	UNDO_ASSUME_CHANGED,
	/* These two end the transaction, and report any failure to back a file up. */
	UNDO_ROLL_BACK,
	UNDO_COMMIT,
};

struct undo_server {
	struct change_listener listener; /* set `transaction` in a copy, to run several at once */
	int channel;                     /* the server ends when every process has closed this */
};

bool undo_start_server(struct undo_server *server, const struct undo_options *options,
                       struct error *error);

/* `kind` is an enum change_kind or undo_request. `path` and `other_path` may be NULL. */
bool undo_send_request(const struct change_listener *listener, uint32_t kind, const char *path,
                       const char *other_path, struct error *error);

/* Waits until the server has rolled back every open transaction. */
void undo_stop_server(const struct undo_server *server);

bool undo_has_journals(const char *state_directory);

/* Rolls back the journals of killed servers in the options' state directory. */
bool undo_recover_journals(const struct undo_options *options, struct error *error);

/* Whether a running step may have changed `path`. */
bool undo_is_active(const struct journal *journal, const char *path);
