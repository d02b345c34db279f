/* The build that is being watched, and the steps that its targets need. */
#pragma once

#include "graph/build.h"

/* Start from plan_create(). */
struct plan {
	const char *directory; /* absolute and resolved */
	strings targets;

	struct arena arena; /* owns the fields below, until plan_identify_build() */
	struct build build;
	struct graph *graph; /* partial after a `read_error` */
	steps needed;
	files build_files;
	struct error read_error;
	const char *unknown_target;
	int64_t read_time_ns;
	uint64_t fingerprint;
};

struct plan plan_create(struct arena *arena, const char *directory, strings targets);

/* Finds the build tool. Returns false if the directory has no build. */
bool plan_identify_build(struct plan *plan, struct error *error);

/* Calls plan_identify_build(), and loads the graph. */
bool plan_read_graph(struct plan *plan, struct error *error);

/* Whether the makefiles and depfiles are unchanged. False for ninja, which reloads quickly. */
bool plan_is_current(const struct plan *plan);
