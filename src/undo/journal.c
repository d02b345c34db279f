#include "undo/journal.h"

#include "base/file.h"
#include "base/path.h"
#include "undo/monitor.h"

#include <fcntl.h>
#include <inttypes.h>
#include <sys/file.h>

struct journal journal_create(struct arena *arena, const struct undo_options *options)
{
	return (struct journal){
		.arena = arena,
		.options = options,
		.directory_fd = -1,
		.rescue = {.arena = arena, .state_directory = options->state_directory},
		.inotify_fd = -1,
	};
}

/* A directory's mtime is an input of some steps, so the journal must not change it. */
static bool call_keeping_parent_mtime(int (*operation)(const char *), const char *path)
{
	SCOPED_ARENA(scratch);
	const char *parent = path_get_directory(&scratch, path);
	int64_t mtime_ns = timespec_to_ns(file_lstat(parent).st_mtim);

	if (operation(path))
		return false;
	file_set_mtime_ns(parent, mtime_ns);
	return true;
}

static int create_directory(const char *path)
{
	return mkdir(path, 0777);
}

static int create_unique_directory(const char *template)
{
	return !mkdtemp((char *)template);
}

static bool open_directory(struct journal *journal)
{
	const char *state_directory = journal->options->state_directory;
	char *directory =
		arena_printf(journal->arena, "%s/" UNDO_JOURNAL_PREFIX "XXXXXX", state_directory);

	call_keeping_parent_mtime(create_directory, state_directory);
	if (!call_keeping_parent_mtime(create_unique_directory, directory))
		return false;
	journal->directory = directory;
	journal->directory_fd = open(directory, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	flock(journal->directory_fd, LOCK_EX);
	return journal->directory_fd >= 0 && file_make_git_ignored_directory(directory);
}

void journal_close(struct journal *journal)
{
	if (!journal->directory ||
	    file_list_directory(journal->arena, journal->directory).count > 1)
		return;
	unlink(path_join(journal->arena, journal->directory, ".gitignore"));
	call_keeping_parent_mtime(rmdir, journal->directory);
	call_keeping_parent_mtime(rmdir, journal->options->state_directory);
}

struct journal_entry *journal_find_entry(const struct journal *journal, const char *path)
{
	struct journal_entry *entry = map_get(&journal->entries, path);

	return entry && entry->transaction_count ? entry : NULL;
}

static bool has_component(const char *path, const char *name)
{
	size_t length = strlen(name);

	for (const char *match = path; (match = strstr(match + 1, name));)
		if (match[-1] == '/' && (!match[length] || match[length] == '/'))
			return true;
	return false;
}

bool journal_is_disposable(const struct journal *journal, const char *path)
{
	const struct undo_options *options = journal->options;

	return (options->disposable_directory && path_below(path, options->disposable_directory)) ||
	       has_component(path, path_get_name(options->state_directory));
}

/* A repository's files are consistent only as a whole, and the user's commands change them too. */
static bool is_version_control_file(const char *path)
{
	return has_component(path, ".git") || has_component(path, ".hg") ||
	       has_component(path, ".svn") || has_component(path, ".jj");
}

static bool is_in_scope(const struct journal *journal, const char *path)
{
	SCOPED_ARENA(scratch);

	if (is_version_control_file(path) || path_below(path, "/proc") ||
	    path_below(path, "/sys") ||
	    (journal->directory && path_below(path, journal->directory)))
		return false;
	vector_each (root, &journal->options->roots)
		if (path_below(path, *root))
			return true;

	/* A declared output is in scope wherever it is, and so are its siblings and children. */
	return journal_find_entry(journal, path_get_directory(&scratch, path)) ||
	       journal_find_entry(journal, path);
}

static struct journal_entry *hold_entry(struct journal *journal, struct transaction *transaction,
                                        const char *path)
{
	struct journal_entry *entry = map_get(&journal->entries, path);

	if (!entry) {
		entry = arena_new(journal->arena, struct journal_entry);
		entry->backup.path = arena_strdup(journal->arena, path);
		map_put(journal->arena, &journal->entries, entry->backup.path, entry);
	}
	path = entry->backup.path;
	if (!entry->transaction_count) {
		*entry = (struct journal_entry){0};
		backup_examine(&entry->backup, path, transaction->first_output ?: "");
		journal->active_count++;
	}

	/* Rolling a directory back changes the one above it, which must therefore stay active. */
	for (struct journal_entry *held = entry;
	     held && map_add(&transaction->arena, &transaction->held_paths, held->backup.path);
	     held = held->parent) {
		held->transaction_count++;
		vector_push(&transaction->arena, &transaction->entries, held);
	}
	return entry;
}

bool journal_rescue_backup(struct journal *journal, const struct journal_entry *entry)
{
	const struct backup *backup = &entry->backup;
	const struct stat current = file_lstat(backup->path);

	return !backup->file_path || journal_is_disposable(journal, backup->path) ||
	       !(S_ISREG(backup->original.st_mode) || S_ISLNK(backup->original.st_mode)) ||
	       backup_matches(backup, &current) || rescue_saved_version(&journal->rescue, backup);
}

/* Another process wrote the newest version, so that is the one to restore. */
static bool replace_backup(struct journal *journal, struct journal_entry *entry)
{
	if (!journal_rescue_backup(journal, entry))
		return false;
	entry->was_mixed |= entry->backup.flags.may_be_mixed;
	backup_delete(&entry->backup);
	backup_examine(&entry->backup, entry->backup.path, entry->backup.first_output);
	return true;
}

/* Returns the entry for `path`, with a backup of the version to restore; or NULL. */
static struct journal_entry *back_up_path(struct journal *journal, struct transaction *transaction,
                                          const char *path)
{
	if (!journal->directory && !open_directory(journal))
		return NULL;

	struct journal_entry *parent =
		hold_entry(journal, transaction, path_get_directory(&transaction->arena, path));

	monitor_watch_directory(journal, parent);

	struct journal_entry *entry = hold_entry(journal, transaction, path);

	entry->parent = entry == parent ? NULL : parent;
	monitor_check_mtime(entry);
	if (entry->backup.flags.is_superseded && !replace_backup(journal, entry))
		return NULL;
	if (entry->backup.file_path)
		return entry;
	entry->prepared_mtime_ns = timespec_to_ns(entry->backup.original.st_mtim);
	if (backup_save(&entry->backup, arena_printf(journal->arena, "%s/%016" PRIx64,
	                                             journal->directory, journal->backup_count++)))
		return entry;

	int saved_errno = errno;

	backup_delete(&entry->backup);
	errno = saved_errno;
	return NULL;
}

bool journal_add_output(struct journal *journal, struct transaction *transaction, const char *path)
{
	if (is_version_control_file(path))
		return true;

	struct journal_entry *entry = back_up_path(journal, transaction, path);

	if (entry && file_backdate(path, UNDO_BACKDATED_MTIME_NS))
		entry->prepared_mtime_ns = UNDO_BACKDATED_MTIME_NS;
	return entry;
}

/* Sets `*entry` to that of `path`, or to NULL if it is out of scope. */
static bool prepare_change(struct journal *journal, struct transaction *transaction,
                           const char *path, bool unlinks, struct journal_entry **entry)
{
	*entry = NULL;
	if (!is_in_scope(journal, path))
		return true;
	if (!(*entry = back_up_path(journal, transaction, path)))
		return false;

	if (!(*entry)->backup.flags.is_changed) {
		(*entry)->backup.flags.is_changed = true;
		backup_save_flags(&(*entry)->backup);
	}
	if (unlinks)
		backup_pin_inode(&(*entry)->backup);
	return true;
}

/* Renaming a directory changes every path below its two names. */
static bool add_moved_descendants(struct journal *journal, struct transaction *transaction,
                                  const char *source, const char *destination)
{
	SCOPED_ARENA(scratch);
	struct journal_entry *entry;

	if (!S_ISDIR(file_lstat(source).st_mode))
		return true;

	const strings names = file_list_directory(&scratch, source);

	vector_each (name, &names) {
		const char *old_path = path_join(&scratch, source, *name);
		const char *new_path = path_join(&scratch, destination, *name);

		if (!prepare_change(journal, transaction, old_path, true, &entry) ||
		    !prepare_change(journal, transaction, new_path, true, &entry) ||
		    !add_moved_descendants(journal, transaction, old_path, new_path))
			return false;
	}
	return true;
}

static bool add_rename(struct journal *journal, struct transaction *transaction, const char *path,
                       const char *other_path, bool is_exchange)
{
	struct journal_entry *source, *destination;

	if (!prepare_change(journal, transaction, path, true, &source) ||
	    !prepare_change(journal, transaction, other_path, true, &destination))
		return false;
	monitor_expect_rename(source, destination, is_exchange);
	return (!source && !destination) ||
	       (add_moved_descendants(journal, transaction, path, other_path) &&
	        (!is_exchange || add_moved_descendants(journal, transaction, other_path, path)));
}

/* An open creates the target of a dangling symlink, which path_resolve() does not follow. */
static const char *resolve_target(struct arena *arena, const char *path)
{
	const char *target;

	path = path_resolve(arena, path);
	for (int i = 0; i < PATH_MAX_SYMLINKS && (target = path_read_link(arena, path)); i++)
		path = path_resolve(arena,
		                    path_join(arena, path_get_directory(arena, path), target));
	return path;
}

bool journal_add_change(struct journal *journal, struct transaction *transaction,
                        const struct change *change)
{
	SCOPED_ARENA(scratch);
	const char *path = change->follows_symlink ? resolve_target(&scratch, change->path)
	                                           : path_resolve_parent(&scratch, change->path);
	mode_t mode = file_lstat(path).st_mode;
	struct journal_entry *entry;

	/* These calls fail, or change no file. */
	if (change->kind == CHANGE_OPEN ? mode && !S_ISREG(mode)
	                                : !mode != (change->kind == CHANGE_CREATE))
		return true;
	if (change->kind == CHANGE_RENAME || change->kind == CHANGE_EXCHANGE)
		return add_rename(journal, transaction, path,
		                  path_resolve_parent(&scratch, change->other_path),
		                  change->kind == CHANGE_EXCHANGE);
	if (!prepare_change(journal, transaction, path, change->kind == CHANGE_REMOVE, &entry))
		return false;
	if (entry) {
		entry->expected_opens += change->kind == CHANGE_OPEN;
		entry->expected_closes += change->kind == CHANGE_OPEN;
		entry->expected_name_changes = !mode || change->kind == CHANGE_REMOVE;
	}
	return true;
}

journal_entries journal_end_transaction(struct arena *arena, struct journal *journal,
                                        struct transaction *transaction)
{
	journal_entries released = {0};

	vector_each (entry, &transaction->entries)
		if (!--(*entry)->transaction_count)
			vector_push(arena, &released, *entry);
	journal->active_count -= released.count;
	arena_free(&transaction->arena);
	*transaction = (struct transaction){0};
	return released;
}
