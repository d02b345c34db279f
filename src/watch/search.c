#include "watch/search.h"

#include "base/file.h"
#include "base/filesystem_time.h"
#include "base/path.h"
#include "base/text.h"
#include "graph/shell.h"

#include <fnmatch.h>

/* Alternatives are separated by a slash, which no name contains. */
#define HEADERS "*.h/*.hh/*.hpp/*.hxx/*.H/*.inc/*.inl/*.ipp/*.tcc/*.def"
#define BUILD_FILES "CMakeLists.txt/*.cmake/meson.build/GNUmakefile/[Mm]akefile/*.mk/*.ninja"
#define EDITOR_FILES ".*.sw?/.sw?/*~/.#*/#*#/4913/*___jb_*"

enum recursion {
	NO_SUBDIRECTORIES,
	CHANGED_SUBDIRECTORIES
};

struct query {
	const char *glob; /* for a name */
	unsigned roles;   /* for a match; if 0, a match only sets `has_new_files` */
	enum recursion recursion;
};

static bool matches_any(const char *globs, const char *name)
{
	SCOPED_ARENA(scratch);
	char *rest = arena_strdup(&scratch, globs);

	for (const char *glob; (glob = strsep(&rest, "/"));)
		if (!fnmatch(glob, name, 0))
			return true;
	return false;
}

static bool matches_glob(const char *glob, const char *name)
{
	return matches_any(glob, name) && !matches_any(EDITOR_FILES, name);
}

bool search_may_match_entry(const struct directory_watch *directory_watch, const char *name,
                            bool is_directory)
{
	vector_each (glob, &directory_watch->globs)
		if ((is_directory && *name != '.') || matches_glob(*glob, name))
			return true;
	return false;
}

static bool scan_directory(struct search *search, const char *directory, const struct query *query);

static void check_entry(struct search *search, const char *path, const struct query *query)
{
	const struct plan *plan = search->plan;
	const struct file *file = map_get(&plan->graph->file_paths, path);
	const char *name = path_get_name(path);

	if ((file && (file->producer || !query->roles)) ||
	    map_get(&search->states->by_output, path) ||
	    path_filter_excludes(&(struct path_filter){0}, path))
		return;

	struct file_stat status = file_stat_get(path);
	bool is_directory = S_ISDIR(status.mode), is_match = matches_glob(query->glob, name);

	if (query->roles && is_match)
		inputs_add(search->inputs, path, query->roles);
	/* A directory that was moved here has a new ctime, but its entries do not. */
	if (!query->roles && (is_directory ? status.mtime_ns < status.ctime_ns : is_match))
		search->has_new_files |=
			filesystem_time_may_follow(status.ctime_ns, plan->read_time_ns);
	if (!is_directory || *name == '.' || !strcmp(name, "CMakeFiles") ||
	    (plan->build.is_dedicated && !strcmp(path, plan->directory)))
		return;
	if (query->recursion && filesystem_time_may_follow(status.ctime_ns, search->first_start_ns))
		scan_directory(search, path, query);
}

/* Returns false if `directory` was already scanned for `query`. */
static bool scan_directory(struct search *search, const char *directory, const struct query *query)
{
	struct arena *arena = &search->inputs->arena;

	if (!map_add(arena, &search->scanned,
	             arena_printf(arena, "%s/%s/%d", directory, query->glob, query->recursion)))
		return false;

	SCOPED_ARENA(scratch);
	struct directory_watch *directory_watch = inputs_watch_names(search->inputs, directory);
	strings names = file_list_directory(&scratch, directory);

	vector_push(arena, &directory_watch->globs, query->glob);
	vector_each (name, &names)
		check_entry(search, path_join(&scratch, directory, *name), query);
	return true;
}

/* Scans `directory` and its ancestors, while they are inside the project. */
static void scan_with_ancestors(struct search *search, const char *directory,
                                const struct query *query)
{
	const struct plan *plan = search->plan;

	if (path_is_system(directory) ||
	    (plan->build.is_dedicated && path_below(directory, plan->directory)))
		return;
	while (scan_directory(search, directory, query) &&
	       !path_below(plan->directory, directory)) {
		directory = path_get_directory(&search->inputs->arena, directory);

		const char *rest = path_below(plan->directory, directory);

		if (rest && *rest)
			return;
	}
}

void search_entries(struct search *search, const char *directory)
{
	scan_directory(search, directory, &(struct query){"*", ROLE_PRESENCE, NO_SUBDIRECTORIES});
}

void search_make_candidates(struct search *search)
{
	struct arena *arena = &search->inputs->arena;

	vector_each (step, &search->plan->needed) {
		vector_each (node, &(*step)->inputs) {
			const char *path = (*node)->file->path,
				   *suffix = strrchr(path_get_name(path), '.');

			if ((*node)->producer || *path != '/')
				continue;

			struct query query = {arena_printf(arena, "*%s", suffix ?: ""), 0,
			                      CHANGED_SUBDIRECTORIES};

			scan_with_ancestors(search, path_get_directory(arena, path), &query);
		}
	}
}

static void scan_include_path(struct search *search, const struct step *step, const char *line,
                              struct map *seen)
{
	static const struct query headers = {HEADERS, ROLE_CONTENTS | ROLE_GUESSED,
	                                     CHANGED_SUBDIRECTORIES};
	struct arena *arena = &search->inputs->arena;
	SCOPED_ARENA(scratch);
	shell_commands commands = {0};

	shell_split(&scratch, line, &commands);
	vector_each (command, &commands) {
		for (size_t i = 1; i < command->words.count; i++) {
			const char *word = command->words.items[i];

			if (text_starts_with(word, "-I") && word[2])
				word += 2;
			else if (!text_is_one_of(command->words.items[i - 1],
			                         "-I -iquote -isystem"))
				continue;

			const char *path = path_join(&scratch, step->directory, word);

			if (!map_get(seen, path) && map_add(arena, seen, arena_strdup(arena, path)))
				scan_with_ancestors(search, path_resolve(arena, path), &headers);
		}
	}
	vector_each (node, &step->inputs)
		if (!(*node)->producer)
			scan_with_ancestors(search, path_get_directory(arena, (*node)->file->path),
			                    &headers);
}

void search_after_failure(struct search *search)
{
	static const struct query build_files = {BUILD_FILES,
	                                         ROLE_CONTENTS | ROLE_GUESSED | ROLE_BUILD_FILE,
	                                         CHANGED_SUBDIRECTORIES};
	struct map seen = {0};

	vector_each (file, &search->plan->build_files)
		scan_with_ancestors(search,
		                    path_get_directory(&search->inputs->arena, (*file)->path),
		                    &build_files);
	vector_each (step, &search->plan->needed)
		vector_each (line, &(*step)->lines)
			if (((*step)->depfile || strstr(*line, " -M")) &&
			    !step_states_cover(search->states, *step))
				scan_include_path(search, *step, *line, &seen);
}
