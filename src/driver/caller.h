/* Describes this process and the build tool that started it, for the step engine. */
#pragma once

#include "base/error.h"
#include "step/request.h"

#include <sys/types.h>

/* Fills `request->caller`. The options must be set. */
bool caller_describe(struct arena *arena, struct step_request *request, struct error *error);

/* Replaces `*pid` with its parent and returns that one's command line. False at the top. */
bool caller_read_parent(struct arena *arena, pid_t *pid, strings *words);

/* A `find_build_file` for CMake's Makefiles. The default one finds a ninja manifest. */
bool caller_find_cmake_makefile(struct arena *arena, struct build_file *file);

struct cmake_build {
	const char *id;      /* the same for all targets of one build; empty if unknown */
	bool reads_depfiles; /* false for TARGET/fast and codegen */
};

/* Identifies the build of CMake's Makefiles that started this process. */
struct cmake_build caller_identify_cmake_build(struct arena *arena);
