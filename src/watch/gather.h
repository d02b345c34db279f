/* Collects a build's inputs from its graph and step states. */
#pragma once

#include "watch/search.h"

/* Fills the search's `inputs`. After a failed build, some are guessed. */
void gather_inputs(struct search *search, bool failed);
