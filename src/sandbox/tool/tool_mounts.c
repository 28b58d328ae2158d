#include "sandbox/tool/tool_mounts.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "base/fnv.h"
#include "base/io.h"
#include "base/text/affix.h"
#include "base/text/glob.h"
#include "data/sandbox/tool_credentials.words.h"
#include "engine/credentials.h"
#include "fs/path.h"
#include "fs/pending_file.h"
#include "fs/walk.h"
#include "host/home.h"
#include "sandbox/spec/mount_policy.h"
#include "sandbox/spec/spec.h"

/* This reaches lib/node_modules/npm/npmrc. Deeper down are only the packages' own files. */
#define SEARCHED_LEVELS 3
#define MAX_CONFIG_SIZE (1U << 20)

bool is_system_path(const char *path)
{
	static const char *const directories[] = { "/usr", "/bin",   "/sbin",
						   "/lib", "/lib64", "/etc/alternatives" };

	for (size_t i = 0; i < ARRAY_SIZE(directories); i++)
		if (path_is_within(path, directories[i]))
			return true;
	return false;
}

bool tool_is_visible(const struct sandbox_config *config, const char *path)
{
	for (size_t i = 0; i < config->share_count; i++) {
		const struct share *share = &config->shares[i];

		if (path_is_within(path, share->target) &&
		    (share->origin != SHARE_OF_USER || strcmp(share->source, share->target) == 0))
			return true;
	}
	return is_system_path(path);
}

struct stored_name {
	char text[32];
};

static struct stored_name name_for(const char *kind, const char *first, const char *second)
{
	const uint64_t digest = digest_add(DIGEST_START, first, strlen(first) + 1);
	struct stored_name name;

	snprintf(name.text, sizeof(name.text), "%016" PRIx64 ".%s",
		 digest_add(digest, second, strlen(second)), kind);
	return name;
}

/* Every user of the sandbox must be able to read it. Its directory keeps out the host's users. */
static int add_stored(struct sandbox_config *config, int dir, const char *name, const char *target,
		      enum share_origin origin, struct vitro_error *err)
{
	AUTO_FREE char *directory = realpath(path_of_fd(dir).text, NULL);
	AUTO_FREE char *source = directory ? path_clean(directory, name) : NULL;

	if (!source || fchmodat(dir, name, ends_with(name, ".text") ? 0644 : 0755, 0) < 0)
		return error_from_errno(err, "cannot make %s in vitro's home", name);
	return add_share(config, source, target, origin, err);
}

int tool_mount_link(struct sandbox_config *config, const char *directory, const char *name,
		    const char *target, struct vitro_error *err)
{
	const struct stored_name stored = name_for("link", name, target);
	AUTO_FREE char *link = format_text("%s/%s", stored.text, name);
	AUTO_CLOSE int dir = -1;

	if (tool_is_visible(config, directory))
		return 0;
	TRY(dir = home_open(TOOLS_PART, err));
	if (!link || (mkdirat(dir, stored.text, 0755) < 0 && errno != EEXIST) ||
	    (symlinkat(target, dir, link) < 0 && errno != EEXIST))
		return error_from_errno(err, "cannot make a link to %s in vitro's home", target);
	return add_stored(config, dir, stored.text, directory, SHARE_OF_VITRO, err);
}

/* Most programs take an empty file for a missing one, but Maven and Go do not. */
static int make_replacement(const struct walk_entry *entry, struct buffer *kept)
{
	AUTO_BUFFER struct buffer text = { 0 };

	if (strcmp(entry->name, "settings.xml") == 0)
		return buffer_printf(kept, "<settings/>\n");
	if (strcmp(entry->name, "go.env") != 0)
		return 0;
	TRY(read_file(entry->dir, entry->name, MAX_CONFIG_SIZE, &text));
	return credentials_remove(buffer_text(&text), kept);
}

/* A NULL `text` stands for an empty directory. */
static int mount_content(struct sandbox_config *config, const char *path, const char *text,
			 enum share_origin origin, struct vitro_error *err)
{
	const struct stored_name name = name_for(text ? "text" : "empty", text ? text : "", "");
	AUTO_CLOSE int dir = -1;

	if (tool_is_visible(config, path))
		return 0;
	TRY(dir = home_open(TOOLS_PART, err));
	if (faccessat(dir, name.text, F_OK, 0) < 0 &&
	    (text ? replace_file(dir, name.text, text, strlen(text))
		  : mkdirat(dir, name.text, 0755)) < 0 &&
	    errno != EEXIST)
		return error_from_errno(err, "cannot make %s in vitro's home", name.text);
	return add_stored(config, dir, name.text, path, origin, err);
}

