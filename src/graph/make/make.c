#include "graph/make/make.h"

#include "base/buffer.h"
#include "base/path.h"
#include "base/text.h"
#include "depfile/reader.h"
#include "graph/build.h"
#include "graph/make/probe.h"
#include "graph/shell.h"

#include <assert.h>

enum {
	MAX_RECURSION_DEPTH = 32
};

struct reader {
	struct graph *graph;
	struct make_probe probe;
	struct map end_nodes; /* by format_invocation_key() */
	bool recursive;
	int depth;
};

/* One make process. Its target names are local to it. */
struct invocation {
	struct reader *reader;
	struct graph *graph;
	struct arena scratch;
	struct make_database database;
	const char *directory;
	struct step *parent_rule;
	const char *shell_flags; /* from the makefiles, or NULL */
	bool is_serial;
	struct map rules; /* steps by format_rule_key() */
};

struct make_target {
	const struct make_entry *entry;
	struct node *node;
	bool visited;
	VECTOR(const struct make_command *) lines;
	strings discovered; /* from included depfiles */
	const char *depfile;
	bool depfile_has_rule;
};

static struct make_target *get_target(struct invocation *make, const char *name)
{
	struct make_entry *entry = make_database_intern(&make->scratch, &make->database, name);
	struct graph *graph = make->graph;

	if (entry->target)
		return entry->target;

	struct make_target *target = entry->target = arena_new(&make->scratch, struct make_target);
	struct file *file = graph_get_file(graph, make->directory, name);
	bool is_top_level = !strcmp(make->directory, graph->directory);

	name = is_top_level ? arena_strdup(graph->arena, name)
	                    : path_below(file->path, graph->directory);
	file->is_intermediate |= entry->is_intermediate;
	target->entry = entry;
	target->node = graph_add_node(graph, name ?: file->path, file);
	return target;
}

/* Returns a node ordered after `after`, which may be NULL, and `list` from index `start`. */
static struct node *add_barrier(struct graph *graph, struct node *after, const nodes *list,
                                size_t start)
{
	assert(start <= list->count);
	if (start == list->count)
		return after;

	struct step *step = graph_add_step(graph);
	struct node *node = graph_add_node(graph, "", graph_get_resolved_file(graph, ""));

	step->is_phony = true;
	step->after = after;
	node->producer = step;
	vector_push(graph->arena, &step->outputs, node);
	for (size_t i = start; i < list->count; i++)
		vector_push(graph->arena, &step->order_only_inputs, list->items[i]);
	return node;
}

static struct node *visit_target(struct invocation *make, const char *name, struct node *after);
static struct node *read_invocation(struct reader *reader, const struct make_command *command,
                                    struct step *parent_rule, struct node *after,
                                    struct error *error);

static void visit_targets(struct invocation *make, const strings *names, struct node *after,
                          nodes *list)
{
	struct graph *graph = make->graph;
	size_t start = 0;

	vector_each (name, names) {
		bool is_wait = !strcmp(*name, ".WAIT");

		if (is_wait || make->is_serial) {
			after = add_barrier(graph, after, list, start);
			start = list->count;
		}
		if (!is_wait) {
			struct node *node = visit_target(make, *name, after);

			vector_push(graph->arena, list, node);
		}
	}
}

/*
 * Splits `prerequisites` into declared and discovered inputs. The database lists a name once per
 * rule, so the occurrences from depfiles can be subtracted.
 */
static void partition_inputs(struct invocation *make, const struct make_target *target,
                             const nodes *prerequisites, struct step *step)
{
	struct arena *arena = make->graph->arena;
	const struct make_command *line = target->lines.count ? target->lines.items[0] : NULL;
	bool is_wrapped = false;
	struct map depfile_counts = {0};

	vector_each (item, &target->lines)
		is_wrapped |= strstr((*item)->words.items[0], "truedep") != NULL;
	vector_each (name, &target->discovered) {
		const char *path = graph_get_file(make->graph, make->directory, *name)->path;
		size_t *count = map_get(&depfile_counts, path);

		if (!count)
			map_put(&make->scratch, &depfile_counts, path,
			        count = arena_new(&make->scratch, size_t));
		++*count;
	}
	for (size_t i = 0; i < prerequisites->count; i++) {
		struct node *node = prerequisites->items[i];
		size_t *count = map_get(&depfile_counts, node->file->path);
		bool is_in_depfile = count && *count;

		/* The depfiles of `truedep run` use .EXTRA_PREREQS, which come last. */
		bool is_extra = is_wrapped && line && i >= line->explicit_input_count;
		nodes *list = is_in_depfile || is_extra ? &step->discovered : &step->inputs;

		if (is_in_depfile)
			--*count;
		vector_push(arena, list, node);
	}
}

