/*
 * The paths that running steps have changed, each with its backup in STATE_DIRECTORY/journal-*.
 *
 * A transaction holds the entries that one step uses. Steps may share a path, so an entry is active
 * until its last transaction ends, and only then is it rolled back.
 */
#pragma once

#include "base/error.h"
#include "base/map.h"
#include "intercept/change_notice.h"
#include "undo/rescue.h"
#include "undo/undo.h"

struct journal_entry {
	struct backup backup;
	struct journal_entry *parent; /* NULL if it is only the directory of other entries */
	uint32_t transaction_count;   /* 0 if it is inactive */

	/* The inotify events that announced changes have yet to cause. See monitor.h. A name change
	 * that is still expected at the next announcement has failed. */
	uint32_t expected_opens, expected_closes, expected_name_changes;

	bool was_opened_twice;  /* by some other open, while the step had it open for writing */
	bool was_mixed;         /* `may_be_mixed` of an earlier backup */
	bool has_other_changes; /* a directory in which a name changed that no rollback restores */
	bool is_kept;           /* see UNDO_KEEP */
	bool is_rolling_back;   /* its events are this process's own */
	bool has_failed;        /* its rollback failed, so its backup stays */
	int64_t prepared_mtime_ns; /* until `is_changed`, any other mtime means it is superseded */
};

typedef VECTOR(struct journal_entry *) journal_entries;

/* Start from zero. */
struct transaction {
	struct arena arena;
	const char *first_output;
	journal_entries entries; /* in the order of first use */
	struct map held_paths;
	struct error error; /* its first failure to back a file up, or "" */
};

struct journal {
	struct arena *arena;
	const struct undo_options *options;
	const char *directory; /* NULL until the first backup */
	int directory_fd;      /* locked; its ctime is the last time that this process was alive */
	uint64_t backup_count;
	struct map entries;
	size_t active_count;
	struct rescue rescue;

	int inotify_fd;                      /* -1 if there is none */
	journal_entries watched_directories; /* by watch descriptor */
};

struct journal journal_create(struct arena *arena, const struct undo_options *options);

/* Removes the journal's directory unless it still holds a backup. */
void journal_close(struct journal *journal);

/* Returns the active entry for `path`, or NULL. */
struct journal_entry *journal_find_entry(const struct journal *journal, const char *path);

/* Backs up what `change` is about to alter. Sets errno on failure. */
bool journal_add_change(struct journal *journal, struct transaction *transaction,
                        const struct change *change);

/* Backs up `path`, then gives it UNDO_BACKDATED_MTIME_NS. Sets errno on failure. */
bool journal_add_output(struct journal *journal, struct transaction *transaction, const char *path);

/* Empties `transaction`, and returns the entries that no other one holds. */
journal_entries journal_end_transaction(struct arena *arena, struct journal *journal,
                                        struct transaction *transaction);

/* Whether the version of `path` that a rollback discards needs no rescue. */
bool journal_is_disposable(const struct journal *journal, const char *path);

/* Rescues the backup of an entry that is superseded, if it differs. Sets errno on failure. */
bool journal_rescue_backup(struct journal *journal, const struct journal_entry *entry);
