/* The programs that a `sh -c` command line starts by name, found without running it. */
#pragma once

#include "step/request.h"

/* Whether one is set-id. The tracer would restart the command on reaching it; see trace.h. */
bool programs_need_privileges(const struct step_request *request);

/* Whether one that starts a pipeline is not on PATH. */
bool programs_are_missing(const struct step_request *request);