/* Each sub-make starts after the step's prerequisites, and after the sub-make before it. */
static void read_recipe(struct invocation *make, const struct make_target *target,
                        struct step *step)
{
	struct reader *reader = make->reader;
	struct graph *graph = reader->graph;
	bool has_side_effects = false;

	vector_each (item, &target->lines) {
		const struct make_command *command = *item;
		const char *line = command->words.items[0];
		make_commands submakes = {0};

		if (reader->recursive &&
		    make_probe_find_submakes(&reader->probe, command, &submakes)) {
			if (!step->starts_sub_make) {
				step->after = add_barrier(graph, step->after, &step->inputs, 0);
				step->after = add_barrier(graph, step->after,
				                          &step->order_only_inputs, 0);
			}
			step->starts_sub_make = true;
			line = shell_remove_make(graph->arena, line);
		}
		vector_each (submake, &submakes)
			step->after = read_invocation(reader, submake, step, step->after, NULL);
		has_side_effects = has_side_effects || !shell_line_is_read_only(line);
		vector_push(graph->arena, &step->lines, line);
		if (command->shell || make->shell_flags)
			step->shell =
				arena_printf(graph->arena, "%s %s", command->shell ?: "/bin/sh",
			                     make->shell_flags ?: "-c");
		step->environment = command->recipe_environment;
		step->target_name = command->target;
	}
	if (!has_side_effects)
		step->lines.count = 0;
}

/* Returns `candidate` if it runs the same recipe in the same directory as `target`. */
static struct step *match_duplicate_step(struct invocation *make, const struct make_target *target,
                                         struct step *candidate)
{
	strings lines = {0};

	if (!candidate || strcmp(candidate->directory, make->directory) != 0)
		return NULL;
	vector_each (line, &target->lines)
		vector_push(&make->scratch, &lines, (*line)->words.items[0]);
	return strcmp(shell_normalize_recipe(&make->scratch, &candidate->lines),
	              shell_normalize_recipe(&make->scratch, &lines))
	               ? NULL
	               : candidate;
}

/* Returns a key that all targets of one rule share, or NULL if `entry` needs its own step. */
static const char *format_rule_key(struct invocation *make, const struct make_entry *entry)
{
	const struct make_target *target = entry->target;
	struct buffer key = {.arena = &make->scratch};

	if (!entry->makefile || entry->is_phony || entry->also_makes.count || !target->lines.count)
		return NULL;
	buffer_printf(&key, "%s:%u %p", entry->makefile, entry->line,
	              (const void *)target->lines.items[0]->environment);
	vector_each (input, &entry->inputs)
		buffer_printf(&key, "\n%s", *input);
	return key.data;
}

static struct step *add_step(struct invocation *make, const struct make_entry *entry)
{
	struct graph *graph = make->graph;
	struct step *step = graph_add_step(graph);
	struct make_target *target = entry->target;

	step->directory = make->directory;
	step->parent_rule = make->parent_rule;
	step->is_phony = entry->is_phony;
	step->has_recipe = entry->has_commands;
	step->restat = true;
	step->ignores_errors = entry->ignores_errors;
	step->depfile = target->depfile;
	step->discovered_early = target->depfile_has_rule;
	if (entry->makefile)
		step->location = (struct location){
			graph_get_file(graph, make->directory, entry->makefile)->path, entry->line};
	vector_push(graph->arena, &step->outputs, target->node);
	target->node->producer = step;
	vector_each (name, &entry->also_makes) {
		struct make_target *other = get_target(make, *name);

		if (other->visited)
			continue;
		other->visited = true;
		other->node->producer = step;
		vector_push(graph->arena, &step->outputs, other->node);
		if (!target->lines.count)
			target->lines = other->lines;
	}
	return step;
}

