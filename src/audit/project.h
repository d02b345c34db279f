/* Distinguishes the project's files from the system's. */
#pragma once

#include "audit/model.h"

/* Sets `source_root` and `toolchains`. */
void project_find_roots(struct audit *audit);

/* False for the system's files, installed tools and packages, and the build's bookkeeping. */
bool project_owns(const struct audit *audit, struct file *file);

/* Whether a path is in the build directory or under the source root. */
bool project_contains(const struct audit *audit, const char *path);

/* Whether a path is in a `.truedep` directory. */
bool project_is_state_path(const char *path);

/* Whether the build directory holds no sources, so that a build can make all of it again. */
bool project_has_dedicated_build_directory(const struct audit *audit);
