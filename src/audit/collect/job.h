/*
 * The data that a worker needs to rerun a step. It has no pointers into the graph, which a worker
 * frees: the kernel counts a process's memory towards the peak of the commands that it starts.
 */
#pragma once

#include "audit/model.h"
#include "driver/build/rule.h"

struct job_command {
	const char *script; /* for /bin/sh */
	const char *directory;
	char *const *environment; /* NULL for this process's */
	const char *response_file, *response;
};

struct job {
	/* The last is the step's own. Those before remake make's intermediate files. */
	VECTOR(struct job_command) commands;
	const char *first_output;
	strings outputs; /* of all the commands, with depfiles and response files */
	struct tool_settings settings;
	const struct build_rule *rule; /* to learn the inputs of; or NULL */
	const struct build_tree *tree;
};

/* Start from `{audit, arena}`. Its jobs share their copies of paths and environments. */
struct job_builder {
	struct audit *audit;
	struct arena *arena;
	struct map copies;
};

struct job job_create(struct job_builder *builder, const struct step *step);