static struct node *visit_target(struct invocation *make, const char *name, struct node *after)
{
	struct make_target *target = get_target(make, name);
	const struct make_entry *entry = target->entry;
	struct node *node = target->node;
	nodes inputs = {0};

	if (target->visited)
		return node;
	target->visited = true;
	if (!entry->is_phony && !entry->has_recipe && !entry->inputs.count &&
	    !entry->order_only_inputs.count &&
	    (!entry->is_target || !access(node->file->path, F_OK)))
		return node;
	node->producer = match_duplicate_step(make, target, node->file->producer);
	if (node->producer) {
		vector_push(make->graph->arena, &node->producer->copies, after);
		return node;
	}

	const char *key = format_rule_key(make, entry);
	struct step *step =
		key ? match_duplicate_step(make, target, map_get(&make->rules, key)) : NULL;

	if (step) {
		step->runs_per_output = true;
		node->producer = node->file->producer = step;
		vector_push(make->graph->arena, &step->outputs, node);
		return node;
	}
	step = add_step(make, entry);
	step->after = after;
	visit_targets(make, &entry->inputs, after, &inputs);
	visit_targets(make, &entry->order_only_inputs, after, &step->order_only_inputs);
	partition_inputs(make, target, &inputs, step);
	read_recipe(make, target, step);
	vector_each (output, &step->outputs)
		if (!step->is_phony && !step_is_alias(step) && !(*output)->file->producer)
			(*output)->file->producer = step;
	if (key && !step_is_alias(step) && !step->starts_sub_make)
		map_put(&make->scratch, &make->rules, key, step);
	return node;
}

bool make_is_depfile(const char *path)
{
	const char *name = path_get_name(path), *suffix = strrchr(name, '.');

	return text_is_one_of(name, "compiler_depend.make depend.make") ||
	       (suffix && text_is_one_of(suffix, ".d .dep .deps .depend .P .Po .Plo"));
}

static void read_depfile(struct invocation *make, const char *name, const struct file *file)
{
	bool has_rule = get_target(make, name)->lines.count;
	depfile_rules rules = {0};

	depfile_read(&make->scratch, file->path, &rules);
	vector_each (rule, &rules) {
		vector_each (output, &rule->targets) {
			if (!rule->inputs.count || !map_get(&make->database.entries, *output))
				continue;

			struct make_target *target = get_target(make, *output);

			target->depfile = text_ends_with(name, ".make") ? NULL : file->path;

			/* automake's rule only creates empty depfiles. */
			target->depfile_has_rule = has_rule && !strstr(name, ".deps/");
			vector_each (input, &rule->inputs)
				vector_push(&make->scratch, &target->discovered, *input);
		}
	}
}

/* make remakes its makefiles before any goal. */
static struct node *read_makefiles(struct invocation *make, struct node *after)
{
	struct graph *graph = make->graph;
	nodes remade = {0};

	vector_each (name, &make->database.makefiles) {
		struct file *file = graph_get_file(graph, make->directory, *name);

		file->is_makefile = true;
		if (make_is_depfile(*name))
			read_depfile(make, *name, file);
		else
			make_probe_scan_makefile(&make->reader->probe, &make->scratch, file->path,
			                         &make->shell_flags);
	}
	vector_each (name, &make->database.makefiles) {
		size_t old_count = graph->steps.count;
		struct node *node = visit_target(make, *name, after);

		if (node->producer)
			vector_push(&make->scratch, &remade, node);
		for (size_t i = old_count;
		     name == make->database.makefiles.items && i < graph->steps.count; i++)
			graph->steps.items[i]->regenerates = true;
	}
	return add_barrier(graph, after, &remade, 0);
}

static void mark_unreached_rules(struct invocation *make)
{
	const struct map *entries = &make->database.entries;

	for (size_t i = 0; i < entries->capacity; i++) {
		struct make_entry *entry = entries->entries[i].value;

		if (entry && entry->makefile && entry->has_commands && !entry->is_phony &&
		    !get_target(make, entry->name)->visited)
			get_target(make, entry->name)->node->file->has_unreached_rule = true;
	}
}

