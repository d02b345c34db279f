/* Runs a step's command under the tracer, then writes its state and depfile. */
#pragma once

#include "base/filesystem_time.h"
#include "step/decision.h"
#include "step/step.h"

/* `decided_at` is when the decision began. */
bool execute_step(struct arena *arena, const struct step_plan *plan,
                  struct filesystem_time decided_at, struct decision decision,
                  struct step_result *result, struct error *error);
