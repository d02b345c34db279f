/* Keeps a copy of each file version that an undo would otherwise discard. */
#pragma once

#include "base/vector.h"
#include "undo/backup.h"

/* Start from `{.arena, .state_directory}`. */
struct rescue {
	struct arena *arena;
	const char *state_directory;
	const char *directory; /* STATE_DIRECTORY/rescued/TIME-RANDOM; NULL until the first copy */
	strings paths;         /* whose versions it holds */
};

/* Copies the file or symlink that is at `path` now. Sets errno on failure. */
bool rescue_current_version(struct rescue *rescue, const char *path);

/* Copies the version in `backup`. Sets errno on failure. */
bool rescue_saved_version(struct rescue *rescue, const struct backup *backup);

/* Names the copies on stderr, if there are any. */
void rescue_print_summary(const struct rescue *rescue);
