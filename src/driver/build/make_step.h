/* Decides for each line of a recipe whether to run it plainly, trace it or skip it. */
#pragma once

#include "driver/build/tool_step.h"

struct step_result make_step_start(const struct tool_step *step);
