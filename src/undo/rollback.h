/* Puts the paths of journal entries back as they were. */
#pragma once

#include "undo/journal.h"

/*
 * Restores each of `entries` that is not superseded, deletes the backups, and calls the options'
 * on_rollback(). A path that cannot be restored keeps its backup, and fills `error`.
 */
bool rollback_entries(struct journal *journal, const journal_entries *entries, struct error *error);
