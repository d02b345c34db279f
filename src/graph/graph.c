#include "graph/graph.h"

#include "base/file_stat.h"
#include "base/path.h"

struct graph *graph_create(struct arena *arena, const char *directory)
{
	struct graph *graph = arena_new(arena, struct graph);

	graph->arena = arena;
	graph->directory = graph->log_directory = directory;
	return graph;
}

struct step *graph_add_step(struct graph *graph)
{
	struct step *step = arena_new(graph->arena, struct step);

	step->id = (uint32_t)graph->steps.count;
	step->directory = graph->directory;
	step->rule = "";
	step->logged_seconds = -1;
	vector_push(graph->arena, &graph->steps, step);
	return step;
}

struct group *graph_add_group(struct graph *graph, const char *name, size_t length)
{
	struct group *group = arena_new(graph->arena, struct group);

	group->name = arena_copy(graph->arena, name, length);
	return group;
}

void graph_add_to_group(struct graph *graph, struct group *group, struct step *step)
{
	if (!group || !step || step->group)
		return;
	step->group = group;
	vector_push(graph->arena, &group->members, step);
}

struct node *graph_add_node(struct graph *graph, const char *name, struct file *file)
{
	struct node *node = arena_new(graph->arena, struct node);

	*node = (struct node){.name = name, .file = file};
	vector_push(graph->arena, &graph->nodes, node);
	return node;
}

struct node *graph_get_node(struct graph *graph, const char *name, size_t length)
{
	struct node *node = map_get_bytes(&graph->node_names, name, length);

	if (node)
		return node;

	/* The original name is stored too, so that it is normalized only once. */
	const char *key = arena_copy(graph->arena, name, length), *normalized = key;

	if (strstr(key, "./") || strstr(key, "//") || strstr(key, "/.") ||
	    (length && name[length - 1] == '/')) {
		normalized = path_normalize(graph->arena, key);
		node = map_get(&graph->node_names, normalized);
	}
	if (!node) {
		node = graph_add_node(graph, normalized, NULL);
		if (normalized != key)
			map_put(graph->arena, &graph->node_names, normalized, node);
	}
	map_put(graph->arena, &graph->node_names, key, node);
	return node;
}

struct file *graph_get_resolved_file(struct graph *graph, const char *path)
{
	struct file *file = map_get(&graph->file_paths, path);

	if (!file) {
		file = arena_new(graph->arena, struct file);
		file->path = arena_strdup(graph->arena, path);
		file->id = (uint32_t)graph->files.count;
		vector_push(graph->arena, &graph->files, file);
		map_put(graph->arena, &graph->file_paths, file->path, file);
	}
	return file;
}

/* Resolves the first `length` bytes of the absolute `path`, with a cache of directories. */
static const char *resolve_directory(struct graph *graph, const char *path, size_t length)
{
	struct arena *arena = graph->arena;
	const char *resolved = length ? map_get_bytes(&graph->directories, path, length) : "/";

	if (resolved)
		return resolved;

	const char *key = arena_copy(arena, path, length), *name = path_get_name(key);

	resolved = resolve_directory(graph, key, (size_t)(name - key) - 1);
	resolved = path_normalize(arena, path_join(arena, resolved, name));
	if (path_read_link(arena, resolved))
		resolved = path_resolve(arena, resolved);
	map_put(arena, &graph->directories, key, (void *)resolved);
	return resolved;
}

struct file *graph_get_file(struct graph *graph, const char *directory, const char *name)
{
	enum {
		MAX_PATH_LENGTH = 4096
	};
	const char *path = *name == '/' ? name : path_join(graph->arena, directory, name);
	struct file *file = map_get(&graph->file_paths, path);

	if (file || strlen(path) >= MAX_PATH_LENGTH)
		return file ? file : graph_get_resolved_file(graph, path);

	const char *last = path_get_name(path);
	const char *parent = resolve_directory(graph, path, (size_t)(last - path) - 1);

	path = path_join(graph->arena, parent, last);
	if (!*last || *last == '.')
		path = path_normalize(graph->arena, path);
	return graph_get_resolved_file(graph, path);
}

void graph_resolve(struct graph *graph)
{
	vector_each (node, &graph->nodes)
		if (!(*node)->file)
			(*node)->file = graph_get_file(graph, graph->directory, (*node)->name);
	vector_each (step, &graph->steps) {
		if ((*step)->is_phony || step_is_alias(*step))
			continue;
		vector_each (output, &(*step)->outputs)
			if (!(*output)->file->producer)
				(*output)->file->producer = *step;
	}
}

struct file *graph_stat_file(struct graph *graph, struct file *file)
{
	if (file->has_stat)
		return file;

	struct file_stat status = file_stat_get(file->path);

	if (S_ISLNK(status.mode) && (status = file_stat_get_target(file->path)).mode)
		file->target =
			graph_get_resolved_file(graph, path_resolve(graph->arena, file->path));
	file->has_stat = true;
	file->mtime = status.mtime_ns;
	file->size = status.size;
	file->mode = (mode_t)status.mode;
	return file;
}
