/* Reruns steps in parallel, in an order that avoids interference. */
#pragma once

#include "audit/collect/worker.h"

struct rerun {
	struct step *step;
	const struct build_rule *rule; /* if set, the rerun saves a state for `truedep build` */
	struct job job;
	struct outcome outcome;
	strings texts;           /* its command and its scripts */
	uint32_t started, ended; /* logical timestamps */
};

typedef VECTOR(struct rerun) reruns;

/* Fills each `outcome`. On a terminating signal, rolls back and re-raises it. */
bool rerun_steps(struct audit *audit, reruns *list, struct error *error);
