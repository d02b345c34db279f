/* Everything that run_step() may know. It reads neither the environment nor procfs itself. */
#pragma once

#include "base/filesystem_time.h"
#include "trace/trace.h"

/* The options of `truedep run`. Paths are as given. */
struct step_options {
	strings outputs, inputs, ignored;
	const char *stdout_path, *depfile, *build_directory;
	int format;    /* an enum depfile_format */
	int shim_only; /* the index of the --tracer choice */
	bool restat, always_check, force;
};

/* The file that the calling build tool is executing. */
struct build_file {
	const char *directory; /* the build tool's working directory */
	const char *name;      /* a ninja manifest, or a target's build.make */
	bool is_cmake_makefile;
};

/* The process that requests the step; see driver/caller.h. */
struct step_caller {
	char *const *environment;
	const char *working_directory;
	const char *program_path;  /* of truedep; needed only for DEPFILE_MAKE */
	bool is_in_make_directory; /* the recipe has not changed directory; likewise */
	struct inherited inherited;
	bool is_traced;

	/* These are slow, so they are called only when the answer matters. */
	bool (*captures_stdout)(void);
	strings (*read_tool_environment)(struct arena *arena); /* as the build tool received it */
	bool (*find_build_file)(struct arena *arena, struct build_file *file);
};

struct step_plan;
struct step_state;

/* The strings are stored; see state.c. */
struct parent_target {
	const char *path;
	const char *directory, *name; /* as make has it; NULL if the target has prerequisites */
};

typedef VECTOR(struct parent_target) parent_targets;

/* For DEPFILE_NONE: the rule, as the build tool has it. */
struct step_rule {
	const char *target_name;
	bool is_configure;
	strings recipe; /* identifies the step, instead of the command */
	enum {
		NEWER_INPUTS_UNUSED,
		NEWER_INPUTS_SOME,
		NEWER_INPUTS_ALL
	} newer_inputs;                /* make's `$?` */
	parent_targets parent_targets; /* make reaches the rule only if these are out of date */
};

/* Continues a decision to run, or a run, that was made for an earlier line of the same recipe. */
struct step_continuation {
	const char *subject,
		*change; /* the decision; see decision.h. `subject` is NULL if there is none */
	struct filesystem_time start; /* of the run, or zero */
	const char *last_state_path;  /* the state from before the run, or NULL */
};

struct step_request {
	struct step_options options;
	strings command; /* followed by a NULL */
	struct step_caller caller;

	/* The remaining fields are optional. */
	const char *source_directory; /* a second directory to search for truedep.yaml */
	const char *state_root;       /* replaces the build directory as the parent of .truedep */
	bool has_check;               /* `truedep check` runs before each build */
	int64_t build_started_ns;     /* a step that has started since then is not run twice */
	const char *depfile_target;   /* replaces the first output */

	bool never_runs; /* the step is skipped if possible, and otherwise left alone */
	struct step_rule rule;
	struct step_continuation continuation;

	/* Replaces trace_collect_accesses(). */
	bool (*trace)(struct arena *arena, struct trace_request *request, struct trace *trace,
	              void *context, struct error *error);

	/* The build tool's own prerequisites, which are up to date. */
	strings prerequisites;

	/* Returns the inputs that the command has listed in a depfile of its own, as absolute
	 * paths. */
	strings (*read_reported_inputs)(struct arena *arena, void *context);

	/* If not empty, a generator that is not installed may fail; see fallback.h. */
	strings fallback_roots;
	bool rescues_edits; /* see rescue.h */

	/* Called after a successful run or a skip, to call output_set_mtime() before `state` is
	 * saved. For DEPFILE_NONE, nothing else sets an mtime. */
	void (*adjust_outputs)(const struct step_plan *plan, struct step_state *state,
	                       void *context);
	void *context;
};
