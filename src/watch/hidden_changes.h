/*
 * Changes that no mtime shows: an edit during a step, an older file moved over an input, and a
 * retargeted symlink. `truedep build` finds those for generators, but not for compile steps.
 */
#pragma once

#include "base/buffer.h"
#include "watch/inputs.h"
#include "watch/plan.h"

/*
 * Appends what `truedep build --changed` reads: for each such file, the current time in
 * nanoseconds, its absolute path and a NUL.
 */
void hidden_changes_add(struct buffer *list, const struct plan *plan, const input_list *changes,
                        int64_t built_until_ns);
