#include "driver/cmake_rule.h"

#include "base/atomic_file.h"
#include "base/file.h"
#include "base/file_stat.h"
#include "base/path.h"
#include "base/text.h"
#include "depfile/dialect.h"
#include "depfile/reader.h"

enum {
	MAX_FILE_SIZE = 1 << 30
};

static strings split_text(struct arena *arena, const char *text, char separator)
{
	strings pieces = {0};

	for (const char *end; *text; text = end + (*end != '\0')) {
		end = strchrnul(text, separator);
		if (end > text)
			vector_push(arena, &pieces, arena_copy(arena, text, (size_t)(end - text)));
	}
	return pieces;
}

strings cmake_split_list(struct arena *arena, const char *list)
{
	return split_text(arena, list, ';');
}

int64_t cmake_get_mtime_ns(const char *path)
{
	const struct file_stat status = file_stat_get_target(path);

	return status.mode && !status.mtime_ns ? 1 : status.mtime_ns;
}

struct reader {
	struct arena *arena;
	strings lines;
	const char *source_directory, *binary_directory;
};

static strings get_values(const struct reader *reader, const char *name)
{
	strings values = {0};
	size_t length = strlen(name);

	vector_each (line, &reader->lines)
		if (text_starts_with(*line, name) && (*line)[length] == ' ')
			vector_push(reader->arena, &values, *line + length + 1);
	return values;
}

static const char *get_value(const struct reader *reader, const char *name)
{
	strings values = get_values(reader, name);

	return values.count ? values.items[0] : NULL;
}

static strings get_elements(const struct reader *reader, const char *name)
{
	strings lists = get_values(reader, name), elements = {0};

	vector_each (list, &lists) {
		strings some = cmake_split_list(reader->arena, *list);

		vector_each (element, &some)
			vector_push(reader->arena, &elements, *element);
	}
	return elements;
}

static const char *join_normalized(const struct reader *reader, const char *directory,
                                   const char *name)
{
	return path_normalize(reader->arena, path_join(reader->arena, directory, name));
}

static strings get_output_paths(const struct reader *reader, const char *name)
{
	strings paths = get_elements(reader, name);

	vector_each (path, &paths)
		*path = join_normalized(reader, reader->binary_directory, *path);
	return paths;
}

/* CMake looks for a relative name in both directories, in an order that depends on the targets. */
static void add_dependencies(const struct reader *reader, struct cmake_rule *rule, bool is_direct)
{
	strings names = get_elements(reader, is_direct ? "direct" : "depends");

	vector_each (name, &names) {
		const char *source = join_normalized(reader, reader->source_directory, *name);
		const char *built = join_normalized(reader, reader->binary_directory, *name);
		struct cmake_dependency first = {source, cmake_get_mtime_ns(source), is_direct};
		struct cmake_dependency second = {built, 0, is_direct};

		if (strcmp(source, built) != 0)
			second.mtime_ns = cmake_get_mtime_ns(built);
		if (first.mtime_ns)
			vector_push(reader->arena, &rule->dependencies, first);
		if (second.mtime_ns || !first.mtime_ns)
			vector_push(reader->arena, &rule->dependencies, second);
	}
}

bool cmake_rule_load(struct arena *arena, const char *path, struct cmake_rule *rule,
                     struct error *error)
{
	size_t size;
	const char *text = file_read(arena, path, MAX_FILE_SIZE, &size);

	if (!text)
		return error_system(error, "run CMake again, to write %s", path);

	struct reader reader = {arena, split_text(arena, text, '\n')};
	const char *top = get_value(&reader, "top_binary_dir"),
		   *top_source = get_value(&reader, "top_source_dir"),
		   *directory = get_value(&reader, "working_directory");

	reader.source_directory = get_value(&reader, "source_dir");
	reader.binary_directory = get_value(&reader, "binary_dir");
	if (!top || !top_source || !directory || !reader.source_directory ||
	    !reader.binary_directory)
		return error_set(error, "%s is damaged; run CMake again", path);

