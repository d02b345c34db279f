/*
 * Saves a check from reading every state file. For each step that was up to date, the summary has
 * the status of its state file and of each file that it used. While none of those changes, the step
 * is still up to date.
 */
#pragma once

#include "step/stat_cache.h"

enum summary_result {
	SUMMARY_UNKNOWN,
	SUMMARY_UP_TO_DATE,
	SUMMARY_UP_TO_DATE_UNLESS_TRACKED, /* it tracks variables that are otherwise ignored */
	SUMMARY_NOT_CACHEABLE,             /* it was stale, so a new summary would not help */
};

struct summary_writer {
	struct arena *arena;
	VECTOR(uint32_t) words;
};

/* Returns a map from the path of a state file to its result. `cache` must be empty. */
struct map summary_load(struct arena *arena, const char *path, struct stat_cache *cache);

void summary_add_step(struct summary_writer *writer, enum summary_result result,
                      const struct cached_stat *state_file, const cached_stats *files);

/* A failure only costs time. */
void summary_save(const struct summary_writer *writer, const char *path,
                  const struct stat_cache *cache);
