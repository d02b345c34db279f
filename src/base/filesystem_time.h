/* The clock that file timestamps use, which can lag CLOCK_REALTIME. */
#pragma once

/* Every later change has a timestamp >= `time`, in nanoseconds. */
struct filesystem_time {
	int64_t time;
	/*
	 * Every earlier change has a timestamp < `time` (Linux 6.13 and later). Otherwise
	 * timestamps advance in ticks of up to 10 ms, and an equal one is ambiguous.
	 */
	bool exact;
};

/* Reads the current time by touching `path`. */
struct filesystem_time filesystem_time_get(const char *path);

/* Like filesystem_time_get(), but waits for the next tick unless `earlier` is exact. */
struct filesystem_time filesystem_time_get_after(const char *path, struct filesystem_time earlier);

/* Waits until new timestamps exceed `time`, if that takes at most one tick. */
void filesystem_time_wait_past(int64_t time);

/* Whether a change with `timestamp` may have occurred at or after `time`. */
bool filesystem_time_may_follow(int64_t timestamp, int64_t time);
