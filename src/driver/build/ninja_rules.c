/*
 * The data is:
 *
 *   count | entries, sorted by hash | the log's path | the strings of each rule
 *
 * A rule has its command, directory, target name, depfile and response file; then its outputs and
 * its prerequisites, each list ending with an empty string.
 */
#include "driver/build/ninja_rules.h"

#include "base/digest.h"
#include "base/path.h"
#include "base/text.h"
#include "graph/manifest_cache.h"

#include <inttypes.h>
#include <sys/param.h>

static const uint64_t FORMAT = 0x31656c7572647274;

struct rule_entry {
	uint64_t command_hash;
	uint64_t offset; /* of its strings, after the entries */
	bool has_restat, is_configure, is_likely_action, is_unskippable;
};

typedef VECTOR(struct build_rule *) build_rules;

static uint64_t hash_text(const char *text)
{
	return XXH3_64bits(text, strlen(text));
}

static int compare_entries(const void *a, const void *b)
{
	const uint64_t left = ((const struct rule_entry *)a)->command_hash,
		       right = ((const struct rule_entry *)b)->command_hash;

	return (left > right) - (left < right);
}

/* ninja shows only the command, so steps that share one are traced as one step, with a target name
 * on each line. */
static void merge_rules(struct arena *arena, struct build_rule *rule,
                        const struct build_rule *other)
{
	if (rule->is_configure || other->is_likely_action)
		return;
	if (other->is_configure || rule->is_likely_action) {
		*rule = *other;
		return;
	}
	vector_each (output, &other->outputs)
		vector_push(arena, &rule->outputs, *output);
	rule->rule.target_name =
		arena_printf(arena, "%s\n%s", rule->rule.target_name, other->rule.target_name);
	rule->is_unskippable = true;
}

static build_rules collect_rules(struct arena *arena, const struct build_tree *tree,
                                 const struct build *build, struct graph *graph)
{
	struct map by_command = {0};
	build_rules rules = {0};
	struct build_rule rule;

	vector_each (step, &graph->steps) {
		if (!rule_from_step(arena, build, graph, *step, tree->traces_all, &rule))
			continue;

		struct build_rule *same = map_get(&by_command, rule.rule.recipe.items[0]);

		if (same) {
			merge_rules(arena, same, &rule);
			continue;
		}
		vector_push(arena, &rules,
		            (struct build_rule *)arena_copy(arena, &rule, sizeof rule));
		map_put(arena, &by_command, rule.rule.recipe.items[0],
		        rules.items[rules.count - 1]);
	}
	return rules;
}

static void add_string(struct buffer *text, const char *string)
{
	buffer_add(text, string ?: "", strlen(string ?: "") + 1);
}

static void add_list(struct buffer *text, const strings *list)
{
	vector_each (string, list)
		add_string(text, *string);
	add_string(text, NULL);
}

static bool compute_rules(struct buffer *data, strings *manifest_paths, const void *context)
{
	const struct build_tree *tree = context;
	struct arena *arena = data->arena;
	struct graph *graph = graph_create(arena, tree->directory);
	struct build build =
		build_describe(arena, tree->directory, false, tree->program, tree->manifest);
	struct buffer text = {.arena = arena};
	VECTOR(struct rule_entry) entries = {0};
	struct error reported_by_ninja;

	if (!load_build(&build, &(strings){0}, LOAD_TOP_LEVEL, graph, &reported_by_ninja))
		return false;

	const build_rules rules = collect_rules(arena, tree, &build, graph);
	const uint64_t count = rules.count;

	add_string(&text, path_join(arena, graph->log_directory, ".ninja_log"));
	vector_each (item, &rules) {
		const struct build_rule *rule = *item;
		const char *fields[] = {rule->rule.recipe.items[0], rule->directory,
		                        rule->rule.target_name, rule->depfile, rule->response_file};

		vector_push(arena, &entries,
		            (struct rule_entry){hash_text(fields[0]), text.length,
		                                .has_restat = rule->has_restat,
		                                .is_configure = rule->is_configure,
		                                .is_likely_action = rule->is_likely_action,
		                                .is_unskippable = rule->is_unskippable});
		for (size_t i = 0; i < COUNT(fields); i++)
			add_string(&text, fields[i]);
		add_list(&text, &rule->outputs);
		add_list(&text, &rule->prerequisites);
	}
	vector_sort(&entries, compare_entries);
	buffer_add(data, &count, sizeof count);
	vector_each (entry, &entries)
		buffer_add(data, entry, sizeof *entry);
	buffer_add(data, text.data, text.length);
	*manifest_paths = graph->manifest_paths;
	return true;
}

