/* The build-time half of the CMake package: turns a custom command into a step request. */
#pragma once

#include "driver/cmake_rule.h"

/* Runs the command, or under Makefiles its `line`, counted from 1. Returns the exit status. */
int cmake_step_run(struct arena *arena, struct cmake_rule *rule, size_t line,
                   bool has_make_argument, struct error *error);

/* Under Makefiles: sets the trigger if the step should start. */
bool cmake_step_check(struct arena *arena, const struct cmake_rule *rule, struct error *error);
