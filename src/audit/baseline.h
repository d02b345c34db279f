/* An earlier JSON report, and what has changed since. */
#pragma once

#include "audit/model.h"

enum {
	REPORT_VERSION = 1
};

struct baseline_finding {
	const char *kind, *output, *path;
	bool is_matched;
};

struct baseline_step {
	const char *output;
	double seconds, peak_kib, output_bytes; /* 0 if unknown */
};

struct roots {
	const char *build, *source;
};

struct baseline {
	struct roots roots; /* of the earlier audit; each is NULL if not given */
	VECTOR(struct baseline_finding) findings;
	VECTOR(struct baseline_step) steps;
};

struct regression {
	const struct step *step;
	enum {
		SLOWER,
		MORE_MEMORY,
		LARGER_OUTPUT,
	} measure;
	double before, after; /* in seconds, KiB or bytes */
};

struct comparison {
	VECTOR(struct baseline_finding) fixed; /* with display paths */
	VECTOR(struct regression) regressions;
};

bool baseline_read(struct arena *arena, const char *path, struct baseline *baseline,
                   struct error *error);

/* As baseline_read(), on bytes in memory. `name` is for errors. */
bool baseline_parse(struct arena *arena, const char *name, const char *text, size_t size,
                    struct baseline *baseline, struct error *error);

/* Marks the findings that the baseline has as known, and fills the audit's `comparison`. */
void baseline_compare(struct audit *audit, struct baseline *baseline);
