/*
 * A backup file is `struct header`, the path, the step's output, and the contents. The header is
 * written last, so a file with the magic number is complete. FILE.inode is a hard link to the
 * original.
 */
#include "undo/backup.h"

#include "base/file.h"
#include "base/path.h"

#include <fcntl.h>
#include <limits.h>
#include <stdio.h>

static const uint64_t MAGIC = 0x3170756b63616274;

struct header {
	uint64_t magic;
	struct stat original;
	int64_t saved_at_ns;
	uint32_t path_length, first_output_length;
	struct backup_flags flags;
};

static const char *get_hard_link_path(struct arena *arena, const struct backup *backup)
{
	return arena_printf(arena, "%s.inode", backup->file_path);
}

static bool is_original_inode(const struct backup *backup, const struct stat *status)
{
	return status->st_mode && status->st_dev == backup->original.st_dev &&
	       status->st_ino == backup->original.st_ino;
}

void backup_examine(struct backup *backup, const char *path, const char *first_output)
{
	*backup = (struct backup){.path = path,
	                          .first_output = first_output,
	                          .saved_at_ns = clock_get_ns(CLOCK_REALTIME)};
	backup->original = file_lstat(path);
}

static bool write_header(const struct backup *backup, int fd)
{
	const struct header header = {.magic = MAGIC,
	                              .original = backup->original,
	                              .saved_at_ns = backup->saved_at_ns,
	                              .path_length = (uint32_t)strlen(backup->path),
	                              .first_output_length = (uint32_t)strlen(backup->first_output),
	                              .flags = backup->flags};

	return pwrite(fd, &header, sizeof header, 0) == sizeof header;
}

static bool write_contents(struct backup *backup, int fd)
{
	SCOPED_ARENA(scratch);

	if (S_ISLNK(backup->original.st_mode)) {
		const char *target = path_read_link(&scratch, backup->path);

		backup->original.st_size = target ? (off_t)strlen(target) : 0;
		return target && file_write_all(fd, target, strlen(target));
	}
	if (!S_ISREG(backup->original.st_mode))
		return true;

	SCOPED_DESCRIPTOR source = open(backup->path, O_RDONLY | O_NOFOLLOW | O_CLOEXEC);

	backup->original.st_size = source < 0 ? -1 : file_copy_range(source, 0, INT64_MAX, fd);
	return backup->original.st_size >= 0;
}

