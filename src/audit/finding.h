/* The results of an audit, and their text. */
#pragma once

#include "graph/graph.h"

enum finding_kind {
	MISSING_INPUT,
	UNORDERED_INPUT,
	OUTPUT_CONFLICT,
	FAILED_STEP,
	NEVER_SETTLES,
	UNDECLARED_OUTPUT,
	UNUSED_INPUT,
	UNUSED_ORDERING,
};

enum {
	FINDING_KIND_COUNT = UNUSED_ORDERING + 1
};

struct finding_kind_info {
	const char *name;
	const char *level; /* "error" if a build can go wrong, and else "warning" */
	const char *meaning;
};

extern const struct finding_kind_info finding_kinds[FINDING_KIND_COUNT];

enum finding_state {
	FINDING_OPEN,     /* fails the audit */
	FINDING_KNOWN,    /* in the baseline */
	FINDING_ACCEPTED, /* in the settings */
	FINDING_NOTE,     /* too uncertain to fail the audit */
};

/* One step and one path. */
struct finding {
	enum finding_kind kind;
	enum finding_state state;
	struct step *step;
	struct file *file;
	const char *name;         /* of the awaited target, if that is not a file */
	const struct step *other; /* the other writer, the awaited step, or a parent rule */
	const char *detail;       /* completes the message */
	/* A failed step's output, or NULL. It may hold a secret, so it is only printed. */
	const char *private_output;
	const char *reason;  /* why it was accepted, or NULL */
	double seconds;      /* its share of the cost of one edit; an estimate */
	struct cause *cause; /* set by audit_rank_findings(), unless it is a note or accepted */
};

typedef VECTOR(struct finding *) findings;

/* Findings that one change would fix. */
struct cause {
	enum finding_kind kind;
	const char *subject; /* the display name of a file, a target or a glob */
	bool is_glob;
	const char *message, *consequence, *remedy;
	struct location location;
	findings findings;
	size_t open, step_count, file_count;
	double seconds; /* the most that one edit costs; an estimate */
	double score;   /* the seconds of all its files, weighted by how often they change */
	uint32_t rank;  /* index in `audit.causes` */
};

typedef VECTOR(struct cause *) causes;

struct audit;

/* One sentence, such as "out reads a.h but does not depend on it". */
const char *finding_describe(struct arena *arena, const struct audit *audit,
                             const struct finding *finding);

/* Returns the display name of the finding's file or target. */
const char *finding_get_subject(const struct audit *audit, const struct finding *finding);

/* Such as "40 ms", "3.2 s" or "12 min". */
const char *format_seconds(struct arena *arena, double seconds);

/* Such as "1 step" or "2 steps". */
const char *format_count(struct arena *arena, size_t count, const char *noun);
