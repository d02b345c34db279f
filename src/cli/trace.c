/* `truedep trace`: lists what a command did with files. */
#include "trace/trace.h"
#include "base/buffered_writer.h"
#include "base/text.h"
#include "cli/commands.h"
#include "report/values.h"

struct trace_options {
	const char *log, *json;
	int shim_only;
};

#define FIELD(name) offsetof(struct trace_options, name)

static const struct option_spec specs[] = {
	{"--log", OPTION_TEXT, FIELD(log), "FILE", "write the listing here, and not to stderr"},
	{"--json", OPTION_TEXT, FIELD(json), "FILE", "write the trace as JSON"},
	{"--tracer", OPTION_CHOICE, FIELD(shim_only), TRACER_CHOICES, TRACER_HELP},
	{0},
};

static const char *format_uses(struct arena *arena, unsigned uses)
{
	struct buffer column = {.arena = arena};

	for (int use = 0; use < USE_KIND_COUNT; use++) {
		if (!(uses & 1U << use))
			continue;
		if (column.length)
			buffer_add_char(&column, ',');
		buffer_add_text(&column, use_names[use]);
	}
	do
		buffer_add_char(&column, ' ');
	while (column.length < strlen("incomplete: "));
	return column.data;
}

static void add_listing(struct buffered_writer *writer, const struct trace *trace)
{
	struct buffer *out = &writer->text;
	const char *columns[1 << USE_KIND_COUNT] = {0};

	vector_each (access, &trace->accesses) {
		unsigned uses = (*access)->uses | (*access)->noop_uses;

		if (!columns[uses])
			columns[uses] = format_uses(out->arena, uses);
		buffer_add_text(out, columns[uses]);
		buffer_add_text(out, text_escape_controls(out->arena, (*access)->path));
		buffer_add_char(out, '\n');
		buffered_writer_flush_if_full(writer);
	}
	if (trace->server)
		buffer_printf(out, "connect     %s\n",
		              text_escape_controls(out->arena, trace->server));
	if (trace->incomplete)
		buffer_printf(out, "incomplete: %s\n",
		              text_escape_controls(out->arena, trace->incomplete));
}

/* Holds one value at a time. malloc() and free() would take most of the time. */
static struct arena value_memory;

static void *allocate_for_value(size_t size)
{
	return arena_alloc(&value_memory, size);
}

static void ignore_free(void *memory)
{
	(void)memory;
}

static void add_value(struct buffer *out, json_t *value)
{
	values_dump(value, JSON_ENCODE_ANY, out);
	arena_free(&value_memory);
}

static json_t *convert_access(const struct access *access)
{
	json_t *uses = json_array();

	for (int use = 0; use < USE_KIND_COUNT; use++)
		if ((access->uses | access->noop_uses) & 1 << use)
			json_array_append_new(uses, json_string(use_names[use]));
	return json_pack("{so so so so*}", "path", text_to_json(access->path), "uses", uses,
	                 "program", text_to_json(access->program), "link",
	                 access->link ? text_to_json(access->link) : NULL);
}

/* One access at a time, since Jansson's tree for a million would take a gigabyte. */
static void add_json(struct buffered_writer *writer, const struct trace *trace)
{
	struct buffer *out = &writer->text;

	json_set_alloc_funcs(allocate_for_value, ignore_free);
	buffer_printf(out, "{\"version\": 1, \"complete\": %s, ",
	              trace->incomplete ? "false" : "true");
	buffer_add_text(out, "\"incomplete_because\": ");
	add_value(out, trace->incomplete ? text_to_json(trace->incomplete) : json_null());
	buffer_add_text(out, ", \"server\": ");
	add_value(out, trace->server ? text_to_json(trace->server) : json_null());
	buffer_add_text(out, ", \"accesses\": [");
	vector_each (access, &trace->accesses) {
		buffer_add_text(out, access == trace->accesses.items ? "\n" : ",\n");
		add_value(out, convert_access(*access));
		buffered_writer_flush_if_full(writer);
	}
	buffer_add_text(out, "\n]}\n");
}

static bool write_report(struct arena *arena, const struct trace *trace, const char *path,
                         void (*add)(struct buffered_writer *, const struct trace *),
                         struct error *error)
{
	struct buffered_writer writer = {{arena}, path, error};

	add(&writer, trace);
	return buffered_writer_finish(&writer);
}

static int run_trace(struct arena *arena, void *parsed_options, strings command,
                     struct error *error)
{
	const struct trace_options *options = parsed_options;
	struct trace_request request = {
		.argv = (char *const *)command.items,
		.shim_only = options->shim_only,
	};
	struct trace trace;

	if (!trace_collect_accesses(arena, &request, &trace, error))
		return EXIT_OWN_FAILURE;
	if (options->json && !write_report(arena, &trace, options->json, add_json, error))
		return EXIT_OWN_FAILURE;
	if ((options->log || (!options->json && !trace.start_errno)) &&
	    !write_report(arena, &trace, options->log, add_listing, error))
		return EXIT_OWN_FAILURE;
	trace_wait_for_exit(&trace);
	return propagate_exit_status((struct step_result){trace.status, trace.start_errno},
	                             command.items[0], error);
}

const struct command command_trace = {
	.name = "trace",
	.usage = "[OPTION]... -- COMMAND [ARG]...",
	.summary = "List what a command does with files",
	.options = specs,
	.options_size = sizeof(struct trace_options),
	.takes_command = true,
	.failure = EXIT_OWN_FAILURE,
	.run = run_trace,
};
