/* Inputs that no graph or state names, found by globbing. */
#pragma once

#include "watch/inputs.h"
#include "watch/plan.h"
#include "watch/step_states.h"

/* Set all but the last two fields. */
struct search {
	struct inputs *inputs;
	const struct plan *plan;
	const struct step_states *states;
	int64_t first_start_ns; /* directories that have changed since then are searched too */

	bool has_new_files; /* a file that make may use is newer than the graph */
	struct map scanned;
};

/* The entries of a directory that a step names as an input. */
void search_entries(struct search *search, const char *directory);

/* Files that a makefile's wildcards may match, by the suffixes and directories of its sources. */
void search_make_candidates(struct search *search);

/* A compiler or CMake that fails does not report the new file that it failed on. */
void search_after_failure(struct search *search);

/* Whether a new entry of a directory could be found by a search. */
bool search_may_match_entry(const struct directory_watch *directory_watch, const char *name,
                            bool is_directory);
