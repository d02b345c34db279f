/* The work of `truedep build` before a pass. */
#pragma once

#include "driver/build/context.h"

/* Returns the stale steps, once every step that has been built has a state. */
stale_steps prepare_check_and_learn(struct build_context *context);

/* Also drops the states of steps that the build no longer has. */
struct pass_overrides prepare_invalidate(struct build_context *context, const stale_steps *stale);
