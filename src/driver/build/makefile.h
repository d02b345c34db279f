/* The makefile that every make of a pass reads first, through MAKEFILES. */
#pragma once

#include "driver/build/pass.h"

/* `path` is where make will read it. Its mtime must be the start of the pass. */
const char *makefile_format(struct arena *arena, const char *path,
                            const struct pass_overrides *overrides);
