/* Reruns steps for `truedep build`, as an audit does, and rolls each rerun back. */
#pragma once

#include "driver/build/build.h"

/* A `learn` callback. Returns false, with a message for a warning, if some step stays unknown. */
bool audit_learn_inputs(const struct learn_request *request, struct error *error);