bool ninja_rules_open(struct arena *arena, const struct build_tree *tree, struct ninja_rules *rules)
{
	const struct manifest_cache cache = {
		.path = arena_printf(arena, "%s/ninja-rules-%016" PRIx64, tree->state_directory,
	                             hash_text(tree->manifest) + tree->traces_all),
		.manifest_path = path_join(arena, tree->directory, tree->manifest),
		.format = FORMAT,
		.is_read_only = tree->is_dry_run,
		.verifies_data = tree->started_ns,
		.compute = compute_rules,
		.context = tree,
	};
	size_t size;
	const uint64_t *count = manifest_cache_open(arena, &cache, &size);

	*rules = (struct ninja_rules){0};
	if (size <= sizeof *count || *count > (size - sizeof *count - 1) / sizeof *rules->entries ||
	    ((const char *)count)[size - 1])
		return false;
	rules->entries = (const struct rule_entry *)(count + 1);
	rules->count = *count;
	rules->log_path = rules->data = (const char *)(rules->entries + *count);
	rules->end = (const char *)count + size;
	return true;
}

/* Returns NULL for an empty string, and at the end of the data. */
static const char *read_string(const struct ninja_rules *rules, const char **next)
{
	const char *string = text_read_next(next, rules->end);

	return *string ? string : NULL;
}

static strings read_list(struct arena *arena, const struct ninja_rules *rules, const char **next)
{
	strings list = {0};

	for (const char *string; (string = read_string(rules, next));)
		vector_push(arena, &list, string);
	return list;
}

static struct build_rule read_rule(struct arena *arena, const struct ninja_rules *rules,
                                   const struct rule_entry *entry, const char **next)
{
	struct build_rule rule = {.has_restat = entry->has_restat,
	                          .is_configure = entry->is_configure,
	                          .is_likely_action = entry->is_likely_action,
	                          .is_unskippable = entry->is_unskippable};

	*next = rules->data + MIN(entry->offset, (uint64_t)(rules->end - rules->data));
	vector_push(arena, &rule.rule.recipe, read_string(rules, next) ?: "");
	rule.directory = read_string(rules, next) ?: "/";
	rule.rule.target_name = read_string(rules, next);
	rule.depfile = read_string(rules, next);
	rule.response_file = read_string(rules, next);
	rule.outputs = read_list(arena, rules, next);
	return rule;
}

struct build_rule ninja_rules_get(struct arena *arena, const struct ninja_rules *rules,
                                  size_t index)
{
	const char *next;

	return read_rule(arena, rules, &rules->entries[index], &next);
}

bool ninja_rules_find(struct arena *arena, const struct ninja_rules *rules, const char *command,
                      struct build_rule *rule)
{
	const struct rule_entry key = {hash_text(command)};
	const struct rule_entry *entry =
		bsearch(&key, rules->entries, rules->count, sizeof key, compare_entries);
	const char *next;

	if (!entry)
		return false;
	*rule = read_rule(arena, rules, entry, &next);
	rule->prerequisites = read_list(arena, rules, &next);
	return rule->outputs.count && !strcmp(rule->rule.recipe.items[0], command);
}
