#include "tool_shim/build_pass.h"

#include "base/digest.h"

#include <fcntl.h>
#include <sys/mman.h>

struct build_pass *build_pass_attach(const char *path)
{
	const int fd = path ? open(path, O_RDWR | O_CLOEXEC) : -1;

	if (fd < 0)
		return NULL;

	const off_t size = lseek(fd, 0, SEEK_END);
	/* A process that outlives the pass has a path that may have been reused for any file. */
	const bool is_pass = size >= (off_t)sizeof(struct build_pass) &&
	                     fcntl(fd, F_GET_SEALS) == BUILD_PASS_SEALS;
	void *pass = is_pass ? mmap(NULL, (size_t)size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0)
	                     : MAP_FAILED;

	close(fd);
	return pass == MAP_FAILED ? NULL : pass;
}

int build_pass_compare_overrides(const void *a, const void *b)
{
	const struct mtime_override *left = a, *right = b;

	if (left->inode != right->inode)
		return left->inode < right->inode ? -1 : 1;
	return (left->ctime_ns > right->ctime_ns) - (left->ctime_ns < right->ctime_ns);
}

struct mtime_override *build_pass_find_override(struct build_pass *pass, uint64_t inode,
                                                int64_t ctime_ns)
{
	struct mtime_override *override =
		bsearch(&(struct mtime_override){inode, ctime_ns}, pass->overrides,
	                pass->override_count, sizeof *override, build_pass_compare_overrides);

	return override && !override->is_cancelled ? override : NULL;
}

void build_pass_mark_examined(struct build_pass *pass, uint64_t key)
{
	pass->examined[key % BUILD_EXAMINED_BITS / CHAR_BIT] |= 1 << key % CHAR_BIT;
}

bool build_pass_was_examined(const struct build_pass *pass, uint64_t key)
{
	return pass->examined[key % BUILD_EXAMINED_BITS / CHAR_BIT] & 1 << key % CHAR_BIT;
}

uint64_t build_pass_hash_name(const char *name)
{
	return XXH3_64bits(name, strlen(name));
}

enum build_tool build_tool_identify(const char *path)
{
	static const struct {
		const char *name;
		enum build_tool tool;
	} programs[] = {{"ninja", TOOL_NINJA}, {"ninja-build", TOOL_NINJA}, {"samu", TOOL_NINJA},
	                {"make", TOOL_MAKE},   {"gmake", TOOL_MAKE},        {"gnumake", TOOL_MAKE}};
	const char *slash = strrchr(path, '/'), *name = slash ? slash + 1 : path;

	for (size_t i = 0; i < sizeof programs / sizeof *programs; i++) {
		const size_t length = strlen(programs[i].name);

		if (!strncmp(name, programs[i].name, length) &&
		    !name[length + strspn(name + length, "-.0123456789")])
			return programs[i].tool;
	}
	return TOOL_OTHER;
}