static struct node *read_goals(struct invocation *make, const make_commands *lines,
                               struct node *after)
{
	struct graph *graph = make->graph;
	const struct make_entry *not_parallel = map_get(&make->database.entries, ".NOTPARALLEL");
	nodes goals = {0};

	make->directory = graph_get_resolved_file(graph, make->database.directory)->path;

	/* CMake's top-level makefile is .NOTPARALLEL, but that implies no dependency. */
	make->is_serial = not_parallel && not_parallel->is_target &&
	                  !map_get(&make->database.entries, "cmake_check_build_system");
	vector_each (line, lines)
		vector_push(&make->scratch, &get_target(make, line->target)->lines, line);
	after = read_makefiles(make, after);
	visit_targets(make, &make->database.goals, after, &goals);
	mark_unreached_rules(make);
	if (!make->parent_rule)
		graph->defaults = goals;
	return add_barrier(graph, after, &goals, 0);
}

static const char *format_invocation_key(struct arena *arena, const struct make_command *command)
{
	struct buffer key = {.arena = arena};

	buffer_printf(&key, "%s\n%p", command->directory, (const void *)command->environment);
	vector_each (word, &command->words)
		buffer_printf(&key, "\n%s", *word);
	return key.data;
}

/* Returns a node ordered after all steps of `command`. `error` is NULL for a sub-make. */
static struct node *read_invocation(struct reader *reader, const struct make_command *command,
                                    struct step *parent_rule, struct node *after,
                                    struct error *error)
{
	struct graph *graph = reader->graph;
	const char *key = format_invocation_key(graph->arena, command);
	const char *message = "sub-makes are nested too deeply";
	struct node *end = map_get(&reader->end_nodes, key);
	struct invocation make = {.reader = reader, .graph = graph, .parent_rule = parent_rule};
	make_commands lines = {0};

	if (end)
		return add_barrier(graph, after, &(nodes){&end, 1}, 0);
	if (++reader->depth < MAX_RECURSION_DEPTH)
		message = make_probe_run(&reader->probe, command, &make.scratch, &make.database,
		                         &lines);
	end = make.database.directory ? read_goals(&make, &lines, after) : after;

	/* With -k, a missing prerequisite fails only the step that needs it. */
	bool is_partial =
		lines.count ||
		(message && (strstr(message, "not remade") || strstr(message, "needed by")));

	if (error && !is_partial && (message || !make.database.directory))
		error_format(error, false, "cannot read the build in %s: %s%s", command->directory,
		             message ?: "this is not GNU make",
		             message && strstr(message, "] Error ")
		                     ? "; truedep needs a SHELL that is like sh"
		                     : "");
	else if (message)
		vector_push(
			graph->arena, &graph->coverage_warnings,
			(struct coverage_warning){
				.description = arena_printf(
					graph->arena, "part of the build in %s could not be read",
					make.directory ?: command->directory),
				.tool_output = message});
	reader->depth--;
	map_put(graph->arena, &reader->end_nodes, key, end);
	arena_free(&make.scratch);
	return end;
}

bool make_read(struct graph *graph, const strings *argv, enum load_depth depth, struct error *error)
{
	struct reader reader = {.graph = graph, .recursive = depth != LOAD_TOP_LEVEL};
	struct error probe_error = {""};
	struct make_guard guard;

	/* CMake's recipes call no functions. */
	bool is_guarded = !build_is_cmake(graph->directory);

	graph->is_make = true;
	if (is_guarded && !make_guard_start(&guard, graph, error))
		return false;

	bool is_open = make_probe_open(graph->arena, &reader.probe, &probe_error);

	reader.probe.depth = depth;
	reader.probe.guard = is_guarded ? &guard : NULL;
	if (is_open)
		read_invocation(&reader, &(struct make_command){*argv, graph->directory}, NULL,
		                NULL, &probe_error);
	graph->functions = capture_take(graph->arena, reader.probe.functions_fd, NULL);
	graph->has_hidden_submakes = reader.probe.has_hidden_submakes;
	make_probe_close(&reader.probe);
	graph_resolve(graph);
	if (is_guarded && !make_guard_finish(&guard, error))
		return false;
	return !*probe_error.message || error_set(error, "%s", probe_error.message);
}
