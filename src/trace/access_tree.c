#include "trace/access_tree.h"

#include "base/file.h"
#include "base/path.h"
#include "base/text.h"

#include <dirent.h>
#include <fcntl.h>
#include <limits.h>

enum {
	DIRFD_THRESHOLD = 16
};

const char *const use_names[USE_KIND_COUNT] = {"read",   "write", "exec",  "stat",
                                               "absent", "list",  "delete"};

struct resolution {
	struct access *directory;
	int symlinks; /* how many were followed */
};

static struct access *add_node(struct access_tree *tree, struct access *parent, const char *path)
{
	struct access *access = arena_new(tree->arena, struct access);

	access->path = path;
	access->program = tree->program;
	access->parent = parent;
	if (parent) {
		access->next_sibling = parent->first_child;
		parent->first_child = access;
	}
	map_put(tree->arena, &tree->by_path, path, access);
	return access;
}

void access_tree_init(struct access_tree *tree, struct arena *arena,
                      struct event_log_reader *reader, int64_t started)
{
	*tree = (struct access_tree){arena, started, {arena, reader}};
	tree->root = add_node(tree, NULL, "/");
	tree->root->type = DT_DIR;
	tree->root->examined = true;
}

/* Finds or adds a child. Returns NULL if its path would exceed PATH_MAX. */
static struct access *get_child(struct access_tree *tree, struct access *parent, const char *name,
                                size_t length)
{
	size_t prefix = parent == tree->root ? 0 : strlen(parent->path), size = prefix + 1 + length;
	char path[PATH_MAX];

	if (size >= sizeof path)
		return NULL;
	memcpy(path, parent->path, prefix);
	path[prefix] = '/';
	memcpy(path + prefix + 1, name, length);

	struct access *child = map_get_bytes(&tree->by_path, path, size);

	return child ? child : add_node(tree, parent, arena_copy(tree->arena, path, size));
}

static void clear_dirfd_cache(struct access_tree *tree)
{
	if (tree->dirfd_cache.lookup_count >= DIRFD_THRESHOLD && tree->dirfd_cache.fd >= 0)
		close(tree->dirfd_cache.fd);
	tree->dirfd_cache = (struct dirfd_cache){0};
}

static bool lstat_node(struct access_tree *tree, const struct access *access, struct stat *status)
{
	struct dirfd_cache *cache = &tree->dirfd_cache;

	if (cache->directory != access->parent)
		clear_dirfd_cache(tree);
	cache->directory = access->parent;
	if (++cache->lookup_count == DIRFD_THRESHOLD)
		cache->fd = open(access->parent->path, O_PATH | O_DIRECTORY | O_CLOEXEC);
	if (cache->lookup_count < DIRFD_THRESHOLD || cache->fd < 0)
		return !lstat(access->path, status);
	return !fstatat(cache->fd, path_get_name(access->path), status, AT_SYMLINK_NOFOLLOW);
}

/* `access` must be in procfs. */
static bool is_opaque(const struct access *access)
{
	const char *name = path_get_name(access->path);

	return text_is_one_of(name, "cwd root") ||
	       (!strcmp(path_get_name(access->parent->path), "fd") &&
	        !name[strspn(name, "0123456789")]);
}

/* A process's own descriptor, such as /dev/stdin, was logged when it was first opened. */
static bool hides_use(const struct access *access, unsigned uses)
{
	return access->opaque &&
	       (uses & USE_LIST ||
	        (uses & (USE_READ | USE_EXEC) && !path_below(access->path, "/proc/self") &&
	         !path_below(access->path, "/proc/thread-self")));
}

static void examine_node(struct access_tree *tree, struct access *access, unsigned lookup)
{
	struct stat status;

	if (access->examined || (lookup & TREE_MISSING && access->parent->type == DT_UNKNOWN))
		return;
	access->examined = true;
	/* Symlinks in procfs would resolve to truedep's files, not the command's. */
	if (path_below(access->path, "/proc")) {
		access->type = DT_DIR;
		access->opaque = is_opaque(access);
		return;
	}

	bool found = lstat_node(tree, access, &status);
	const char *target = deleted_symlinks_find(&tree->deleted_symlinks, access->path);

	if (target) {
		access->type = DT_LNK;
		access->link = target;
		return;
	}
	if (!found)
		return;
	/* The command may have created this symlink after the failed lookup. */
	if (S_ISLNK(status.st_mode) && lookup & TREE_MISSING &&
	    timespec_to_ns(status.st_ctim) > tree->started) {
		access->examined = false;
		return;
	}
	access->type = (uint8_t)IFTODT(status.st_mode);
	if (S_ISLNK(status.st_mode))
		access->link = path_read_link(tree->arena, access->path);
}

