/* The way into truedep-watch, whose command line src/watch/main.c describes. */
#pragma once

#include "base/error.h"
#include "base/vector.h"

/*
 * Becomes `truedep-watch MODE SETTING LIST -- LIST...`. If that cannot be done, fills `error` and
 * returns the exit status.
 */
int helper_exec(struct arena *arena, const char *mode, const char *setting, const strings *lists,
                size_t list_count, struct error *error);

/* Resolves the name of a directory that must exist; NULL if it does not. */
const char *helper_resolve_directory(struct arena *arena, const char *name, struct error *error);