	const char *own_depfile = get_value(&reader, "own_depfile");
	bool in_source = path_below(path_resolve(arena, top_source), path_resolve(arena, top));

	*rule = (struct cmake_rule){
		.path = path,
		.depfile = arena_printf(arena, "%s.d", path),
		.top_directory = top,
		.top_source = top_source,
		.working_directory = join_normalized(&reader, reader.binary_directory, directory),
		.build_directory = in_source ? NULL : top,
		.outputs = get_output_paths(&reader, "outputs"),
		.byproducts = get_output_paths(&reader, "byproducts"),
		.is_symbolic = get_value(&reader, "symbolic"),
		.has_check = get_value(&reader, "check"),
		.target_alias = get_value(&reader, "target_alias"),
		.depfile_base = get_value(&reader, "depfile_base") ?: reader.binary_directory,
		.trigger = get_value(&reader, "trigger"),
		.programs = get_values(&reader, "program"),
		.has_implicit_depends = get_value(&reader, "scanned"),
		.keeps_old_entries = get_value(&reader, "accumulates"),
	};
	if (own_depfile && *own_depfile)
		rule->own_depfile = join_normalized(&reader, rule->depfile_base, own_depfile);
	add_dependencies(&reader, rule, false);
	add_dependencies(&reader, rule, true);
	if (!rule->outputs.count && (rule->trigger || !rule->byproducts.count))
		return error_set(error, "%s names no output; run CMake again", path);
	rule->target = rule->trigger ?: rule->target_alias ?: (rule->outputs.count ? &rule->outputs : &rule->byproducts)->items[0];
	return true;
}

const char *cmake_rule_read_depfile(struct arena *arena, const struct cmake_rule *rule)
{
	size_t size;

	return file_read(arena, rule->depfile, MAX_FILE_SIZE, &size);
}

strings cmake_rule_read_own_depfile(struct arena *arena, const struct cmake_rule *rule)
{
	size_t size;
	char *text = rule->own_depfile ? file_read(arena, rule->own_depfile, MAX_FILE_SIZE, &size)
	                               : NULL;
	depfile_rules rules = {0};
	strings paths = {0};

	if (text)
		depfile_parse(arena, text, size, &rules);
	vector_each (each, &rules)
		vector_each (input, &each->inputs)
			vector_push(arena, &paths,
			            path_normalize(arena,
			                           path_join(arena, rule->depfile_base, *input)));
	return paths;
}

/* How the names in a directory start, in a depfile. */
static const char *escape_directory(struct arena *arena, const char *directory)
{
	struct depfile_writer writer = {&(struct depfile){DEPFILE_CMAKE}, {{arena}}};

	dialect_add_word(&writer, directory);
	buffer_add_char(&writer.file.text, '/');
	return writer.file.text.data;
}

/* Names in the build tree are relative to its top, except those in a source tree inside it. */
bool cmake_rule_transform_depfile(struct arena *arena, const struct cmake_rule *rule,
                                  const char *path, struct error *error)
{
	const char *text = cmake_rule_read_depfile(arena, rule);
	const char *top = escape_directory(arena, rule->top_directory),
		   *source = escape_directory(arena, rule->top_source);
	bool source_is_inside = strlen(source) > strlen(top);
	struct buffer result = {.arena = arena};

	if (!text)
		return error_system(error, "cannot read %s", rule->depfile);

	strings lines = split_text(arena, text, '\n');

	vector_each (line, &lines) {
		const char *name = *line + (**line == ' ');

		if (text_starts_with(name, top) &&
		    !(source_is_inside && text_starts_with(name, source)))
			name += strlen(top);
		buffer_printf(&result, "%s%s\n", result.length ? " " : "", name);
	}
	return atomic_file_write(path, result.data, result.length, error);
}
