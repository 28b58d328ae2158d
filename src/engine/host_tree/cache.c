#include "engine/host_tree/cache.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/file.h>

#include "base/boot_id.h"
#include "base/fnv.h"
#include "base/io.h"
#include "base/text/affix.h"
#include "data/engine/host_tree/directories.list.h"
#include "data/engine/host_tree/etc_rules.list.h"
#include "data/engine/host_tree/inputs.list.h"
#include "data/engine/host_tree/stock_files.txt.h"
#include "engine/host_layers.h"
#include "engine/host_tree/contents.h"
#include "engine/private_files.h"
#include "fs/path.h"
#include "fs/remove.h"
#include "fs/transfer/fingerprint.h"
#include "fs/walk.h"
#include "host/home.h"
#include "host/scratch.h"
#include "image/store/store.h"
#include "version.h"

#define ROOT "root"
#define MANIFEST "manifest"
#define MAX_MANIFEST_SIZE (1U << 20)
/* These two are in a sandbox's directory. */
#define PIN_LINK "host-tree"
#define UNFINISHED "host-tree.new"

#define QUOTE(...) #__VA_ARGS__
#define TEXT_OF(...) QUOTE(__VA_ARGS__)

struct tree_name {
	char text[32];
};

static void manifest_codec(struct wire *wire, void *object)
{
	struct host_tree *tree = object;

	wire_u64(wire, &tree->digest);
	wire_strlist(wire, &tree->mounts);
	WIRE_ARRAY(wire, plan_node_codec, tree->owned, tree->owned_count);
	wire_strlist(wire, &tree->programs);
}

void host_tree_release(struct host_tree *tree)
{
	free(tree->root);
	wire_free(manifest_codec, tree);
}

/* A layer is used only during the boot that wrote it, so it does not have to be synced. */
static struct tree_name current_name(uid_t owner)
{
	static const char *const inputs[] = { DATA_INPUTS };
	static const char rules[] =
		VITRO_VERSION DATA_STOCK_FILES_SHA256 TEXT_OF(DATA_DIRECTORIES, DATA_ETC_RULES);
	uint64_t key = digest_add(DIGEST_START, rules, sizeof(rules));
	struct tree_name name;
	const struct boot_id boot = read_boot_id();
	struct stat st;

	key = digest_add(key, boot.text, strlen(boot.text));
	for (size_t i = 0; i < ARRAY_SIZE(inputs); i++) {
		if (stat(inputs[i], &st) < 0)
			continue;
		key = digest_add(key, &st.st_ino, sizeof(st.st_ino));
		key = digest_add(key, &st.st_size, sizeof(st.st_size));
		key = digest_add(key, &st.st_ctim, sizeof(st.st_ctim));
	}
	snprintf(name.text, sizeof(name.text), "%u-%016" PRIx64, owner, key);
	return name;
}

static int write_file(int dir, const char *name, const struct buffer *content,
		      struct timespec mtime)
{
	AUTO_CLOSE int fd = openat(dir, name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);

	TRY(fd);
	TRY(write_all(fd, content->data, content->size));
	return mtime.tv_sec ? futimens(fd, (struct timespec[]){ mtime, mtime }) : 0;
}

static int create_file(int root, const struct host_file *file, uid_t owner)
{
	const char *name = file->path[1] ? file->path + 1 : ".";

	if (S_ISLNK(file->mode))
		TRY(symlinkat(file->content.data, root, name));
	else if (S_ISREG(file->mode))
		TRY(write_file(root, name, &file->content, file->mtime));
	else if (file->path[1])
		TRY(mkdirat(root, name, 0700));
	if (owner)
		TRY(fchownat(root, name, owner + file->uid, owner + file->gid,
			     AT_SYMLINK_NOFOLLOW));
	return S_ISLNK(file->mode) ? 0 : fchmodat(root, name, file->mode & 07777, 0);
}

static bool has_other_owner_within(const struct host_files *files, const struct host_file *top)
{
	for (const struct host_file *file = top;
	     file < files->items + files->count && starts_with(file->path, top->path); file++)
		if ((file->uid || file->gid) && path_is_within(file->path, top->path))
			return true;
	return false;
}

static int describe_file(const struct host_files *files, const struct host_file *file,
			 struct host_tree *tree)
{
	static const struct fingerprint_key key = { { 0, 0 } };
	const uint64_t fields[] = { file->mode, file->uid, file->gid,
				    (uint64_t)file->mtime.tv_sec };
	struct plan_node *node;

