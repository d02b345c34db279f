/* The data that the stages of an audit share. It depends on none of them. */
#pragma once

#include "audit/finding.h"
#include "config/settings.h"
#include "driver/build/tree.h"
#include "graph/build.h"
#include "graph/reachability.h"

extern const char *const role_names[];

/* The source of a step's list of reads. */
enum evidence {
	EVIDENCE_NONE,
	EVIDENCE_DEPFILE,
	EVIDENCE_TRACE,
};

/* Why the build tool would run a step although nothing was edited. */
struct dirty_reason {
	enum {
		UP_TO_DATE,
		LACKS_INPUT, /* so it cannot run at all */
		LACKS_OUTPUT,
		LACKS_DISCOVERED_INPUT,
		INVALID_DEPFILE,
		FUTURE_INPUT,
		NEWER_INPUT,
	} reason;
	struct file *file;
};

/* Lists hold only the project's files, except for `external_reads`. */
struct step_analysis {
	enum step_role role;
	enum evidence evidence;
	files read, probed; /* probed: only its metadata was used */
	files undeclared_outputs;
	files external_reads; /* data files outside the project that some step declares */
	files unused_inputs;
	steps consumers; /* its direct dependents */
	steps singleton; /* only this step, as the `targets` of a reachability query */
	const char *failure, *incomplete;
	const char *failure_output; /* see `private_output` in finding.h */
	struct dirty_reason dirty_reason;
	const struct node *forced_by; /* the input that is never up to date, or NULL */
	struct location location;     /* in the user's build files; cached by locate_step() */

	double seconds;
	long peak_kib;         /* 0 if unknown */
	double start;          /* in the model of a full build */
	uint32_t lane;         /* in the same model */
	uint32_t mark;         /* scratch, for comparing with audit_new_mark() */
	bool in_scope : 1;     /* the audited targets need it */
	bool always_runs : 1;  /* deliberately, or because a dependency does */
	bool is_stamp : 1;     /* it reads nothing, and only forwards a timestamp */
	bool is_estimated : 1; /* `seconds` was neither measured nor logged */
	bool is_critical : 1;  /* on the critical path as declared */
};

struct file_analysis {
	steps writers;             /* the steps that declare or write it */
	steps triggered;           /* the steps that it reruns directly, and its writers; lazy */
	size_t wasted_steps;       /* that one edit reruns unnecessarily */
	double wasted_seconds;     /* their total duration */
	uint32_t commit_count;     /* recent commits that touched it */
	uint32_t mark;             /* scratch, for comparing with audit_new_mark() */
	uint8_t owner;             /* cached by project.c */
	bool write_if_changed : 1; /* its producer does not rewrite identical contents */
};

/* Generators that read exactly the same files. */
struct reader_group {
	steps steps;
	size_t files;
	int64_t bytes;
	double seconds;
};

/* A large generated source, and the step that compiles it. */
struct huge_source {
	const struct file *file;
	const struct step *step;
};

struct critical_path {
	steps steps;
	double seconds;
};

/* A model of a full build of the audited targets, from the time of each step. */
struct timing {
	double work, makespan;
	uint32_t lanes;
	struct critical_path declared, needed;
	steps slowest; /* every step that does work, slowest first */
	VECTOR(struct reader_group *) reader_groups;
	VECTOR(struct huge_source) huge_sources;
};

struct audit_options {
	const char *directory;
	strings targets;
	bool all;        /* trace compile and link steps too */
	int jobs;        /* 0 for the number of processors */
	bool show_build; /* pass the build tool's output on to stderr */

	/* May be NULL. `seconds_left` is negative if unknown. */
	void (*show_progress)(size_t done, size_t total, double seconds_left);
};

struct audit {
	struct arena *arena;
	struct audit_options options;
	struct settings settings;
	struct build build;
	const char *directory;   /* equals `build.directory` */
	const char *source_root; /* absolute and resolved */
	strings toolchains;      /* prefixes of installed programs, outside the system's */
	const struct build_tree *learned_tree; /* set if the reruns are for `truedep build` */
	int jobs;
	strings locked_directories;
	VECTOR(int) lock_fds;

	struct graph *graph;
	struct step_analysis *steps; /* by the steps' ids */
	nodes goals;
	const char *build_failure; /* the tail of the build tool's output, if it failed */

	/* Ordering in a clean build, and with the edges that depfiles and timestamps add. */
	struct step_graph clean_order, full_order;
	struct step_graph rerun_graph; /* how reruns propagate */

	findings findings; /* including notes */
	causes causes;     /* of the open findings, costliest first */
	files costly;      /* the over-broad inputs, costliest first */
	bool has_history;  /* `commit_count` is known */
	struct timing timing;
	strings coverage_warnings;
	struct comparison *comparison; /* with a baseline, or NULL */
	double seconds_rerun;
	uint32_t last_mark;
	bool has_all_readers;           /* invalidate.c has filled `triggered` for every file */
	struct map locations, listings; /* caches of locate.c and globs.c */
	strings build_files;            /* cache of locate.c */
};

static inline struct step_analysis *audit_get_step(const struct audit *audit,
                                                   const struct step *step)
{
	return &audit->steps[step->id];
}

static inline enum step_role audit_get_role(const struct audit *audit, const struct step *step)
{
	return audit->steps[step->id].role;
}

static inline bool audit_is_traced(const struct audit *audit, const struct step *step)
{
	return audit->steps[step->id].evidence == EVIDENCE_TRACE;
}

struct file_analysis *audit_get_file(const struct audit *audit, struct file *file);

/* Returns a value that no `mark` has yet. */
static inline uint32_t audit_new_mark(struct audit *audit)
{
	return ++audit->last_mark;
}

/* Returns the step at `index` in topological order. */
static inline struct step *audit_get_sorted(const struct audit *audit, size_t index)
{
	return audit->graph->steps.items[audit->full_order.order[index]];
}

/* Whether `step` is in scope and is not an alias. */
static inline bool audit_includes(const struct audit *audit, const struct step *step)
{
	const struct step_analysis *info = audit_get_step(audit, step);

	return info->in_scope && info->role != ROLE_ALIAS;
}

/* Adds an open finding, and returns it. */
struct finding *audit_add_finding(struct audit *audit, enum finding_kind kind, struct step *step,
                                  struct file *file);

/* Returns `path` relative to the build directory or the source root, if it is in either. */
const char *audit_format_path(const struct audit *audit, const char *path);

/* Sets the `mark` of `file`. Returns false if `file` is NULL or already has `mark`. */
bool audit_mark_file(const struct audit *audit, struct file *file, uint32_t mark);
void audit_mark_files(const struct audit *audit, const files *list, uint32_t mark);

/* Appends to `triggered` of each file that has `mark` the steps that it reruns directly. */
void audit_find_triggered_steps(struct audit *audit, uint32_t mark);

/* Returns the nearest rule above `step`'s sub-make that runs only when out of date, or NULL. */
const struct step *audit_find_parent_rule(const struct audit *audit, const struct step *step);

/* Returns the total size of `step`'s output files, in bytes. */
int64_t step_get_output_size(const struct step *step);
