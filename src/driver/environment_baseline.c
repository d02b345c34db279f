/* The file has the salt in hexadecimal, then "HASH NAME" for each variable. Each ends with a NUL.
 */
#include "driver/environment_baseline.h"

#include "base/atomic_file.h"
#include "base/file.h"
#include "step/check.h"

#include <inttypes.h>

static variables parse_variables(struct arena *arena, const char *text, size_t size)
{
	variables result = {0};

	for (const char *line = strchr(text, '\0') + 1; line < text + size;
	     line += strlen(line) + 1) {
		char *name;
		const uint64_t hash = strtoull(line, &name, 16);

		if (*name && name[1])
			vector_push(arena, &result, (struct variable){hash, .name = name + 1});
	}
	return result;
}

struct environment_baseline environment_baseline_compare(struct arena *arena,
                                                         const char *state_directory,
                                                         const char *group_name,
                                                         char *const *environment)
{
	const struct environment_policy everything = {.tracked = {(const char *[]){"*"}, 1}};
	struct environment_baseline baseline = {
		.path = arena_printf(arena, "%s/" CHECK_BASELINE_NAME "%s", state_directory,
	                             group_name ?: ""),
		.text.arena = arena};

	size_t size;

	if (!file_is_own(state_directory))
		return baseline;

	const char *text = file_read(arena, baseline.path, INT32_MAX, &size);
	const uint64_t salt = text ? strtoull(text, NULL, 16) : environment_create_salt();
	const variables last = text ? parse_variables(arena, text, size) : (variables){0};
	const variables current = environment_hash(arena, environment, &everything, salt);

	baseline.changed_names = environment_find_differences(arena, &last, &current);
	buffer_printf(&baseline.text, "%" PRIx64 "%c", salt, '\0');
	vector_each (variable, &current)
		buffer_printf(&baseline.text, "%" PRIx64 " %s%c", variable->hash, variable->name,
		              '\0');
	return baseline;
}

bool environment_baseline_save(const struct environment_baseline *baseline, struct error *error)
{
	struct atomic_file file;

	return !baseline->changed_names.count ||
	       (atomic_file_open_private(baseline->text.arena, &file, baseline->path, error) &&
	        atomic_file_finish(
			&file, file_write_all(file.fd, baseline->text.data, baseline->text.length),
			error));
}
