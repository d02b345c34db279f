/*
 * Where a custom command must differ from `truedep run --restat`. An output with unchanged bytes
 * still gets a new mtime if it may stand for something else: a change in DEPENDS, a byproduct or
 * an undeclared output. It also gets one if make would otherwise start the rule again.
 */
#pragma once

#include "driver/cmake_rule.h"
#include "step/plan.h"

struct cmake_snapshot {
	const struct cmake_rule *rule;
	struct file_stat *outputs, *byproducts;
	bool was_triggered; /* the trigger was newer than the first output */
};

/* Call before run_step(). */
struct cmake_snapshot cmake_take_snapshot(struct arena *arena, const struct cmake_rule *rule);

/* The `adjust_outputs` callback of a step request. Its context is a `struct cmake_snapshot`. */
void cmake_adjust_outputs(const struct step_plan *plan, struct step_state *state, void *snapshot);