bool backup_save(struct backup *backup, const char *file_path)
{
	SCOPED_ARENA(scratch);
	SCOPED_DESCRIPTOR fd = open(file_path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
	const char *names = arena_printf(&scratch, "%s%s", backup->path, backup->first_output);

	backup->file_path = file_path;
	backup->contents_offset = (int64_t)(sizeof(struct header) + strlen(names));
	return fd >= 0 && lseek(fd, sizeof(struct header), SEEK_SET) > 0 &&
	       file_write_all(fd, names, strlen(names)) && write_contents(backup, fd) &&
	       write_header(backup, fd);
}

/* Returns `length` bytes from `offset`, terminated; or NULL. */
static char *read_string(struct arena *arena, int fd, int64_t offset, size_t length)
{
	char *text = length < PATH_MAX ? arena_alloc(arena, length + 1) : NULL;

	return text && pread(fd, text, length, offset) == (ssize_t)length ? text : NULL;
}

bool backup_load(struct arena *arena, const char *file_path, struct backup *backup)
{
	SCOPED_DESCRIPTOR fd = open(file_path, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
	struct header header;

	if (fd < 0 || read(fd, &header, sizeof header) != sizeof header || header.magic != MAGIC)
		return false;
	*backup = (struct backup){
		.path = read_string(arena, fd, sizeof header, header.path_length),
		.first_output = read_string(arena, fd, (int64_t)sizeof header + header.path_length,
	                                    header.first_output_length),
		.original = header.original,
		.saved_at_ns = header.saved_at_ns,
		.flags = header.flags,
		.file_path = file_path,
		.contents_offset =
			(int64_t)sizeof header + header.path_length + header.first_output_length,
	};
	backup->has_hard_link = file_lstat(get_hard_link_path(arena, backup)).st_mode;
	return backup->path && *backup->path == '/' && backup->first_output &&
	       (!S_ISREG(header.original.st_mode) ||
	        lseek(fd, 0, SEEK_END) == backup->contents_offset + header.original.st_size);
}

void backup_save_flags(const struct backup *backup)
{
	SCOPED_DESCRIPTOR fd =
		backup->file_path ? open(backup->file_path, O_WRONLY | O_CLOEXEC) : -1;

	if (fd >= 0)
		write_header(backup, fd);
}

void backup_pin_inode(struct backup *backup)
{
	SCOPED_ARENA(scratch);
	const struct stat current = file_lstat(backup->path);

	if (backup->has_hard_link || backup->pinned_fd || S_ISDIR(current.st_mode) ||
	    !is_original_inode(backup, &current))
		return;
	backup->has_hard_link = !link(backup->path, get_hard_link_path(&scratch, backup));

	/* Across file systems, a descriptor can be linked again while another name remains. */
	if (!backup->has_hard_link && current.st_nlink > 1) {
		int fd = open(backup->path, O_PATH | O_NOFOLLOW | O_CLOEXEC);

		backup->pinned_fd = fd > 0 ? fd : 0;
	}
}

static const char *read_symlink_target(struct arena *arena, const struct backup *backup)
{
	SCOPED_DESCRIPTOR fd = open(backup->file_path, O_RDONLY | O_CLOEXEC);

	return read_string(arena, fd, backup->contents_offset, (size_t)backup->original.st_size);
}

static bool has_saved_bytes(const struct backup *backup)
{
	SCOPED_DESCRIPTOR saved = open(backup->file_path, O_RDONLY | O_CLOEXEC);
	SCOPED_DESCRIPTOR current = open(backup->path, O_RDONLY | O_NOFOLLOW | O_CLOEXEC);
	char expected[64 << 10], actual[sizeof expected];

	for (int64_t offset = 0, length; offset < backup->original.st_size; offset += length) {
		length = pread(saved, expected, sizeof expected, backup->contents_offset + offset);
		if (length <= 0 || pread(current, actual, (size_t)length, offset) != length ||
		    memcmp(expected, actual, (size_t)length) != 0)
			return false;
	}
	return true;
}

bool backup_matches(const struct backup *backup, const struct stat *current)
{
	SCOPED_ARENA(scratch);

	if ((current->st_mode ^ backup->original.st_mode) & S_IFMT)
		return false;
	if (S_ISREG(current->st_mode))
		return current->st_size == backup->original.st_size && has_saved_bytes(backup);
	if (!S_ISLNK(current->st_mode))
		return true;

	const char *expected = read_symlink_target(&scratch, backup);
	const char *actual = path_read_link(&scratch, backup->path);

	return expected && actual && !strcmp(expected, actual);
}

static bool write_saved_bytes(const struct backup *backup, const char *path, int open_flags)
{
	SCOPED_DESCRIPTOR saved = open(backup->file_path, O_RDONLY | O_CLOEXEC);
	SCOPED_DESCRIPTOR fd = open(path, O_WRONLY | O_NOFOLLOW | O_CLOEXEC | open_flags, 0600);

	return saved >= 0 && fd >= 0 &&
	       file_copy_range(saved, backup->contents_offset, INT64_MAX, fd) >= 0 &&
	       !ftruncate(fd, backup->original.st_size);
}

bool backup_export(const struct backup *backup, const char *destination)
{
	SCOPED_ARENA(scratch);

	if (S_ISREG(backup->original.st_mode))
		return write_saved_bytes(backup, destination, O_CREAT | O_EXCL);

	const char *target = read_symlink_target(&scratch, backup);

	return target && !symlink(target, destination);
}

/* Gives the original inode its name back. Returns false if it was not pinned. */
static bool relink_inode(const struct backup *backup)
{
	SCOPED_ARENA(scratch);

	if (backup->has_hard_link)
		return !rename(get_hard_link_path(&scratch, backup), backup->path);
	return backup->pinned_fd && (!unlink(backup->path) || errno == ENOENT) &&
	       !linkat(AT_FDCWD, arena_printf(&scratch, "/proc/self/fd/%d", backup->pinned_fd),
	               AT_FDCWD, backup->path, AT_SYMLINK_FOLLOW);
}

static bool restore_contents(const struct backup *backup, struct stat current, bool matches)
{
	const mode_t type = backup->original.st_mode & S_IFMT;

	if (S_ISDIR(type))
		return matches || !mkdir(backup->path, 0700);
	if (!is_original_inode(backup, &current) && relink_inode(backup)) {
		current = file_lstat(backup->path);
		matches = backup_matches(backup, &current);
	}

	/* Any other inode with several names may be a hard link to an unrelated file. */
	bool is_own_inode = is_original_inode(backup, &current) || current.st_nlink == 1;

	if (matches && is_own_inode)
		return true;
	if (S_ISREG(type) && S_ISREG(current.st_mode) && is_own_inode) {
		if (!(current.st_mode & S_IWUSR))
			chmod(backup->path, current.st_mode | S_IWUSR);
		if (write_saved_bytes(backup, backup->path, 0))
			return true;
	}
	unlink(backup->path);
	return S_ISREG(type) || S_ISLNK(type)
	               ? backup_export(backup, backup->path)
	               : !mknod(backup->path, type, backup->original.st_rdev);
}

bool backup_restore(const struct backup *backup, const struct stat *current, bool matches)
{
	const struct stat *original = &backup->original;

	if (!restore_contents(backup, *current, matches))
		return false;

	const struct stat restored = file_lstat(backup->path);

	/* Only root may give a file away, so a failure is no error. chown() clears set-id bits. */
	bool has_new_owner =
		(restored.st_uid != original->st_uid || restored.st_gid != original->st_gid) &&
		!lchown(backup->path, original->st_uid, original->st_gid);

	if ((has_new_owner || restored.st_mode != original->st_mode) &&
	    !S_ISLNK(original->st_mode) && chmod(backup->path, original->st_mode & ALLPERMS))
		return false;
	return S_ISDIR(original->st_mode) || backup_restore_mtime(backup);
}

bool backup_restore_mtime(const struct backup *backup)
{
	int64_t mtime_ns = timespec_to_ns(backup->original.st_mtim);

	return timespec_to_ns(file_lstat(backup->path).st_mtim) == mtime_ns ||
	       file_set_mtime_ns(backup->path, mtime_ns);
}

void backup_delete(struct backup *backup)
{
	SCOPED_ARENA(scratch);

	if (backup->has_hard_link)
		unlink(get_hard_link_path(&scratch, backup));
	if (backup->file_path)
		unlink(backup->file_path);
	if (backup->pinned_fd)
		close(backup->pinned_fd);
	backup->file_path = NULL;
	backup->has_hard_link = false;
	backup->pinned_fd = 0;
}