void access_tree_use(struct access_tree *tree, struct access *access, unsigned uses)
{
	if (!access->uses && *access->path == '/') {
		__typeof__(tree->used) old = tree->used;

		access->program = tree->program;
		vector_push(tree->arena, &tree->used, access);
		if (tree->used.items != old.items)
			arena_discard(old.items, old.capacity * sizeof *old.items);
	}
	if (hides_use(access, uses))
		tree->unresolved_link = access;
	access->uses |= uses;
	if (!access->replaced)
		access->prior_uses |= uses;
}

/* Resolves `path` up to `end`, relative to `node`, and adds to `symlinks`. */
static struct access *walk_path(struct access_tree *tree, struct access *node, const char *path,
                                const char *end, unsigned lookup, int *symlinks)
{
	if (*path == '/')
		node = tree->root;
	for (size_t length; node && (path += strspn(path, "/")) < end; path += length) {
		length = strcspn(path, "/");
		if (node->opaque)
			tree->unresolved_link = node;
		if (node->type != DT_DIR && node->type != DT_UNKNOWN && lookup & TREE_MISSING) {
			access_tree_use(tree, node, USE_STAT);
			return NULL;
		}
		if (length == 2 && path[0] == '.' && path[1] == '.') {
			if (node->type == DT_UNKNOWN && lookup & TREE_MISSING) {
				access_tree_use(tree, node, USE_ABSENT);
				return NULL;
			}
			node = node->parent ? node->parent : node;
		} else if ((length != 1 || *path != '.') &&
		           (node = get_child(tree, node, path, length))) {
			examine_node(tree, node, lookup);
			if (!node->link || !(path[length] || lookup & TREE_FOLLOW))
				continue;
			access_tree_use(tree, node, USE_READ);
			if (++*symlinks > PATH_MAX_SYMLINKS)
				return NULL;
			node = walk_path(tree, node->parent, node->link, strchr(node->link, '\0'),
			                 lookup | TREE_FOLLOW, symlinks);
		}
	}
	return node;
}

static struct resolution resolve_directory(struct access_tree *tree, const char *path,
                                           size_t length, unsigned lookup)
{
	struct resolution *cached = map_get_bytes(&tree->directories, path, length);
	struct resolution result = {0};

	/* A missing directory may have been created since it was cached. */
	if (cached && (cached->directory->type == DT_DIR || lookup & TREE_MISSING))
		return *cached;
	result.directory =
		walk_path(tree, tree->root, path, path + length, lookup, &result.symlinks);
	if (result.directory && !cached) {
		cached = arena_new(tree->arena, struct resolution);
		map_put(tree->arena, &tree->directories, arena_copy(tree->arena, path, length),
		        cached);
	}
	if (result.directory)
		*cached = result;
	return result;
}

struct access *access_tree_resolve(struct access_tree *tree, const char *path, unsigned lookup)
{
	if (*path != '/')
		return NULL;

	const char *name = path_get_name(path);
	struct resolution result = resolve_directory(tree, path, (size_t)(name - path), lookup);
	struct access *access = walk_path(tree, result.directory, name, strchr(name, '\0'), lookup,
	                                  &result.symlinks);

	if (access && result.symlinks && !access->alias)
		access->alias = arena_strdup(tree->arena, path);
	return access;
}

static void replace_node(struct access_tree *tree, struct access *access, uint8_t type,
                         const char *link)
{
	if (access == tree->root)
		return;
	if (access->type == DT_DIR || type == DT_DIR || access->link || link)
		clear_dirfd_cache(tree);
	if (access->link || link)
		tree->directories = (struct map){0};
	access->type = type;
	access->link = link;
	access->replaced = access->examined = true;
}

void access_tree_create(struct access_tree *tree, struct access *access, uint8_t type,
                        const char *link)
{
	replace_node(tree, access, type, link);
	access_tree_use(tree, access, USE_WRITE);
}

