/* Reads a ninja build directly, because `ninja -t` omits steps and may rewrite the logs. */
#pragma once

#include "base/error.h"
#include "graph/graph.h"

/* Parses the manifest `name`, relative to the build directory, and resolves `graph`. */
bool ninja_read_manifest(struct graph *graph, const char *name, struct error *error);

/* Calls ninja_evaluate(), then reads dyndep files, both logs and depfiles. */
bool ninja_read_state(struct graph *graph, struct error *error);

/*
 * Runs `tool -t restat` on the outputs `names`. For a `restat` rule, ninja uses the mtime in the
 * build log instead of the file's.
 */
void ninja_restat_outputs(const struct graph *graph, const char *tool, const strings *names);

/* The functions below take their input from memory. */

enum ninja_file_kind {
	NINJA_MANIFEST,
	NINJA_MANIFEST_NO_INCLUDES, /* `include` and `subninja` are errors */
	NINJA_DYNDEP,               /* extends existing steps */
};

bool ninja_parse(struct graph *graph, const char *name, const char *text, size_t size,
                 enum ninja_file_kind kind, struct error *error);

/* Expands each step's variables, and appends the names of dyndep files to `dyndeps`. */
bool ninja_evaluate(struct graph *graph, strings *dyndeps, struct error *error);

/* Like ninja, these ignore a corrupt tail. */
void ninja_parse_deps_log(struct graph *graph, const char *bytes, size_t size);
void ninja_parse_build_log(struct graph *graph, const char *text, size_t size);
