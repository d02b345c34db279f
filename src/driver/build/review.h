/* The work of `truedep build` after a pass. */
#pragma once

#include "driver/build/context.h"

struct review {
	stale_steps steps;
	bool needs_pass;               /* for another reason than a race, which has been reported */
	const struct stale_step *race; /* the build changed its input after passing it; or NULL */
};

/* `invalidated` are the steps that were stale before `pass`. */
struct review review_pass(struct build_context *context, const struct build_pass *pass,
                          const stale_steps *invalidated, int wait_status, bool was_interrupted);
