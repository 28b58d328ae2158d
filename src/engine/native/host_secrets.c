#include "engine/native/host_secrets.h"

#include <fcntl.h>
#include <string.h>
#include <sys/mount.h>

#include "base/io.h"
#include "engine/credentials.h"
#include "engine/native/layout.h"
#include "fs/path.h"
#include "fs/walk.h"

#define LARGEST_SETTINGS (1U << 20)

/* Where keys are kept. The rest of /usr is too large to search at each start. */
static const char *const settings_directories[] = { "/etc", "/local/etc" };

/* What a package manager that is installed in /usr or /usr/local reads for all users. */
static const char *const settings_files[] = {
	"/etc/npmrc",
	"/etc/yarnrc",
	"/etc/gemrc",
	"/etc/gitconfig",
	"/etc/pip.conf",
	"/pip.conf",
	"/lib/node_modules/npm/npmrc",
	"/share/pip/pip.conf",
	"/share/.yarnrc",
	"/share/maven/conf/settings.xml",
	"/go/go.env",
	"/cargo/config.toml",
	"/cargo/credentials.toml",
};

static bool is_out_of_reach(int cause)
{
	return cause == ENOENT || cause == ENOTDIR || cause == ELOOP || cause == EACCES;
}

/* `path` is from /usr. */
static int cover(struct native_plan *plan, enum mount_kind kind, const char *source,
		 const char *path)
{
	AUTO_FREE char *target = format_text("/usr%s", path);

	if (!target)
		return -1;
	return layout_covers(plan, target)
		       ? 0
		       : layout_mount(plan, kind, source, target, MOUNT_ATTR_RDONLY);
}

static int cover_private(struct native_plan *plan, const char *path, mode_t mode)
{
	return S_ISDIR(mode) ? cover(plan, MOUNT_EMPTY, "", path)
			     : cover(plan, MOUNT_FILE, "/dev/null", path);
}

static int cover_private_in(struct native_plan *plan, int usr, const char *top)
{
	AUTO_CLOSE int dir = open_resolved(usr, top + 1, O_PATH | O_DIRECTORY, RESOLVE_NO_SYMLINKS);
	AUTO_WALK struct walk walk = { 0 };
	struct walk_entry entry;
	int found;

	if (dir < 0)
		return is_out_of_reach(errno) ? 0 : -1;
	TRY(fstat(dir, &entry.st));
	if (!is_public_mode(entry.st.st_mode))
		return cover_private(plan, top, entry.st.st_mode);
	TRY(walk_start(&walk, dir, "."));
	while ((found = walk_next(&walk, &entry)) > 0) {
		AUTO_FREE char *path = NULL;

		if (entry.event == WALK_UNREADABLE) {
			errno = entry.cause;
			return -1;
		}
		if (entry.event == WALK_LEAVE || is_public_mode(entry.st.st_mode))
			continue;
		walk_skip(&walk);
		path = format_text("%s/%s", top, entry.path);
		TRY(path ? cover_private(plan, path, entry.st.st_mode) : -1);
	}
	return found;
}

/* Its other settings stay, since they name the mirrors that this machine uses. */
static int cover_credentials(struct native_plan *plan, const char *usr, const char *file)
{
	AUTO_BUFFER struct buffer text = { 0 }, kept = { 0 };
	AUTO_FREE char *real = NULL;
	struct stat st;

	if (stat(file, &st) < 0)
		return is_out_of_reach(errno) ? 0 : -1;
	if (!S_ISREG(st.st_mode))
		return 0;
	if (is_public_mode(st.st_mode)) {
		TRY(read_file(AT_FDCWD, file, LARGEST_SETTINGS, &text));
		TRY(credentials_remove(buffer_text(&text), &kept));
		if (kept.size == text.size)
			return 0;
	}
	if (!(real = realpath(file, NULL)))
		return -1;
	if (!path_is_within(real, usr))
		return 0;
	return is_public_mode(st.st_mode)
		       ? cover(plan, MOUNT_TEXT, buffer_text(&kept), real + strlen(usr))
		       : cover_private(plan, real + strlen(usr), st.st_mode);
}

static int cover_submounts(struct native_plan *plan, const struct submounts *below)
{
	for (size_t i = 0; i < below->hidden_directories.count; i++)
		TRY(cover_private(plan, below->hidden_directories.items[i], S_IFDIR));
	for (size_t i = 0; i < below->hidden_files.count; i++)
		TRY(cover_private(plan, below->hidden_files.items[i], S_IFREG));
	return 0;
}

int host_secrets_cover(struct native_plan *plan, const char *usr, const struct submounts *below,
		       struct vitro_error *err)
{
	static const char *const prefixes[] = { "/usr", "/usr/local" };
	AUTO_CLOSE int dir = open(usr, O_PATH | O_DIRECTORY | O_CLOEXEC);

	for (size_t i = 0; i < ARRAY_SIZE(settings_directories); i++)
		if (dir < 0 || cover_private_in(plan, dir, settings_directories[i]) < 0)
			return error_from_errno(err, "cannot look for private files in /usr%s",
						settings_directories[i]);
	if (cover_submounts(plan, below) < 0)
		return error_no_memory(err);
	for (size_t i = 0; i < ARRAY_SIZE(prefixes); i++) {
		for (size_t j = 0; j < ARRAY_SIZE(settings_files); j++) {
			char file[64];

			stpcpy(stpcpy(file, prefixes[i]), settings_files[j]);
			if (cover_credentials(plan, usr, file) < 0)
				return error_from_errno(err, "cannot look for credentials in %s",
							file);
		}
	}
	return 0;
}