void access_tree_remove(struct access_tree *tree, struct access *access)
{
	access_tree_use(tree, access, USE_DELETE);
	replace_node(tree, access, DT_UNKNOWN, NULL);
}

static void move_children(struct access_tree *tree, struct access *from, struct access *to)
{
	for (struct access *child = from->first_child; child; child = child->next_sibling) {
		const char *name = path_get_name(child->path);
		struct access *moved = get_child(tree, to, name, strlen(name));

		if (!moved || (child->replaced && child->type == DT_UNKNOWN))
			continue;
		if (child->replaced) {
			access_tree_create(tree, moved, child->type, child->link);
			access_tree_remove(tree, child);
		} else if (child->prior_uses) {
			/* A moved input is still an input. */
			moved->replaced = moved->examined = false;
			access_tree_use(tree, moved, child->prior_uses);
			examine_node(tree, moved, 0);
		}
		/* The child may be a symlink that was moved before lstat() could see it. */
		if (!child->replaced && !child->link &&
		    (child->prior_uses & ~USE_STAT || child->first_child)) {
			examine_node(tree, moved, 0);
			if (moved->link)
				tree->unresolved_link = child;
		}
		move_children(tree, child, moved);
	}
}

void access_tree_rename(struct access_tree *tree, struct access *from, struct access *to)
{
	if (path_below(to->path, from->path) || path_below(from->path, to->path))
		return;
	if (!from->replaced)
		access_tree_use(tree, from, from->type == DT_DIR ? USE_STAT : USE_READ);
	move_children(tree, from, to);
	/* `from` has no type if it was renamed before lstat() ran. */
	access_tree_create(tree, to, from->type ?: (from->first_child ? DT_DIR : DT_REG),
	                   from->link);
	access_tree_remove(tree, from);
}

void access_tree_exchange(struct access_tree *tree, struct access *a, struct access *b)
{
	struct access *temporary =
		add_node(tree, NULL, arena_printf(tree->arena, "%zu", tree->by_path.count));

	access_tree_rename(tree, a, temporary);
	access_tree_rename(tree, b, a);
	access_tree_rename(tree, temporary, b);
}

/* The seccomp tracer logs a call before it runs, so a logged change may have failed. */
static void confirm_change(struct access *access, int64_t started)
{
	struct stat status;

	if (lstat(access->path, &status))
		return;
	access->final_type = (uint8_t)IFTODT(status.st_mode);
	if (access->uses & USE_DELETE && access->type == DT_UNKNOWN) {
		access->type = access->final_type;
		access->uses &= ~USE_DELETE;
		/* If the command also wrote it, the log has dropped a second creation as a
		 * duplicate. */
		if (access->prior_uses & USE_DELETE && !(access->uses & USE_WRITE)) {
			access->replaced = false;
			access->prior_uses = access->uses |= USE_STAT;
		}
	}
	if (access->uses & USE_ANY_CHANGE && status.st_ctim.tv_nsec &&
	    timespec_to_ns(status.st_ctim) < started) {
		access->noop_uses = access->uses & USE_ANY_CHANGE;
		access->prior_uses = access->uses &= ~USE_ANY_CHANGE;
		access->replaced = false;
	}
}

/* Python reads "DIR/__pycache__/NAME.TAG.pyc" in place of "DIR/NAME.py", which it only stats. */
static void mark_python_source_read(struct access_tree *tree, const struct access *bytecode)
{
	const char *name = path_get_name(bytecode->path);

	if (strcmp(path_get_name(bytecode->parent->path), "__pycache__") != 0)
		return;
	name = arena_printf(tree->arena, "%.*s.py", (int)strcspn(name, "."), name);

	struct access *source = get_child(tree, bytecode->parent->parent, name, strlen(name));

	if (source && !(source->uses & USE_ANY_CHANGE))
		source->prior_uses |= USE_READ;
}

accesses access_tree_finish(struct access_tree *tree)
{
	vector_each (access, &tree->used)
		if ((*access)->uses & USE_ANY_CHANGE)
			confirm_change(*access, tree->started);
	vector_each (access, &tree->used)
		if ((*access)->uses & USE_READ && text_ends_with((*access)->path, ".pyc"))
			mark_python_source_read(tree, *access);
	clear_dirfd_cache(tree);
	map_discard(&tree->by_path);
	return (accesses){(const struct access **)tree->used.items, tree->used.count};
}