	tree->digest = digest_add(tree->digest, fields, sizeof(fields));
	tree->digest = digest_add(tree->digest, file->path, strlen(file->path));
	tree->digest = fingerprint_bytes(&key, tree->digest, buffer_text(&file->content),
					 file->content.size);
	if (!has_other_owner_within(files, file))
		return 0;
	if (!(node = ARRAY_ADD(tree->owned, tree->owned_count)))
		return -1;
	*node = (struct plan_node){ strdup(file->path), file->mode, .uid = file->uid,
				    .gid = file->gid };
	return node->path ? 0 : -1;
}

static int write_tree(int dir, const struct host_files *files, uid_t owner, struct host_tree *tree)
{
	const struct host_file top = { (char *)"/", .mode = S_IFDIR | 0755 };
	AUTO_BUFFER struct buffer manifest = { 0 };
	AUTO_CLOSE int root = -1;

	TRY(remove_tree(dir, UNFINISHED));
	TRY(root = make_dirs_in_root(dir, UNFINISHED "/" ROOT, 0700));
	TRY(create_file(root, &top, owner));
	for (size_t i = 0; i < files->count; i++) {
		TRY(create_file(root, &files->items[i], owner));
		TRY(describe_file(files, &files->items[i], tree));
	}
	TRY(wire_encode(manifest_codec, tree, &manifest));
	return write_file(dir, UNFINISHED "/" MANIFEST, &manifest, (struct timespec){ 0 });
}

static int read_manifest(int cache, const char *name, struct host_tree *tree)
{
	AUTO_BUFFER struct buffer bytes = { 0 };
	char path[sizeof(struct tree_name) + sizeof(MANIFEST)];

	snprintf(path, sizeof(path), "%s/" MANIFEST, name);
	TRY(read_file(cache, path, MAX_MANIFEST_SIZE, &bytes));
	return wire_decode(manifest_codec, tree, bytes.data, bytes.size);
}

static int list_execute_only(struct strlist *programs)
{
	AUTO_WALK struct walk walk = { 0 };
	struct walk_entry entry;
	int found;

	if (walk_start(&walk, AT_FDCWD, "/usr/bin") < 0)
		return is_inaccessible(errno) ? 0 : -1;
	while ((found = walk_next(&walk, &entry)) > 0) {
		walk_skip(&walk);
		if (entry.event == WALK_ENTRY && is_execute_only_setuid(entry.st.st_mode))
			TRY(strlist_take(programs, format_text("/usr/bin/%s", entry.name)));
	}
	return found;
}

/* It is written in the sandbox's directory, so whatever a kill leaves goes with the sandbox. */
static int prepare(int cache, const char *name, uid_t owner, int dir, struct host_tree *tree,
		   struct vitro_error *err)
{
	AUTO_HOST_FILES struct host_files files = { 0 };

	/* What has the name now has lost its manifest. */
	if (faccessat(cache, name, F_OK, 0) == 0)
		TRY(scratch_discard(cache, name, err));
	TRY(host_contents_collect(&files, &tree->mounts, err));
	if (list_execute_only(&tree->programs) < 0 || write_tree(dir, &files, owner, tree) < 0 ||
	    renameat(dir, UNFINISHED, cache, name) < 0)
		return error_from_errno(err, "cannot store the files of the image host");
	return 0;
}

static int list_pins(const char *part, const struct strlist *gone, struct strlist *pins,
		     struct vitro_error *err)
{
	AUTO_STRLIST struct strlist ids = { 0 };
	AUTO_CLOSE int dir = home_open(part, err);
	int status;

	TRY(dir);
	status = directory_entries(dir, ".", &ids);
	for (size_t i = 0; i < ids.count && status == 0; i++) {
		char link[NAME_MAX + sizeof("/" PIN_LINK)];
		struct tree_name name = { "" };

		if (strlist_has(gone, ids.items[i]))
			continue;
		snprintf(link, sizeof(link), "%s/" PIN_LINK, ids.items[i]);
		if (readlinkat(dir, link, name.text, sizeof(name.text) - 1) > 0)
			status = strlist_add(pins, name.text);
		else if (errno != ENOENT && errno != ENOTDIR)
			status = -1;
	}
	return status < 0 ? error_from_errno(err, "cannot list the sandboxes") : 0;
}

static bool is_current(const char *name)
{
	return strcmp(current_name((uid_t)strtoul(name, NULL, 10)).text, name) == 0;
}

