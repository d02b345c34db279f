/* The steps that a build declares, in one form for ninja and make. */
#pragma once

#include "base/map.h"
#include "base/vector.h"

#include <sys/types.h>

/* A path on disk. Several nodes may refer to one file. */
struct file {
	const char *path;      /* absolute; no component but the last is a link */
	struct step *producer; /* the first step with a command that declares it, or NULL */
	struct group *group;   /* the CMake target that cleans it */
	struct file *target;   /* the resolved target, if it is a symlink */
	int64_t mtime, size;   /* follow symlinks */
	mode_t mode;           /* follows symlinks; 0 if it is missing */
	void *user;            /* for the graph's reader */
	uint32_t id;           /* index in `graph.files` */
	bool has_stat : 1;     /* graph_stat_file() has filled `target` to `mode` */
	bool is_makefile : 1;
	bool is_expansion : 1;       /* make writes it with $(file) or $(shell) */
	bool is_intermediate : 1;    /* make deletes it after use */
	bool has_unreached_rule : 1; /* it has a make rule that the goals do not reach */
	bool is_byproduct : 1; /* declared, though not as an output of the step that writes it */
};

/*
 * A name as the build tool knows it. Ordering follows nodes, and timestamps follow files: a step
 * that names an input differently from its producer is rerun by it, but not ordered after it.
 */
struct node {
	const char *name;
	struct step *producer;
	struct file *file; /* set by graph_resolve() */
};

typedef VECTOR(struct file *) files;
typedef VECTOR(struct node *) nodes;
typedef VECTOR(struct step *) steps;

/* `path` is absolute, or NULL if the location is unknown. */
struct location {
	const char *path;
	uint32_t line;
};

/* At most `depth` steps of a pool run concurrently; 0 is no limit. */
struct pool {
	uint32_t depth, running;
};

/* A target of CMake or Meson. Ordering applies to all its steps. */
struct group {
	const char *name;
	nodes order_only_inputs; /* the other targets that it names as dependencies */
	steps members;
};

struct step {
	nodes outputs; /* never empty */
	nodes inputs;  /* declared: a change reruns the step */
	nodes order_only_inputs;
	nodes discovered;   /* from its depfile; they do not order a clean build */
	nodes validations;  /* built along with it, in no order */
	nodes copies;       /* make: the entry node of each other sub-make with this rule */
	struct node *after; /* make: order implied by sub-makes, includes, .WAIT or .NOTPARALLEL */

	strings lines;            /* shell commands, each run on its own; none for an alias */
	const char *shell;        /* the words before each line; NULL for `/bin/sh -c` */
	char *const *environment; /* NULL for the build tool's own */
	const char *directory;    /* absolute */
	const char *rule;         /* ninja's rule name, or "" */
	const char *target_name;  /* make's `$@`, or NULL */
	const char *depfile;      /* absolute, or NULL */
	const char *response_file, *response;
	const char *depfile_error; /* why the depfile keeps the step dirty, or NULL */

	struct location location;
	struct pool *pool;
	struct group *group;
	struct step *parent_rule; /* must be out of date for this sub-make to run */
	struct ninja_edge *unevaluated;

	double logged_seconds; /* from ninja's log; negative if unknown */
	int64_t logged_mtime;  /* from ninja's log; 0 if unknown */
	uint32_t id;           /* index in `graph.steps` */

	bool is_phony : 1;         /* its outputs are names, not files */
	bool has_recipe : 1;       /* make: even if it expands to no command */
	bool restat : 1;           /* an unchanged output does not rerun later steps */
	bool is_triggered : 1;     /* truedep decides when it runs; its output may stay old */
	bool regenerates : 1;      /* it makes the build files */
	bool runs_per_output : 1;  /* make runs its one recipe once for each of its outputs */
	bool ignores_errors : 1;   /* make ignores the failure of some of its lines */
	bool starts_sub_make : 1;  /* its recipe also starts sub-makes */
	bool logs_deps : 1;        /* ninja moves its depfile into the deps log */
	bool discovered_early : 1; /* its depfile is generated first, so it orders the build */
};

