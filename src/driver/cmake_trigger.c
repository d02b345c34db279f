#include "driver/cmake_trigger.h"

#include "base/atomic_file.h"
#include "base/file.h"

enum {
	COARSEST_TICK_NS = 2000000000
};

bool cmake_trigger_set_mtime(const char *trigger, int64_t mtime_ns, struct error *error)
{
	if (!cmake_get_mtime_ns(trigger) && !atomic_file_write(trigger, "", 0, error))
		return false;
	/* Only the owner may set an mtime, and root may have created the file. */
	return file_set_mtime_ns(trigger, mtime_ns) ||
	       (errno == EPERM && atomic_file_write(trigger, "", 0, error) &&
	        file_set_mtime_ns(trigger, mtime_ns)) ||
	       error_system(error, "cannot set the timestamp of %s", trigger);
}

bool cmake_trigger_set(const struct cmake_rule *rule, struct error *error)
{
	const int64_t output_ns = cmake_get_mtime_ns(rule->outputs.items[0]);
	const int64_t now_ns = clock_get_ns(CLOCK_REALTIME_COARSE);

	return cmake_trigger_set_mtime(rule->trigger, now_ns > output_ns ? now_ns : output_ns + 1,
	                               error) &&
	       (cmake_get_mtime_ns(rule->trigger) > output_ns ||
	        cmake_trigger_set_mtime(rule->trigger, output_ns + COARSEST_TICK_NS, error));
}

bool cmake_trigger_reset(const struct cmake_rule *rule, struct error *error)
{
	const char *path = rule->trigger ?: rule->target_alias;
	const int64_t output_ns = path ? cmake_get_mtime_ns(rule->outputs.items[0]) : 0;

	return !output_ns || cmake_trigger_set_mtime(path, output_ns, error);
}
