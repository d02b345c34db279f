/* The step that regenerates the build files, which looks at far more than it depends on. */
#pragma once

#include "step/state.h"
#include "trace/trace.h"

/* Returns the globs of the paths that it does not depend on. `build_directory` may be NULL. */
strings configure_get_ignored_globs(struct arena *arena, const char *build_directory);

/* Removes the dependencies that would make every save or build configure the project again. */
void configure_select_dependencies(const struct trace *trace, struct step_state *state);
