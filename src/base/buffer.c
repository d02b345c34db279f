#include "base/buffer.h"

#include "base/vector.h"

#include <stdarg.h>
#include <stdio.h>

void buffer_reserve(struct buffer *buffer, size_t length)
{
	struct buffer old = *buffer;

	if (old.length + length < old.capacity)
		return;
	buffer->data = vector_reserve(buffer->arena, old.data, 1, old.length + length + 1,
	                              &buffer->capacity);
	arena_discard(old.data, old.capacity);
}

/* Returns the address of `length` appended, uninitialized bytes. */
static char *extend_buffer(struct buffer *buffer, size_t length)
{
	buffer_reserve(buffer, length);
	buffer->length += length;
	buffer->data[buffer->length] = '\0';
	return buffer->data + buffer->length - length;
}

void buffer_add(struct buffer *buffer, const void *bytes, size_t length)
{
	if (length)
		memcpy(extend_buffer(buffer, length), bytes, length);
}

void buffer_add_text(struct buffer *buffer, const char *text)
{
	buffer_add(buffer, text, strlen(text));
}

void buffer_add_char(struct buffer *buffer, char c)
{
	*extend_buffer(buffer, 1) = c;
}

void buffer_printf(struct buffer *buffer, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	size_t length = (size_t)vsnprintf(NULL, 0, format, arguments);
	va_end(arguments);

	va_start(arguments, format);
	vsnprintf(extend_buffer(buffer, length), length + 1, format, arguments);
	va_end(arguments);
}

const char *buffer_text(const struct buffer *buffer)
{
	return buffer->data ?: "";
}