int tool_mount_text(struct sandbox_config *config, const char *path, const char *text,
		    struct vitro_error *err)
{
	return mount_content(config, path, text, SHARE_OF_VITRO, err);
}

static int add_mask(struct sandbox_config *config, const char *top, const struct walk_entry *entry,
		    struct vitro_error *err)
{
	AUTO_FREE char *path = path_clean(top, entry->path);
	AUTO_BUFFER struct buffer text = { 0 };

	if (!path || (S_ISREG(entry->st.st_mode) && make_replacement(entry, &text) < 0))
		return error_from_errno(err, "cannot look for credentials in %s", top);
	return mount_content(config, path, S_ISDIR(entry->st.st_mode) ? NULL : buffer_text(&text),
			     SHARE_OF_MASK, err);
}

/* A symbolic link needs no mask, since it is resolved in the sandbox. A socket always does. */
static bool is_hidden(const struct walk_entry *entry, bool hides_private)
{
	const mode_t mode = entry->st.st_mode;

	if (S_ISLNK(mode))
		return false;
	return (!S_ISREG(mode) && !S_ISDIR(mode)) || (hides_private && !is_public_mode(mode)) ||
	       matches_any_nocase(entry->name, DATA_TOOL_CREDENTIALS);
}

static int mask_credentials(struct sandbox_config *config, const char *source, const char *target,
			    bool hides_private, struct vitro_error *err)
{
	AUTO_WALK struct walk walk = { 0 };
	struct walk_entry entry;
	int found = walk_start(&walk, AT_FDCWD, source);

	while (found >= 0 && (found = walk_next(&walk, &entry)) > 0) {
		const bool is_masked =
			entry.event == WALK_UNREADABLE
				? S_ISDIR(entry.st.st_mode)
				: entry.event == WALK_ENTRY && is_hidden(&entry, hides_private);

		if (is_masked)
			TRY(add_mask(config, target, &entry, err));
		if (entry.event == WALK_ENTRY && (is_masked || entry.depth + 1 == SEARCHED_LEVELS))
			walk_skip(&walk);
	}
	return found < 0 ? error_from_errno(err, "cannot look for credentials in %s", source) : 0;
}

int tool_mount(struct sandbox_config *config, const char *path, bool hides_private,
	       struct vitro_error *err)
{
	AUTO_FREE char *source = NULL;
	struct stat st;

	if (tool_is_visible(config, path))
		return 0;
	TRY(mount_policy_resolve_source(path, &source, err));
	if (stat(source, &st) < 0)
		return error_from_path(err, "cannot mount %s", source);
	/* The masks come first, so that a failure cannot leave the tree in the spec without them.
	 */
	if (S_ISDIR(st.st_mode))
		TRY(mask_credentials(config, source, path,
				     hides_private && is_public_mode(st.st_mode), err));
	return add_share(config, source, path, SHARE_OF_TOOL, err);
}

void tool_unmount_all(struct sandbox_config *config)
{
	size_t kept = 0;

	for (size_t i = 0; i < config->share_count; i++) {
		struct share *share = &config->shares[i];

		if (share->origin == SHARE_OF_USER) {
			config->shares[kept++] = *share;
			continue;
		}
		free(share->source);
		free(share->target);
	}
	config->share_count = kept;
}

static bool is_covered(const struct sandbox_config *config, const struct share *tree,
		       const char *path)
{
	for (size_t i = 0; i < config->share_count; i++)
		if (path_is_within(path, config->shares[i].target) &&
		    !path_is_within(tree->target, config->shares[i].target))
			return true;
	return false;
}

int tool_check_masks(const struct sandbox_config *config, struct vitro_error *err)
{
	for (size_t i = 0; i < config->share_count; i++) {
		const struct share *tree = &config->shares[i];
		AUTO(sandbox_config_release) struct sandbox_config now = { 0 };

		if (tree->origin != SHARE_OF_TOOL || access(tree->source, F_OK) < 0)
			continue;
		TRY(tool_mount(&now, tree->target, false, err));
		for (size_t j = 0; j < now.share_count; j++)
			if (now.shares[j].origin == SHARE_OF_MASK &&
			    !is_covered(config, tree, now.shares[j].target))
				return with_hint(
					error_set(err, VITRO_E_REFUSED,
						  "%s is new and may be a credential, but this "
						  "sandbox's mounts cannot change to hide it",
						  now.shares[j].target),
					err, "move it away, or make a new sandbox");
	}
	return 0;
}
