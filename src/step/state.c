/*
 * After the header, the file has the fields that transfer_state() lists, in this machine's layout.
 * A list is stored as its length, the bytes of each item up to its first string, and then all the
 * strings with terminators. NULL is stored as "".
 */
#include "step/state.h"

#include "base/atomic_file.h"
#include "base/buffer.h"
#include "base/digest.h"
#include "base/file.h"
#include "base/path.h"
#include "base/text.h"

#include <inttypes.h>

#define SUFFIX ".record"

static const size_t MAX_FILE_SIZE = (size_t)4 << 30, CHUNK_SIZE = 64 << 10;

struct header {
	char magic[8];
	uint64_t checksum, size; /* of the payload; anything after it is from an earlier write */
};

/* Either reads from `next` or writes to `fd`, so that the format is described only once. */
struct stream {
	struct arena *arena;
	const char *next, *end;
	bool is_writing, has_failed;
	int fd;
	struct buffer chunk; /* a state may be larger than everything else in memory */
	uint64_t written_size;
	XXH3_state_t *checksum;
};

char *state_get_path(struct arena *arena, const char *state_directory, const char *output)
{
	return arena_printf(arena, "%s/%016" PRIx64 SUFFIX, state_directory,
	                    XXH3_64bits(output, strlen(output)));
}

char *state_get_stamp_path(struct arena *arena, const char *state_path)
{
	return arena_printf(arena, "%.*s.stamp", (int)(strlen(state_path) - strlen(SUFFIX)),
	                    state_path);
}

bool state_is_file_path(const char *path)
{
	return text_ends_with(path, SUFFIX) && strstr(path, "/" STATE_DIRECTORY_NAME "/");
}

strings state_list_files(struct arena *arena, const char *state_directory)
{
	strings names = file_list_directory(arena, state_directory), paths = {0};

	vector_each (name, &names)
		if (text_ends_with(*name, SUFFIX))
			vector_push(arena, &paths, path_join(arena, state_directory, *name));
	return paths;
}

static void flush_chunk(struct stream *stream)
{
	XXH3_64bits_update(stream->checksum, stream->chunk.data, stream->chunk.length);
	stream->has_failed |= !file_write_all(stream->fd, stream->chunk.data, stream->chunk.length);
	stream->written_size += stream->chunk.length;
	stream->chunk.length = 0;
}

static void transfer_bytes(struct stream *stream, void *bytes, size_t size)
{
	if (stream->is_writing) {
		if (stream->chunk.length > CHUNK_SIZE)
			flush_chunk(stream);
		buffer_add(&stream->chunk, bytes, size);
	} else if (size <= (size_t)(stream->end - stream->next)) {
		memcpy(bytes, stream->next, size);
		stream->next += size;
	} else {
		stream->has_failed = true;
	}
}

static void transfer_string(struct stream *stream, const char **text)
{
	if (stream->is_writing) {
		transfer_bytes(stream, (char *)(*text ?: ""), *text ? strlen(*text) + 1 : 1);
		return;
	}

	const char *terminator = memchr(stream->next, '\0', (size_t)(stream->end - stream->next));

	stream->has_failed |= !terminator;
	*text = terminator && terminator > stream->next ? stream->next : NULL;
	stream->next = terminator ? terminator + 1 : stream->end;
}

/* Each item has strings from `strings_offset` to its end. The first of them may not be NULL. */
static void transfer_items(struct stream *stream, char *items, size_t count, size_t strings_offset,
                           size_t item_size)
{
	for (size_t i = 0; i < count; i++)
		transfer_bytes(stream, items + i * item_size, strings_offset);
	for (size_t i = 0; i < count && !stream->has_failed; i++) {
		const char **texts = (const char **)(items + i * item_size + strings_offset);

		for (size_t j = 0; j < (item_size - strings_offset) / sizeof *texts; j++)
			transfer_string(stream, &texts[j]);
		stream->has_failed |= !*texts;
	}
}

/* Returns `items`, which is allocated when reading. */
static void *transfer_array(struct stream *stream, void *items, size_t *count,
                            size_t strings_offset, size_t item_size)
{
	transfer_bytes(stream, count, sizeof *count);

	const char *start = stream->next;

	if (!stream->is_writing) {
		stream->has_failed |= *count > (size_t)(stream->end - start) / (strings_offset + 1);
		*count = stream->has_failed ? 0 : *count;
		items = arena_alloc(stream->arena, *count * item_size);
	}
	transfer_items(stream, items, *count, strings_offset, item_size);
	/* Only the strings are borrowed. */
	if (!stream->is_writing)
		arena_discard((char *)start, *count * strings_offset);
	return items;
}

#define transfer_list(stream, list, strings_offset) \
	((list)->items = transfer_array(stream, (list)->items, &(list)->count, strings_offset, \
	                                sizeof *(list)->items), \
	 (list)->capacity = (list)->count)

