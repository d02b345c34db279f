/* Rolls back the journals that killed servers left. */
#include "base/file.h"
#include "base/path.h"
#include "base/text.h"
#include "undo/rollback.h"

#include <fcntl.h>
#include <sys/file.h>

/* A file that changed after the server's last heartbeat was changed by some other process. */
static struct journal_entry *load_entry(struct journal *journal, const char *file_path,
                                        int64_t killed_at_ns)
{
	struct journal_entry *entry = arena_new(journal->arena, struct journal_entry);
	struct backup *backup = &entry->backup;

	if (!backup_load(journal->arena, file_path, backup))
		return NULL;

	const struct stat current = file_lstat(backup->path);
	bool is_newer = timespec_to_ns(current.st_ctim) > killed_at_ns;

	backup->flags.is_changed |= !is_newer;
	entry->has_other_changes = is_newer || backup->flags.is_superseded;
	if (is_newer && !S_ISDIR(current.st_mode) &&
	    timespec_to_ns(current.st_mtim) != UNDO_BACKDATED_MTIME_NS) {
		backup->flags.is_superseded = true;
		backup->flags.may_be_mixed = backup->flags.is_changed;
	}
	entry->prepared_mtime_ns = UNDO_BACKDATED_MTIME_NS;
	map_put(journal->arena, &journal->entries, backup->path, entry);
	return entry;
}

static bool recover_journal(const struct undo_options *options, const char *directory,
                            struct error *error)
{
	SCOPED_ARENA(scratch);
	SCOPED_DESCRIPTOR fd = open(directory, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	struct journal journal = journal_create(&scratch, options);
	journal_entries entries = {0};
	strings incomplete_files = {0};

	if (fd < 0)
		return true;
	/* A server that is alive removes its journal before it ends. */
	flock(fd, LOCK_EX);

	const strings names = file_list_directory(&scratch, directory);
	int64_t killed_at_ns = timespec_to_ns(file_lstat(directory).st_ctim) +
	                       2 * UNDO_HEARTBEAT_INTERVAL_MS * INT64_C(1000000);

	journal.directory = directory;
	vector_each (name, &names) {
		if (strchr(*name, '.'))
			continue;

		const char *file_path = path_join(&scratch, directory, *name);
		struct journal_entry *entry = load_entry(&journal, file_path, killed_at_ns);

		if (entry)
			vector_push(&scratch, &entries, entry);
		else
			vector_push(&scratch, &incomplete_files, file_path);
	}
	vector_each (entry, &entries)
		(*entry)->parent = map_get(&journal.entries,
		                           path_get_directory(&scratch, (*entry)->backup.path));

	bool is_restored = rollback_entries(&journal, &entries, error);

	vector_each (file_path, &incomplete_files)
		unlink(*file_path);
	rescue_print_summary(&journal.rescue);
	journal_close(&journal);
	return is_restored;
}

static strings find_journals(struct arena *arena, const char *state_directory)
{
	const strings names = file_list_directory(arena, state_directory);
	strings directories = {0};

	vector_each (name, &names)
		if (text_starts_with(*name, UNDO_JOURNAL_PREFIX))
			vector_push(arena, &directories, path_join(arena, state_directory, *name));
	return directories;
}

bool undo_has_journals(const char *state_directory)
{
	SCOPED_ARENA(scratch);

	return find_journals(&scratch, state_directory).count;
}

bool undo_recover_journals(const struct undo_options *options, struct error *error)
{
	SCOPED_ARENA(scratch);
	const strings directories = find_journals(&scratch, options->state_directory);

	vector_each (directory, &directories)
		if (!recover_journal(options, *directory, error))
			return false;
	return true;
}
