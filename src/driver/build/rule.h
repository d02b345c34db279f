/* A step of a build that does not mention truedep, as its build tool declares it. */
#pragma once

#include "graph/build.h"
#include "step/request.h"

/* Paths are absolute. */
struct build_rule {
	struct step_rule rule;
	const char *directory;
	strings outputs, prerequisites;
	const char *depfile, *response_file; /* ninja's; or NULL */
	bool has_restat;                     /* ninja checks whether it changed its outputs */
	bool is_configure;                   /* it regenerates the build files */
	bool is_likely_action; /* so it is traced only if its first output is a file */
	bool is_unskippable;
};

/* Whether `truedep build` traces commands of these `kinds`; see graph/role.h. */
bool rule_needs_trace(unsigned kinds, const char *output, bool traces_all);

/* Returns false if `truedep build` does not trace `step`. `rule` has no pointers into `graph`. */
bool rule_from_step(struct arena *arena, const struct build *build, struct graph *graph,
                    const struct step *step, bool traces_all, struct build_rule *rule);

/* CMake writes this file whenever it configures. */
#define RULE_CMAKE_CONFIGURE_OUTPUT "CMakeFiles/cmake.check_cache"

/* CMake's Makefiles have no rule that configures, so this creates one. False for other builds. */
bool rule_for_cmake_makefiles(struct arena *arena, const char *directory, struct build_rule *rule);

/* Returns a recipe line in one form, whether or not make passes it to a shell. */
const char *rule_normalize_line(struct arena *arena, const char *line);

/* Whether a recipe line only prints, so that it is no part of the step's identity. */
bool rule_line_only_prints(const char *line, unsigned kinds);

/* Whether `path` belongs to the system or to the user's settings, for a rule in `directory`. */
bool rule_is_outside_project(const char *directory, const char *path);