static void transfer_state(struct stream *stream, struct step_state *state)
{
	struct manifest *manifest = &state->manifest;

	transfer_items(stream, (char *)state, 1, offsetof(struct step_state, command),
	               offsetof(struct step_state, manifest));
	transfer_bytes(stream, &manifest->verified_ns, sizeof manifest->verified_ns);
	transfer_list(stream, &manifest->filter.outputs, 0);
	transfer_list(stream, &manifest->filter.ignored, 0);
	transfer_list(stream, &manifest->dependencies, offsetof(struct dependency, path));
	transfer_list(stream, &manifest->outputs, offsetof(struct output, path));
	transfer_list(stream, &state->entries, offsetof(struct depfile_entry, path));
	transfer_list(stream, &state->policy.tracked, 0);
	transfer_list(stream, &state->policy.ignored, 0);
	transfer_list(stream, &state->policy.allowed, 0);
	transfer_list(stream, &state->variables, offsetof(struct variable, name));
	transfer_list(stream, &state->listed_paths, 0);
	transfer_list(stream, &state->dropped_paths, 0);
	transfer_list(stream, &state->recipe, 0);
	transfer_list(stream, &state->parent_targets, 0);
}

static bool is_valid(const struct step_state *state)
{
	bool result = state->working_directory && state->state_directory && state->reason &&
	              state->manifest.filter.outputs.count;

	vector_each (dependency, &state->manifest.dependencies)
		result &= dependency->kind < DEPENDENCY_KIND_COUNT && *dependency->path == '/';
	vector_each (entry, &state->entries)
		result &= entry->kind <= ENTRY_PREREQUISITE && *entry->path == '/' && entry->name;
	return result;
}

bool state_parse(struct arena *arena, const char *bytes, size_t size, struct step_state *state)
{
	const struct header *header = (const struct header *)bytes;

	*state = (struct step_state){0};
	if (size < sizeof *header ||
	    memcmp(header->magic, STATE_MAGIC, sizeof header->magic) != 0 ||
	    header->size > size - sizeof *header ||
	    header->checksum != XXH3_64bits(header + 1, header->size))
		return false;

	struct stream stream = {.arena = arena,
	                        .next = bytes + sizeof *header,
	                        .end = bytes + sizeof *header + header->size};

	transfer_state(&stream, state);
	if (stream.has_failed || !is_valid(state))
		*state = (struct step_state){0};
	return state->command;
}

bool state_load(struct arena *arena, const char *path, struct step_state *state)
{
	size_t size;
	const char *bytes = file_read(arena, path, MAX_FILE_SIZE, &size);

	return state_parse(arena, bytes, bytes ? size : 0, state);
}

/* The file is named after the step's first output, so any other output needs a search. */
static bool find_in_directory(struct arena *arena, const char *state_directory, const char *output,
                              struct step_state *state)
{
	if (state_load(arena, state_get_path(arena, state_directory, output), state))
		return true;

	const strings paths = state_list_files(arena, state_directory);

	vector_each (path, &paths) {
		SCOPED_ARENA(scratch);

		if (state_load(&scratch, *path, state) &&
		    strings_contain(&state->manifest.filter.outputs, output))
			return state_load(arena, *path, state);
	}
	return false;
}

bool state_find(struct arena *arena, const char *directory, const char *output,
                struct step_state *state)
{
	while (!find_in_directory(arena, path_join(arena, directory, STATE_DIRECTORY_NAME), output,
	                          state)) {
		if (!directory[1])
			return false;
		directory = path_get_directory(arena, directory);
	}
	return true;
}

/* Sets errno on failure. */
static bool write_state(struct arena *arena, struct step_state state, int fd)
{
	XXH3_state_t checksum;
	struct stream stream = {
		.is_writing = true, .fd = fd, .chunk.arena = arena, .checksum = &checksum};
	struct header header;

	XXH3_64bits_reset(&checksum);
	buffer_reserve(&stream.chunk, 2 * CHUNK_SIZE);
	stream.has_failed = lseek(fd, sizeof header, SEEK_SET) < 0;
	transfer_state(&stream, &state);
	flush_chunk(&stream);
	memcpy(header.magic, STATE_MAGIC, sizeof header.magic);
	header.checksum = XXH3_64bits_digest(&checksum);
	header.size = stream.written_size;
	return !stream.has_failed && pwrite(fd, &header, sizeof header, 0) == sizeof header;
}

bool state_save(const struct step_state *state, const char *path, struct error *error)
{
	SCOPED_ARENA(scratch);
	struct atomic_file file;

	return atomic_file_open_private(&scratch, &file, path, error) &&
	       atomic_file_finish(&file, write_state(&scratch, *state, file.fd), error);
}

bool state_overwrite(const struct step_state *state, const char *path, struct error *error)
{
	SCOPED_ARENA(scratch);
	int fd = open(path, O_WRONLY | O_CLOEXEC);
	bool is_written = fd >= 0 && write_state(&scratch, *state, fd);

	return (fd >= 0 && !close(fd) && is_written) ||
	       error_system(error, "cannot write %s", path);
}
