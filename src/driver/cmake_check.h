/*
 * Runs the check under CMake's Makefiles, which have no phase before the build.
 *
 * Each directory has a rule that always runs, and that every trigger there depends on:
 *
 *     signal: cmake_force     the first such rule in a build checks all steps
 *     trigger: signal inputs  see cmake_trigger.h
 *
 * make may look at a stamp before the check has removed it. So the signal file gets a new mtime
 * while a step of its directory is stale in a way that make has not seen, and an old one otherwise.
 */
#pragma once

#include "base/arena.h"
#include "base/error.h"

/* `signal_path` is in the same directory as the depfiles of its steps. */
bool cmake_check_build(struct arena *arena, const char *build_directory, const char *signal_path,
                       struct error *error);

/* Returns when the last check in `build_directory` ended, or 0. */
int64_t cmake_check_get_time_ns(struct arena *arena, const char *build_directory);
