/* Reads the state of earlier ninja builds: the logs, depfiles and dyndep files. */
#include "base/file.h"
#include "base/path.h"
#include "base/subprocess.h"
#include "depfile/reader.h"
#include "graph/ninja/ninja.h"

#include <fcntl.h>

#define MAX_LOG_SIZE ((size_t)4 << 30)

static uint32_t read_u32(const char *bytes)
{
	uint32_t word;

	memcpy(&word, bytes, sizeof word);
	return word;
}

/*
 * .ninja_deps is a signature, a version and records. Each record starts with a 32-bit size, whose
 * top bit is its type:
 *
 *   0: a path, NUL-padded to 4 bytes, and the complement of its id
 *   1: an output's id, its mtime, and its inputs' ids
 *
 * The last record for an output wins.
 */
void ninja_parse_deps_log(struct graph *graph, const char *bytes, size_t size)
{
	static const char signature[] = "# ninjadeps\n";

	size_t offset = strlen(signature) + 4;
	nodes nodes_by_id = {0};

	if (size < offset || memcmp(bytes, signature, offset - 4) != 0)
		return;

	/* Version 3, before ninja 1.9, has 32-bit timestamps. */
	uint32_t version = read_u32(bytes + offset - 4);
	const size_t inputs_offset = version == 3 ? 8 : 12;

	if (version != 3 && version != 4)
		return;
	for (size_t length; size - offset >= 4; offset += 4 + length) {
		const char *record = bytes + offset + 4;
		bool is_path = !(read_u32(bytes + offset) >> 31);

		length = read_u32(bytes + offset) & INT32_MAX;
		if (length > size - offset - 4 || length % 4 ||
		    length < (is_path ? 8 : inputs_offset))
			return;
		if (is_path) {
			if (~read_u32(record + length - 4) != nodes_by_id.count)
				return;
			vector_push(graph->arena, &nodes_by_id,
			            graph_get_node(graph, record, strnlen(record, length - 4)));
			continue;
		}
		if (read_u32(record) >= nodes_by_id.count)
			return;

		struct step *step = nodes_by_id.items[read_u32(record)]->producer;

		if (!step || !step->logs_deps)
			continue;

		nodes *inputs = &step->discovered;

		inputs->count = 0;
		vector_ensure_capacity(graph->arena, inputs, length / 4);
		for (size_t i = inputs_offset; i < length; i += 4) {
			if (read_u32(record + i) >= nodes_by_id.count)
				return;
			inputs->items[inputs->count++] = nodes_by_id.items[read_u32(record + i)];
		}
	}
}

/* A .ninja_log line is tab-separated: start ms, end ms, mtime, output, command hash. */
void ninja_parse_build_log(struct graph *graph, const char *text, size_t size)
{
	SCOPED_ARENA(scratch);
	char *rest = arena_copy(&scratch, text, size);

	for (char *line; (line = strsep(&rest, "\n"));) {
		const char *start = strsep(&line, "\t"), *end = strsep(&line, "\t");
		const char *mtime = strsep(&line, "\t"), *output = strsep(&line, "\t");
		const struct node *node = line ? map_get(&graph->node_names, output) : NULL;
		struct step *step = node ? node->producer : NULL;

		if (!step)
			continue;
		step->logged_seconds =
			((double)strtoll(end, NULL, 10) - (double)strtoll(start, NULL, 10)) / 1000;
		step->logged_mtime = strtoll(mtime, NULL, 10);
		/* Before ninja 1.9, the mtime is in seconds. */
		if (graph->tool_version && graph->tool_version < 109)
			step->logged_mtime = (int64_t)((uint64_t)step->logged_mtime * 1000000000);
	}
}

static void read_log(struct graph *graph, const char *name,
                     void (*parse)(struct graph *, const char *, size_t))
{
	SCOPED_ARENA(scratch);
	size_t size;
	const char *path = path_join(&scratch, graph->log_directory, name);
	const char *bytes = file_read(&scratch, path, MAX_LOG_SIZE, &size);

	if (bytes)
		parse(graph, bytes, size);
}

static void read_depfile(struct graph *graph, struct step *step)
{
	SCOPED_ARENA(scratch);
	depfile_rules rules = {0};

	if (!depfile_read(&scratch, step->depfile, &rules) || !rules.count) {
		step->depfile_error =
			access(step->depfile, F_OK) ? "is never written" : "has no rule";
		return;
	}

	const char *target = rules.items[0].targets.items[0];

	if (graph_get_node(graph, target, strlen(target)) != step_get_output(step))
		step->depfile_error = arena_printf(graph->arena, "names %s as its target", target);
	vector_each (rule, &rules)
		vector_each (input, &rule->inputs)
			vector_push(graph->arena, &step->discovered,
			            graph_get_node(graph, *input, strlen(*input)));
}

bool ninja_read_state(struct graph *graph, struct error *error)
{
	strings dyndeps = {0};

	if (!ninja_evaluate(graph, &dyndeps, error))
		return false;
	vector_each (name, &dyndeps) {
		SCOPED_ARENA(scratch);
		size_t size;
		const char *path = path_join(&scratch, graph->directory, *name);
		const char *text = file_read(&scratch, path, MAX_LOG_SIZE, &size);

		if (text && !ninja_parse(graph, *name, text, size, NINJA_DYNDEP, error))
			return false;
	}
	read_log(graph, ".ninja_deps", ninja_parse_deps_log);
	read_log(graph, ".ninja_log", ninja_parse_build_log);
	vector_each (step, &graph->steps)
		if ((*step)->depfile && !(*step)->logs_deps)
			read_depfile(graph, *step);

	graph_resolve(graph);
	return true;
}

void ninja_restat_outputs(const struct graph *graph, const char *tool, const strings *names)
{
	enum {
		MAX_ARGUMENTS = 500
	};
	SCOPED_DESCRIPTOR null_fd = open("/dev/null", O_WRONLY | O_CLOEXEC);

	/* `-t restat` uses the log in its working directory. */
	for (size_t next = 0; next < names->count;) {
		const char *argv[MAX_ARGUMENTS + 1] = {tool, "-t", "restat", "--"};

		for (size_t i = 4; i < MAX_ARGUMENTS && next < names->count; i++)
			argv[i] = names->items[next++];
		subprocess_run(&(struct subprocess){.argv = (char *const *)argv,
		                                    .directory = graph->log_directory,
		                                    .output = null_fd,
		                                    .errors = null_fd});
	}
}
