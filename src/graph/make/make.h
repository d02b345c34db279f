/* Reads a GNU make build and its sub-makes by probing make. No recipe is run. */
#pragma once

#include "base/error.h"
#include "graph/graph.h"

/*
 * Adds the steps that the make command `argv` considers, sets its goals as the defaults, and
 * resolves `graph`. A sub-make that fails adds a coverage warning. LOAD_TOP_LEVEL skips
 * sub-makes and up-to-date recipes. Returns false if a makefile is invalid or a goal is missing.
 */
bool make_read(struct graph *graph, const strings *argv, enum load_depth depth,
               struct error *error);

/* Whether the name of an included makefile is that of a depfile. */
bool make_is_depfile(const char *path);
