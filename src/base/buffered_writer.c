#include "base/buffered_writer.h"

#include <fcntl.h>

/* Fits in the CPU cache. */
enum {
	CHUNK_SIZE = 64 << 10
};

void buffered_writer_keep_if_unchanged(struct buffered_writer *writer)
{
	writer->has_old_file = S_ISREG(file_lstat(writer->path).st_mode) &&
	                       (writer->old_fd = open(writer->path, O_RDONLY | O_CLOEXEC)) >= 0;
}

/* Whether `text` is the next chunk of the old file and, if `is_last`, its final one. */
static bool matches_old_file(struct buffered_writer *writer, bool is_last)
{
	struct buffer *text = &writer->text;

	buffer_reserve(text, text->length + 1);

	char *old = text->data + text->length + 1;

	return pread(writer->old_fd, old, text->length + is_last, writer->matched_size) ==
	               (ssize_t)text->length &&
	       !memcmp(old, text->data, text->length);
}

static bool report_write_error(const struct buffered_writer *writer)
{
	return error_system(writer->error, "cannot write %s", writer->path ?: "to stderr");
}

static bool open_output(struct buffered_writer *writer)
{
	writer->atomic_file.fd = STDERR_FILENO;
	writer->is_open = !writer->path ||
	                  atomic_file_open_regenerable(writer->text.arena, &writer->atomic_file,
	                                               writer->path, writer->error);
	return writer->is_open &&
	       (file_copy_range(writer->old_fd, 0, writer->matched_size, writer->atomic_file.fd) ==
	                writer->matched_size ||
	        report_write_error(writer));
}

static void flush_text(struct buffered_writer *writer, bool is_last)
{
	if (writer->has_old_file && !writer->is_open && matches_old_file(writer, is_last))
		writer->matched_size += (int64_t)writer->text.length;
	else if (writer->failed || (!writer->is_open && !open_output(writer)))
		writer->failed = true;
	else if (!file_write_all(writer->atomic_file.fd, writer->text.data, writer->text.length))
		writer->failed = !report_write_error(writer);
	writer->text.length = 0;
}

void buffered_writer_flush_if_full(struct buffered_writer *writer)
{
	if (writer->text.length > CHUNK_SIZE)
		flush_text(writer, false);
}

bool buffered_writer_finish(struct buffered_writer *writer)
{
	flush_text(writer, true);
	if (writer->has_old_file)
		close(writer->old_fd);
	if (!writer->path || !writer->is_open)
		return !writer->failed;
	if (!writer->failed)
		return atomic_file_commit(&writer->atomic_file, writer->error);
	atomic_file_discard(&writer->atomic_file);
	return false;
}
