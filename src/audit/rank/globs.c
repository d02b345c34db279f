/* Recognizes a glob behind a step's inputs: it declares every file of one kind in a directory. */
#include "audit/rank/rank.h"

#include "base/path.h"
#include "base/text.h"

#include <dirent.h>

enum {
	MIN_MATCHES = 3,
	MAX_DIRECTORIES = 4096, /* that one count may visit */
};

/* A directory's subdirectories, and its number of files with one suffix. */
struct listing {
	size_t matches;
	strings directories;
};

struct count {
	size_t here, below; /* `below` includes `here` */
};

static const struct listing *list_directory(struct audit *audit, const char *directory,
                                            const char *suffix)
{
	struct arena *arena = audit->arena;
	struct map *cache = map_get(&audit->listings, suffix);

	if (!cache)
		map_put(arena, &audit->listings, suffix, cache = arena_new(arena, struct map));

	struct listing *listing = map_get(cache, directory);

	if (listing)
		return listing;
	listing = arena_new(arena, struct listing);
	map_put(arena, cache, directory, listing);

	DIR *stream = opendir(directory);

	for (const struct dirent *item; stream && (item = readdir(stream));) {
		if (*item->d_name == '.')
			continue;
		if (item->d_type == DT_DIR)
			vector_push(arena, &listing->directories,
			            path_join(arena, directory, item->d_name));
		else
			listing->matches += text_ends_with(item->d_name, suffix);
	}
	if (stream)
		closedir(stream);
	return listing;
}

/* Subtracts the matches below `directory` from `remaining`; false if it or `visits` runs out. */
static bool is_within_limit(struct audit *audit, const char *directory, const char *suffix,
                            size_t *remaining, size_t *visits)
{
	const struct listing *listing = list_directory(audit, directory, suffix);

	if (listing->matches > *remaining || !--*visits)
		return false;
	*remaining -= listing->matches;
	vector_each (inner, &listing->directories)
		if (!is_within_limit(audit, *inner, suffix, remaining, visits))
			return false;
	return true;
}

static void count_file(struct audit *audit, struct file *file, const struct glob *glob,
                       uint32_t counted, struct count *count)
{
	const char *inside = path_below(file->path, glob->directory);

	if (!inside || !text_ends_with(inside, glob->suffix) ||
	    !audit_mark_file(audit, file, counted))
		return;
	count->below++;
	count->here += !strchr(inside, '/');
}

static struct count count_declared(struct audit *audit, const struct step *step,
                                   const struct glob *glob)
{
	uint32_t counted = audit_new_mark(audit);
	struct count count = {0};

	vector_each (input, &step->inputs)
		count_file(audit, (*input)->file, glob, counted, &count);
	vector_each (file, &audit_get_step(audit, step)->unused_inputs)
		count_file(audit, *file, glob, counted, &count);
	return count;
}

void globs_find(struct audit *audit, const struct step *step, const struct file *file,
                struct glob *glob)
{
	const char *suffix = strrchr(path_get_name(file->path), '.');
	const char *inside = glob->directory ? path_below(file->path, glob->directory) : NULL;

	if (suffix && inside && !strcmp(suffix, glob->suffix) &&
	    (glob->recursive || !strchr(inside, '/')))
		return;
	*glob = (struct glob){0};
	if (!suffix || file->producer)
		return;

	struct glob wider = {path_get_directory(audit->arena, file->path), suffix};
	size_t previous = count_declared(audit, step, &wider).here;

	if (previous < list_directory(audit, wider.directory, suffix)->matches)
		return;
	if (previous >= MIN_MATCHES)
		*glob = wider;
	for (wider.recursive = true; path_below(wider.directory, audit->source_root);
	     wider.directory = path_get_directory(audit->arena, wider.directory)) {
		size_t declared = count_declared(audit, step, &wider).below;
		size_t remaining = declared, visits = MAX_DIRECTORIES;

		if (declared > previous &&
		    !is_within_limit(audit, wider.directory, suffix, &remaining, &visits))
			return;
		if (declared > previous && declared >= MIN_MATCHES)
			*glob = wider;
		previous = declared;
		if (!strcmp(wider.directory, audit->source_root))
			return;
	}
}
