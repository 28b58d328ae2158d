#include "engine/native/host_secrets.h"

#include <fcntl.h>
#include <limits.h>
#include <string.h>

#include "base/io.h"
#include "base/missing.h"
#include "data/engine/host_package_configs.list.h"
#include "engine/credentials.h"
#include "engine/native/layout.h"
#include "fs/path.h"
#include "fs/walk.h"

#define MAX_CONFIG_SIZE (1U << 20)

/* The directories that usually hold keys. Unlike the rest, they are read at each start. */
static const char *const config_directories[] = { "/etc", "/local/etc" };

static const char *const config_files[] = { DATA_HOST_PACKAGE_CONFIGS };

/* `path` is relative to /usr. */
static int add_mask(struct native_plan *plan, enum mount_kind kind, const char *source,
		    const char *path)
{
	AUTO_FREE char *target = format_text("/usr%s", path);

	if (!target)
		return -1;
	return layout_is_masked(plan, target)
		       ? 0
		       : layout_mount(plan, kind, source, target, MOUNT_ATTR_RDONLY);
}

static int mask_private(struct native_plan *plan, const char *path, mode_t mode)
{
	return S_ISDIR(mode) ? add_mask(plan, MOUNT_EMPTY, "", path)
			     : add_mask(plan, MOUNT_FILE, "/dev/null", path);
}

static int mask_private_in(struct native_plan *plan, int usr, const char *top)
{
	AUTO_CLOSE int dir = open_resolved(usr, top + 1, O_PATH | O_DIRECTORY, RESOLVE_NO_SYMLINKS);
	AUTO_WALK struct walk walk = { 0 };
	struct walk_entry entry;
	int found;

	if (dir < 0)
		return is_inaccessible(errno) ? 0 : -1;
	TRY(fstat(dir, &entry.st));
	if (!is_public_mode(entry.st.st_mode))
		return mask_private(plan, top, entry.st.st_mode);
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
		TRY(path ? mask_private(plan, path, entry.st.st_mode) : -1);
	}
	return found;
}

/* The file's other settings are kept, because they name the mirrors that this machine uses. */
static int mask_credentials(struct native_plan *plan, const char *usr, const char *file)
{
	AUTO_BUFFER struct buffer text = { 0 }, kept = { 0 };
	AUTO_FREE char *real = NULL;
	struct stat st;

	if (stat(file, &st) < 0)
		return is_inaccessible(errno) ? 0 : -1;
	if (!S_ISREG(st.st_mode))
		return 0;
	if (!(real = realpath(file, NULL)))
		return -1;
	if (!path_is_within(real, usr))
		return 0;
	if (!is_public_mode(st.st_mode))
		return mask_private(plan, real + strlen(usr), st.st_mode);
	TRY(read_file(AT_FDCWD, file, MAX_CONFIG_SIZE, &text));
	TRY(credentials_remove(buffer_text(&text), &kept));
	return kept.size == text.size
		       ? 0
		       : add_mask(plan, MOUNT_TEXT, buffer_text(&kept), real + strlen(usr));
}

static int mask_submounts(struct native_plan *plan, const struct submounts *below)
{
	for (size_t i = 0; i < below->hidden_directories.count; i++)
		TRY(mask_private(plan, below->hidden_directories.items[i], S_IFDIR));
	for (size_t i = 0; i < below->hidden_files.count; i++)
		TRY(mask_private(plan, below->hidden_files.items[i], S_IFREG));
	return 0;
}

int host_secrets_mask(struct native_plan *plan, const char *usr, const struct submounts *below,
		      struct vitro_error *err)
{
	static const char *const prefixes[] = { "/usr", "/usr/local" };
	AUTO_CLOSE int dir = open(usr, O_PATH | O_DIRECTORY | O_CLOEXEC);

	for (size_t i = 0; i < ARRAY_SIZE(config_directories); i++)
		if (dir < 0 || mask_private_in(plan, dir, config_directories[i]) < 0)
			return error_from_errno(err, "cannot look for private files in /usr%s",
						config_directories[i]);
	if (mask_submounts(plan, below) < 0)
		return error_no_memory(err);
	for (size_t i = 0; i < ARRAY_SIZE(prefixes); i++) {
		for (size_t j = 0; j < ARRAY_SIZE(config_files); j++) {
			char file[PATH_MAX];

			stpcpy(stpcpy(file, prefixes[i]), config_files[j]);
			if (mask_credentials(plan, usr, file) < 0)
				return error_from_errno(err, "cannot look for credentials in %s",
							file);
		}
	}
	return 0;
}
