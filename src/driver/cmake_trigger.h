/*
 * make has no restat, so an output that keeps its mtime would start its rule in every build. Under
 * Makefiles, the depfile and DEPENDS therefore belong to a silent rule that makes a trigger file:
 *
 *     output: trigger     runs the step, then gives the trigger the output's mtime
 *     trigger: inputs     makes the trigger newer only if step_is_triggered()
 */
#pragma once

#include "driver/cmake_rule.h"

/* Creates the empty file `trigger` if it is missing. */
bool cmake_trigger_set_mtime(const char *trigger, int64_t mtime_ns, struct error *error);

/* Makes the trigger newer than the first output. */
bool cmake_trigger_set(const struct cmake_rule *rule, struct error *error);

/* Gives the trigger or the target alias, if any, the mtime of the first output. */
bool cmake_trigger_reset(const struct cmake_rule *rule, struct error *error);
