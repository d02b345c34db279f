/*
 * Tells a step's changes from those of an editor, git or another build.
 *
 * Each announced change causes known inotify events. Any event beyond those comes from another
 * process, and marks the entry as superseded. Where events are merged or lost, a change is taken
 * for the step's own, and so is rescued before it is rolled back.
 */
#pragma once

#include "undo/journal.h"

/* Without a watch, the directory's mtime is not restored, since that could hide a new file. */
void monitor_watch_directory(struct journal *journal, struct journal_entry *directory);

/* Either entry may be NULL. */
void monitor_expect_rename(struct journal_entry *source, struct journal_entry *destination,
                           bool is_exchange);

/* Applies all queued events. */
void monitor_read_events(struct journal *journal);

/* Marks an entry that no step has changed as superseded, if its mtime shows a change. */
void monitor_check_mtime(struct journal_entry *entry);