/* A part of the build that could not be read. */
struct coverage_warning {
	const char *description;
	const char *tool_output; /* may hold a secret */
};

/* Start from graph_create(). Everything belongs to the arena. */
struct graph {
	struct arena *arena;
	const char *directory; /* the build directory: absolute and resolved */
	bool is_make;
	bool has_hidden_submakes; /* LOAD_TARGETS missed one that is not started by $(MAKE) */
	int tool_version;         /* see `struct build` */
	steps steps;
	files files;
	nodes defaults;
	VECTOR(struct coverage_warning) coverage_warnings;

	/* make: the commands that $(shell) ran, and the lines that call $(file). Else NULL. */
	const char *functions;

	nodes nodes;
	struct map node_names, file_paths, directories;
	strings manifest_paths;    /* ninja: every file that was parsed */
	const char *log_directory; /* ninja's `builddir` */
};

enum load_depth {
	LOAD_TOP_LEVEL, /* no sub-makes, depfiles or logs */
	LOAD_TARGETS,   /* for make: with sub-makes, but without commands, which is much faster */
	LOAD_ALL,
};

struct graph *graph_create(struct arena *arena, const char *directory);

/* Adds a step that runs in the build directory. The caller gives it outputs. */
struct step *graph_add_step(struct graph *graph);

struct group *graph_add_group(struct graph *graph, const char *name, size_t length);

/* Does nothing if `group` or `step` is NULL, or if `step` already has a group. */
void graph_add_to_group(struct graph *graph, struct group *group, struct step *step);

/* Finds or adds the node of `name`, normalized as ninja does. */
struct node *graph_get_node(struct graph *graph, const char *name, size_t length);

/* Finds or adds the file `name`, relative to `directory`. */
struct file *graph_get_file(struct graph *graph, const char *directory, const char *name);

/* As graph_get_file(), for a path that is absolute and resolved already. */
struct file *graph_get_resolved_file(struct graph *graph, const char *path);

/* Adds a node that no other step can name. */
struct node *graph_add_node(struct graph *graph, const char *name, struct file *file);

/* Sets each node's `file` and each file's `producer`. May be called again after additions. */
void graph_resolve(struct graph *graph);

/* Stats `file` on the first call, and returns it. */
struct file *graph_stat_file(struct graph *graph, struct file *file);

/* An mtime as the build tool compares it: ninja before 1.9 drops the fraction of a second. */
static inline int64_t graph_round_mtime(const struct graph *graph, int64_t mtime_ns)
{
	return !graph->is_make && graph->tool_version && graph->tool_version < 109
	               ? mtime_ns - mtime_ns % 1000000000
	               : mtime_ns;
}

/* A step is identified by its first output. */
static inline struct node *step_get_output(const struct step *step)
{
	return step->outputs.items[0];
}

static inline const char *step_get_name(const struct step *step)
{
	return step_get_output(step)->name;
}

static inline struct file *step_get_file(const struct step *step)
{
	return step_get_output(step)->file;
}

/* Whether a step only gives a name to its inputs. */
static inline bool step_is_alias(const struct step *step)
{
	return !step->lines.count && !step->unevaluated;
}

/* Returns the alias step that `node` names, or NULL if it is a source or an output file. */
static inline struct step *node_get_alias(const struct node *node)
{
	struct step *producer = node->producer;

	return producer && (producer->is_phony || step_is_alias(producer)) && !node->file->producer
	               ? producer
	               : NULL;
}

static inline bool files_contain(const files *list, const struct file *file)
{
	vector_each (item, list)
		if (*item == file)
			return true;
	return false;
}

/* Loops with `node` pointing at each declared and each discovered input. */
#define step_each_trigger(node, step) \
	for (const nodes *list_ = &(step)->inputs; list_; \
	     list_ = list_ == &(step)->inputs ? &(step)->discovered : NULL) \
		vector_each (node, list_)
