#include "base/filesystem_time.h"

#include "base/file.h"

#include <fcntl.h>

static const int64_t SECOND_NS = 1000000000, MAX_TICK_NS = 10000000;

static int64_t touch_and_get_ctime(const char *path)
{
	struct stat status;

	if (utimensat(AT_FDCWD, path, NULL, 0) || stat(path, &status))
		return clock_get_ns(CLOCK_REALTIME_COARSE);
	return timespec_to_ns(status.st_ctim);
}

struct filesystem_time filesystem_time_get(const char *path)
{
	/* After a stat(), the next timestamp is fine-grained and bounds all later ones. */
	int64_t first = touch_and_get_ctime(path), second = touch_and_get_ctime(path),
		clock = clock_get_ns(CLOCK_REALTIME);

	/* A file server's clock may be ahead of the one that timestamps the sources. */
	if (second > clock)
		return (struct filesystem_time){clock_get_ns(CLOCK_REALTIME_COARSE), false};
	return (struct filesystem_time){second, second > first};
}

void filesystem_time_wait_past(int64_t time)
{
	for (int64_t now;
	     (now = clock_get_ns(CLOCK_REALTIME_COARSE)) <= time && time - now < MAX_TICK_NS;)
		usleep(200);
}

struct filesystem_time filesystem_time_get_after(const char *path, struct filesystem_time earlier)
{
	if (earlier.exact)
		return filesystem_time_get(path);
	filesystem_time_wait_past(earlier.time);

	struct filesystem_time later = filesystem_time_get(path);

	later.exact = later.time > earlier.time;
	return later;
}

bool filesystem_time_may_follow(int64_t timestamp, int64_t time)
{
	/* Some file systems round down to one or two whole seconds. */
	return (timestamp % SECOND_NS ? timestamp : timestamp + 2 * SECOND_NS) >= time;
}
