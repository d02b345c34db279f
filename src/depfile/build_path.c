#include "depfile/build_path.h"

#include "base/path.h"
#include "base/text.h"
#include "config/path_filter.h"

void build_path_detect_style(struct arena *arena, struct path_style *style, const char *target,
                             const char *target_path)
{
	const char *rest = path_below(target_path, style->build_tree);

	style->build_tree_name = style->build_tree;
	style->has_relative_outputs = *target != '/';
	if (*target == '/' && rest && text_ends_with(target, rest)) {
		const char *name = path_normalize(
			arena, arena_copy(arena, target, strlen(target) - strlen(rest)));

		if (strcmp(name, style->build_tree) != 0 &&
		    !strcmp(path_resolve(arena, name), style->build_tree))
			style->build_tree_name = name;
	}
}

const char *build_path_format(struct arena *arena, const struct path_style *style, const char *path,
                              bool prefers_relative)
{
	const char *rest = path_below(path, style->build_tree);

	if (prefers_relative && !style->requires_absolute)
		return path_relative(arena, path, style->working_directory);
	return rest && *rest ? path_join(arena, style->build_tree_name, rest) : path;
}

/* Returns the path by which the command reached `input` through a symlink in the build tree. */
static const char *find_alias_in_build_tree(struct arena *arena, const struct path_style *style,
                                            const struct access *input)
{
	const char *alias = input->alias ? path_normalize(arena, input->alias) : NULL;

	/* Readers collapse `link/..` as text, which may lead elsewhere. */
	if (!alias || !path_below(alias, style->build_tree) ||
	    strcmp(path_resolve(arena, alias), input->path) != 0)
		return NULL;
	return alias;
}

struct input_names build_path_get_input_names(struct arena *arena, const struct path_style *style,
                                              const struct access *input)
{
	const char *alias = find_alias_in_build_tree(arena, style, input);
	const char *names[] = {
		build_path_format(arena, style, input->path,
	                          input->has_relative_path && !path_is_system(input->path)),
		path_below(input->path, style->build_tree)
			? build_path_format(arena, style, input->path, style->has_relative_outputs)
			: NULL,
		alias ? build_path_format(arena, style, alias, style->has_relative_outputs) : NULL,
	};
	struct input_names distinct = {0};

	for (size_t i = 0; i < COUNT(names); i++)
		if (names[i] &&
		    !strings_contain(&(strings){distinct.items, distinct.count}, names[i]))
			distinct.items[distinct.count++] = names[i];
	return distinct;
}
