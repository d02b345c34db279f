#include "undo/monitor.h"

#include "base/file.h"
#include "base/path.h"

#include <sys/inotify.h>

enum {
	NAME_EVENTS = IN_CREATE | IN_DELETE | IN_MOVED_FROM | IN_MOVED_TO
};

void monitor_watch_directory(struct journal *journal, struct journal_entry *directory)
{
	journal_entries *watched = &journal->watched_directories;

	if (journal->inotify_fd < 0)
		journal->inotify_fd = inotify_init1(IN_NONBLOCK | IN_CLOEXEC);

	int descriptor = inotify_add_watch(journal->inotify_fd, directory->backup.path,
	                                   NAME_EVENTS | IN_OPEN | IN_CLOSE_WRITE | IN_EXCL_UNLINK |
	                                           IN_ONLYDIR);

	if (descriptor < 0) {
		directory->has_other_changes |= S_ISDIR(file_lstat(directory->backup.path).st_mode);
		return;
	}
	while (watched->count <= (size_t)descriptor)
		vector_push(journal->arena, watched, NULL);
	watched->items[descriptor] = directory;
}

void monitor_expect_rename(struct journal_entry *source, struct journal_entry *destination,
                           bool is_exchange)
{
	if (source)
		source->expected_name_changes = 1 + is_exchange;
	if (!destination)
		return;
	destination->expected_name_changes = 1 + is_exchange;

	/* A file that is still open is closed under its new name. */
	if (source) {
		destination->expected_closes += source->expected_closes;
		source->expected_closes = 0;
	}
}

static void mark_superseded(struct backup *backup, bool may_be_mixed)
{
	backup->flags.is_superseded = true;
	backup->flags.may_be_mixed = may_be_mixed && backup->flags.is_changed;
	backup_save_flags(backup);
}

static void apply_event(struct journal *journal, struct journal_entry *directory,
                        const struct inotify_event *event)
{
	SCOPED_ARENA(scratch);
	struct journal_entry *entry = map_get(
		&journal->entries, path_join(&scratch, directory->backup.path, event->name));
	bool is_name_change = event->mask & NAME_EVENTS;

	if (entry && entry->is_rolling_back)
		return;
	if (entry && event->mask & IN_OPEN) {
		if (entry->expected_opens)
			entry->expected_opens--;
		else
			entry->was_opened_twice |= entry->expected_closes > 0;
	} else if (entry && entry->transaction_count) {
		uint32_t *expected_count =
			is_name_change ? &entry->expected_name_changes : &entry->expected_closes;

		if (event->mask & IN_DELETE)
			entry->expected_closes = 0;
		if (*expected_count) {
			--*expected_count;
			return;
		}
		mark_superseded(&entry->backup, !is_name_change && entry->was_opened_twice);
	}
	directory->has_other_changes |= is_name_change;
}

static void dispatch_event(struct journal *journal, const struct inotify_event *event)
{
	const journal_entries *watched = &journal->watched_directories;

	if (event->mask & IN_Q_OVERFLOW) {
		vector_each (directory, watched)
			if (*directory)
				(*directory)->has_other_changes = true;
	} else if (event->len && (size_t)event->wd < watched->count && watched->items[event->wd]) {
		apply_event(journal, watched->items[event->wd], event);
	}
}

void monitor_read_events(struct journal *journal)
{
	char events[16 << 10] __attribute__((aligned(__alignof__(struct inotify_event))));

	for (ssize_t size; (size = read(journal->inotify_fd, events, sizeof events)) > 0;) {
		for (const char *next = events; next < events + size;) {
			const struct inotify_event *event = (const struct inotify_event *)next;

			dispatch_event(journal, event);
			next += sizeof *event + event->len;
		}
	}
}

void monitor_check_mtime(struct journal_entry *entry)
{
	struct backup *backup = &entry->backup;

	if (backup->file_path && !entry->backup.flags.is_changed &&
	    !S_ISDIR(backup->original.st_mode) &&
	    timespec_to_ns(file_lstat(backup->path).st_mtim) != entry->prepared_mtime_ns)
		mark_superseded(backup, false);
}
