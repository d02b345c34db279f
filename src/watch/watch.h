/* Builds, and rebuilds whenever a declared or traced input changes. */
#pragma once

#include "base/error.h"
#include "base/vector.h"

/* `directory` is resolved, and `jobs` is the tool's -j or NULL. Returns only on an error. */
void watch_build(const char *directory, strings targets, const char *jobs, struct error *error);
