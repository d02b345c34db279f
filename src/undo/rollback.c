#include "undo/rollback.h"

#include "base/file.h"
#include "undo/monitor.h"

#include <stdio.h>

/* lstat() of the entry's path; all zero if that now leads through a symlink, to some other file. */
static struct stat get_current_status(const struct journal_entry *entry)
{
	for (const struct journal_entry *above = entry->parent; above; above = above->parent)
		if (above->backup.flags.is_changed &&
		    S_ISLNK(file_lstat(above->backup.path).st_mode))
			return (struct stat){0};
	return file_lstat(entry->backup.path);
}

/* Whether another process changed the file while it was being compared or rescued. */
static bool detect_late_change(struct journal_entry *entry, const struct stat *examined)
{
	const struct stat latest = get_current_status(entry);

	entry->backup.flags.is_superseded =
		!S_ISDIR(examined->st_mode) &&
		(latest.st_ino != examined->st_ino || latest.st_size != examined->st_size ||
	         timespec_to_ns(latest.st_ctim) != timespec_to_ns(examined->st_ctim));
	return entry->backup.flags.is_superseded;
}

static bool rescue_if_needed(struct journal *journal, const char *path, const struct stat *current)
{
	return !(S_ISREG(current->st_mode) || S_ISLNK(current->st_mode)) ||
	       journal_is_disposable(journal, path) ||
	       rescue_current_version(&journal->rescue, path);
}

/* Removes the path if it did not exist, or was of another type. */
static bool remove_new_path(struct journal *journal, struct journal_entry *entry)
{
	const struct backup *backup = &entry->backup;
	const struct stat current = get_current_status(entry);

	if (!current.st_mode || !((current.st_mode ^ backup->original.st_mode) & S_IFMT))
		return true;
	if (!rescue_if_needed(journal, backup->path, &current))
		return false;
	if (detect_late_change(entry, &current) || !remove(backup->path))
		return true;

	/* Another process has put a file in a directory that the step made. */
	entry->backup.flags.is_superseded = errno == ENOTEMPTY;
	return entry->backup.flags.is_superseded;
}

static bool restore_path(struct journal *journal, struct journal_entry *entry)
{
	const struct backup *backup = &entry->backup;
	const struct stat current = get_current_status(entry);
	bool matches = backup_matches(backup, &current);

	if (!matches && !rescue_if_needed(journal, backup->path, &current))
		return false;
	return detect_late_change(entry, &current) || backup_restore(backup, &current, matches);
}

static bool restore_directory(struct journal *journal, struct journal_entry *entry)
{
	return !S_ISDIR(entry->backup.original.st_mode) || restore_path(journal, entry);
}

static bool restore_file(struct journal *journal, struct journal_entry *entry)
{
	mode_t mode = entry->backup.original.st_mode;

	return !mode || S_ISDIR(mode) || restore_path(journal, entry);
}

static int compare_paths(const void *a, const void *b)
{
	return strcmp((*(struct journal_entry *const *)a)->backup.path,
	              (*(struct journal_entry *const *)b)->backup.path);
}

static void report_failure(const struct journal *journal, struct journal_entry *entry,
                           struct error *error)
{
	entry->has_failed = true;
	error_format(error, true, "cannot restore %s, whose backup stays in %s", entry->backup.path,
	             journal->directory);
}

static void run_phase(struct journal *journal, const journal_entries *entries, bool in_reverse,
                      bool (*phase)(struct journal *, struct journal_entry *), struct error *error)
{
	for (size_t i = 0; i < entries->count; i++) {
		struct journal_entry *entry =
			entries->items[in_reverse ? entries->count - 1 - i : i];

		if (entry->backup.file_path && !entry->backup.flags.is_superseded &&
		    !entry->is_kept && !entry->has_failed && !phase(journal, entry))
			report_failure(journal, entry, error);
	}
}

static void prepare_entry(const struct journal *journal, struct journal_entry *entry)
{
	entry->is_rolling_back = true;
	monitor_check_mtime(entry);
	if (journal->options->restores_deleted_files && !get_current_status(entry).st_mode)
		entry->backup.flags.is_superseded = false;
	if (entry->is_kept) {
		const struct stat current = get_current_status(entry);

		entry->is_kept = !backup_matches(&entry->backup, &current);
	}
}

/* A name that stays added, removed or replaced must show in its directory's mtime. */
static void propagate_name_change(struct journal_entry *entry)
{
	if (entry->parent && (entry->is_kept || entry->backup.flags.is_superseded) &&
	    get_current_status(entry).st_ino != entry->backup.original.st_ino)
		entry->parent->has_other_changes = true;
}

static struct undo_result finish_entry(struct journal *journal, struct journal_entry *entry,
                                       struct error *error)
{
	const struct backup *backup = &entry->backup;
	bool is_intact = !entry->has_failed && !backup->flags.may_be_mixed && !entry->was_mixed;

	entry->is_rolling_back = false;
	if (S_ISDIR(backup->original.st_mode) && !entry->has_other_changes &&
	    !backup->flags.is_superseded && S_ISDIR(get_current_status(entry).st_mode))
		backup_restore_mtime(backup);

	const struct stat current = is_intact ? (struct stat){0} : get_current_status(entry);

	/* The next build will overwrite a file that is not intact. */
	if ((backup->flags.is_superseded && !journal_rescue_backup(journal, entry)) ||
	    !rescue_if_needed(journal, backup->path, &current))
		report_failure(journal, entry, error);
	return (struct undo_result){backup->path, backup->first_output, backup->saved_at_ns,
	                            is_intact};
}

bool rollback_entries(struct journal *journal, const journal_entries *entries, struct error *error)
{
	SCOPED_ARENA(scratch);
	journal_entries by_path = {0};
	undo_results results = {0};
	bool is_restored = true;

	vector_each (entry, entries) {
		prepare_entry(journal, *entry);
		vector_push(&scratch, &by_path, *entry);
	}
	vector_sort(&by_path, compare_paths);
	run_phase(journal, &by_path, true, remove_new_path, error);
	run_phase(journal, &by_path, false, restore_directory, error);

	/* Of two hard links to one file, the one that was saved first has the original bytes. */
	run_phase(journal, entries, true, restore_file, error);
	monitor_read_events(journal);
	vector_each (entry, entries)
		propagate_name_change(*entry);
	vector_each (entry, entries) {
		const struct undo_result result = finish_entry(journal, *entry, error);

		if ((*entry)->backup.flags.is_changed && !(*entry)->is_kept)
			vector_push(&scratch, &results, result);
	}
	if (journal->options->on_rollback && results.count)
		journal->options->on_rollback(journal->options->context, journal, &results);
	vector_each (entry, entries)
		if ((*entry)->has_failed)
			is_restored = false;
		else
			backup_delete(&(*entry)->backup);
	return is_restored;
}
