#include "intercept/syscall_table.h"

#include "base/vector.h"
#include "filter.generated.h"

#include <fcntl.h>

static const struct syscall_spec specs[] = {
#define CALL(name, action, arguments, flags) {CALL_##action, arguments, flags},
#include "intercept/syscalls.def"
#undef CALL
};

/* For each ABI, maps a system call number to its 1-based row in syscalls.def. */
static const struct table {
	uint32_t arch;
	uint8_t rows[CALL_NUMBER_LIMIT];
} tables[] = {FILTER_TABLES};

const struct syscall_spec *syscall_table_find(uint32_t arch, long number)
{
	for (const struct table *table = tables; table < tables + COUNT(tables); table++)
		if ((!arch || table->arch == arch) && (unsigned long)number < CALL_NUMBER_LIMIT)
			return table->rows[number] ? &specs[table->rows[number] - 1] : NULL;
	return NULL;
}

struct call syscall_table_decode(const struct syscall_spec *spec, const long arguments[static 5])
{
	struct call call = {
		.action = spec->action,
		.flags = spec->implied_flags,
		.file = {AT_FDCWD, NULL},
		.destination = {AT_FDCWD, NULL},
	};

	for (size_t i = 0; i < 5 && spec->arguments[i]; i++) {
		long value = arguments[i];

		switch (spec->arguments[i]) {
		case 'd':
			call.file.dirfd = (int)value;
			break;
		case 'p':
			call.file.path = (const char *)value;
			break;
		case 'D':
			call.destination.dirfd = (int)value;
			break;
		case 'P':
			call.destination.path = (const char *)value;
			break;
		case 'f':
			call.flags = (int)value;
			break;
		case 'h':
			call.how = (const struct open_options *)value;
			break;
		case 't':
			call.link_target = (const char *)value;
			break;
		case 'a':
			call.address = (const void *)value;
			break;
		case 'n':
			call.address_length = (uint32_t)value;
			break;
		default:
			break;
		}
	}
	return call;
}