static int list_unused(int cache, const struct strlist *gone, bool keeps_current,
		       struct strlist *unused, struct vitro_error *err)
{
	AUTO_STRLIST struct strlist names = { 0 }, pins = { 0 };

	if (directory_entries(cache, ".", &names) < 0)
		return error_from_errno(err, "cannot list the layers of the image host");
	/* A starting sandbox's directory moves from the first of these to the second. */
	TRY(list_pins(SCRATCH_PART, gone, &pins, err));
	TRY(list_pins(SANDBOXES_PART, gone, &pins, err));
	for (size_t i = 0; i < names.count; i++)
		if (!strlist_has(&pins, names.items[i]) &&
		    !(keeps_current && is_current(names.items[i])) &&
		    strlist_add(unused, names.items[i]) < 0)
			return error_no_memory(err);
	return 0;
}

/* Needs the exclusive lock. Unless `newest` is NULL, only its owner's layers are discarded. */
static int discard_unused(int cache, const char *newest, bool keeps_current,
			  struct vitro_error *err)
{
	AUTO_STRLIST struct strlist names = { 0 };

	TRY(list_unused(cache, &(struct strlist){ 0 }, keeps_current, &names, err));
	for (size_t i = 0; i < names.count; i++)
		if (!newest || strncmp(names.items[i], newest, strcspn(newest, "-") + 1) == 0)
			TRY(scratch_discard(cache, names.items[i], err));
	return 0;
}

static int lock(int cache, int operation, struct vitro_error *err)
{
	if (TEMP_FAILURE_RETRY(flock(cache, operation)) < 0)
		return error_from_errno(err, "cannot lock the layers of the image host");
	return 0;
}

/* A child of another thread may share the descriptor, so closing it might not release the lock. */
static void unlock_and_close(int *cache)
{
	if (*cache >= 0)
		flock(*cache, LOCK_UN);
	close_fd(cache);
}

static int pin(int dir, const char *name, struct vitro_error *err)
{
	if (symlinkat(name, dir, PIN_LINK) == 0 ||
	    (errno == EEXIST && unlinkat(dir, PIN_LINK, 0) == 0 &&
	     symlinkat(name, dir, PIN_LINK) == 0))
		return 0;
	return error_from_errno(err, "cannot pin the files of the image host");
}

static int find_root(const char *name, struct host_tree *tree, struct vitro_error *err)
{
	AUTO_FREE char *home = NULL;
	AUTO_FREE char *path = NULL;

	TRY(home_path(&home, err));
	if (!(path = format_text("%s/" HOST_PART "/%s/" ROOT, home, name)) ||
	    !(tree->root = realpath(path, NULL)))
		return with_hint(error_from_errno(err, "cannot find the files of the image host"),
				 err, "run `vitro image prune`");
	return 0;
}

int host_tree_acquire(uid_t owner, int dir, struct host_tree *tree, struct vitro_error *err)
{
	const struct tree_name name = current_name(owner);
	AUTO(unlock_and_close) int cache = home_open(HOST_PART, err);
	bool is_new = false;

	TRY(cache);
	TRY(lock(cache, LOCK_SH, err));
	if (read_manifest(cache, name.text, tree) < 0) {
		TRY(lock(cache, LOCK_EX, err));
		is_new = read_manifest(cache, name.text, tree) < 0;
	}
	/* Any other failure says nothing about a layer that sandboxes may be running on. */
	if (is_new && errno != ENOENT && errno != EPROTO)
		return error_from_errno(err, "cannot read the manifest of the image host");
	if (is_new)
		TRY(prepare(cache, name.text, owner, dir, tree, err));
	TRY(pin(dir, name.text, err));
	if (is_new)
		discard_unused(cache, name.text, false, NULL);
	return find_root(name.text, tree, err);
}

int host_tree_prune(bool keeps_current, struct vitro_error *err)
{
	AUTO(unlock_and_close) int cache = home_open(HOST_PART, err);

	TRY(cache);
	TRY(lock(cache, LOCK_EX, err));
	return discard_unused(cache, NULL, keeps_current, err);
}

int host_tree_list_unused(const struct strlist *gone, struct strlist *paths,
			  struct vitro_error *err)
{
	AUTO_CLOSE int cache = home_open(HOST_PART, err);
	AUTO_STRLIST struct strlist names = { 0 };

	TRY(cache);
	TRY(list_unused(cache, gone, true, &names, err));
	for (size_t i = 0; i < names.count; i++)
		if (strlist_take(paths, format_text(HOST_PART "/%s", names.items[i])) < 0)
			return error_no_memory(err);
	return 0;
}
