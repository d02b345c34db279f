#include "watch/inputs.h"

#include "base/path.h"
#include "watch/notify.h"

enum {
	SELF_EVENTS = IN_MOVE_SELF | IN_DELETE_SELF,
	NAME_EVENTS = SELF_EVENTS | IN_CREATE | IN_DELETE | IN_MOVE,
	ALL_EVENTS = NAME_EVENTS | IN_MODIFY | IN_CLOSE_WRITE | IN_ATTRIB,
	MAX_SYMLINK_DEPTH = 40,
};

struct inputs *inputs_new(const char *build_directory)
{
	struct arena arena = {0};
	struct inputs *inputs = arena_new(&arena, struct inputs);

	*inputs = (struct inputs){arena, build_directory};
	return inputs;
}

void inputs_free(struct inputs *inputs)
{
	struct arena arena = inputs ? inputs->arena : (struct arena){0};

	arena_free(&arena);
}

static struct directory_watch *watch_parent(struct inputs *inputs, const char *path,
                                            uint32_t events);

/*
 * Watches are on directories, since a save by rename ends a file's watch. They go up to the root,
 * since a directory gets no event when one above it is renamed.
 */
static struct directory_watch *add_watch(struct inputs *inputs, const char *path, size_t length,
                                         uint32_t events)
{
	struct directory_watch *directory_watch =
		map_get_bytes(&inputs->directory_watches, path, length);
	struct error error;

	if (directory_watch && !(events & ~directory_watch->events))
		return directory_watch;

	const char *directory = arena_copy(&inputs->arena, path, length);
	bool contains_build = path_below(inputs->build_directory, directory);

	if (!directory_watch) {
		directory_watch = arena_new(&inputs->arena, struct directory_watch);
		map_put(&inputs->arena, &inputs->directory_watches, directory, directory_watch);
		if (length > 1)
			watch_parent(inputs, directory, contains_build ? SELF_EVENTS : NAME_EVENTS);
	}
	/* Those above the build, such as /tmp, have many events, so request few.
	 */
	directory_watch->events |= contains_build ? events : ALL_EVENTS;
	if (notify_add(directory, directory_watch->events, &error) || errno == ENOENT ||
	    errno == ENOTDIR)
		return directory_watch;
	if (errno == ENOSPC || errno == ENOMEM)
		inputs->fatal_error = error;
	else if (events == ALL_EVENTS)
		inputs->watch_warning = error;
	return directory_watch;
}

static struct directory_watch *watch_parent(struct inputs *inputs, const char *path,
                                            uint32_t events)
{
	size_t length = (size_t)(path_get_name(path) - path) - 1;

	return add_watch(inputs, path, length ? length : 1, events);
}

struct directory_watch *inputs_watch_names(struct inputs *inputs, const char *directory)
{
	return add_watch(inputs, directory, strlen(directory), NAME_EVENTS);
}

static struct input *find_or_add(struct inputs *inputs, const char *path, uint32_t events)
{
	struct input *input = map_get(&inputs->paths, path);

	watch_parent(inputs, path, events);
	if (input)
		return input;
	input = arena_new(&inputs->arena, struct input);
	input->path = arena_strdup(&inputs->arena, path);
	input->stat = file_stat_get(path);
	map_put(&inputs->arena, &inputs->paths, input->path, input);
	vector_push(&inputs->arena, &inputs->list, input);
	return input;
}

static struct input *follow_symlink(struct inputs *inputs, struct input *link)
{
	struct arena *arena = &inputs->arena;

	if (link->target || !S_ISLNK(link->stat.mode))
		return link->target;

	const char *text = path_read_link(arena, link->path);

	if (text) {
		const char *path = path_join(arena, path_get_directory(arena, link->path), text);

		link->target = find_or_add(inputs, path_resolve_parent(arena, path), ALL_EVENTS);
	}
	return link->target;
}

struct input *inputs_add(struct inputs *inputs, const char *path, unsigned roles)
{
	struct input *first = find_or_add(inputs, path, ALL_EVENTS), *input = first;

	for (int depth = 0; input && depth < MAX_SYMLINK_DEPTH; depth++) {
		input->roles |= roles;
		input = roles & ROLE_CONTENTS ? follow_symlink(inputs, input) : NULL;
	}
	return first;
}

void inputs_add_dependency(struct inputs *inputs, struct step_state *state,
                           struct dependency *dependency)
{
	const bool is_name_only = dependency->kind >= DEPENDENCY_ABSENT;
	struct reference *reference = arena_new(&inputs->arena, struct reference);

	if (dependency->kind == DEPENDENCY_LISTING)
		inputs_watch_names(inputs, dependency->path);

	struct input *input =
		find_or_add(inputs, dependency->path, is_name_only ? NAME_EVENTS : ALL_EVENTS);

	*reference = (struct reference){state, dependency, input->references};
	input->references = reference;
	/* The trace has resolved all other symlinks. */
	if (dependency->kind == DEPENDENCY_DECLARED)
		inputs_add(inputs, dependency->path, ROLE_CONTENTS);
}

bool reference_is_stale(const struct reference *reference, const struct input *input)
{
	struct dependency copy = *reference->dependency;

	/* Most are unchanged, and a second stat() would double the start-up time. */
	return (copy.changed_during_run || !file_stat_equal(&copy.stat, &input->stat)) &&
	       manifest_check_dependency(&reference->state->manifest, &copy,
	                                 dependency_get_stat(&copy));
}

bool input_has_stale_reference(const struct input *input)
{
	for (const struct reference *reference = input->references; reference;
	     reference = reference->next)
		if (reference_is_stale(reference, input))
			return true;
	return false;
}

bool input_differs(const struct input *input, const struct file_stat *before)
{
	const struct file_stat *now = &input->stat;

	if (file_stat_equal(now, before))
		return false;
	/* Where a directory's entries matter, they are inputs themselves. */
	if (input->roles & ROLE_CONTENTS && !(S_ISDIR(now->mode) && S_ISDIR(before->mode)))
		return true;
	if (input->roles & ROLE_PRESENCE && !now->mode != !before->mode)
		return true;
	return input_has_stale_reference(input);
}
