#include "project/git_copy.h"

#include <endian.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <zlib.h>

#include "base/dlopen.h"
#include "base/secrets/userinfo.h"
#include "base/text/ascii.h"
#include "base/text/glob.h"
#include "data/project/git_settings.words.h"
#include "fs/path.h"
#include "fs/walk.h"
#include "project/git_dir.h"
#include "project/patterns.h"

/* The same limit as Git's. */
#define MAX_ALTERNATE_DEPTH 5

/* Other tools keep tokens and keys in .git, so only the names that Git needs are copied. */
static const char shared_names[] = "refs packed-refs reftable logs info hooks shallow description "
				   "rr-cache lfs annex";
static const char own_names[] = "*HEAD MERGE_* *_MSG AUTO_MERGE BISECT_* index sharedindex.* "
				"rebase-merge rebase-apply sequencer";
static const char credential_names[] = "git-crypt *credential* *cookie* *token*";
static const char skipped_paths[] = "*.lock annex/creds lfs/tmp";
/* These are in a shared directory, but belong to the main worktree. */
static const char main_paths[] = "logs/HEAD info/sparse-checkout refs/bisect refs/worktree";
/* Git records the URL of a fetch or a pull in these. */
static const char paths_with_urls[] = "logs/* FETCH_HEAD *_MSG";

static const char repository_settings[] = DATA_GIT_SETTINGS;
static const char global_settings[] = "user.name user.email author.* committer.* core.autocrlf "
				      "core.eol filter.lfs.clean filter.lfs.smudge";
static const char credential_settings[] = "credential.* *.extraheader *.cookiefile *token* *pass*";
/* These describe where the host keeps things, which the copy keeps elsewhere. */
static const char layout_settings[] = "core.bare core.worktree include* extensions.*worktree*";

struct listing {
	struct git_copy *copy;
	const char *top; /* the .git directory, relative to the project */
	const char *shared_top;
	struct gitdir repository;
};

static void git_file_release(struct git_file *file)
{
	free(file->path);
	free(file->host_path);
	buffer_release(&file->text);
}

void git_copy_release(struct git_copy *copy)
{
	while (copy->count > 0)
		git_file_release(&copy->files[--copy->count]);
	free(take_pointer(&copy->files));
}

static bool is_included(const struct git_copy *copy, const char *path)
{
	return patterns_match(&copy->settings->includes, path, true);
}

/* Where two files get the same path, the one that was added first is kept. */
static struct git_file *add_file(struct git_copy *copy, const char *top, const char *path)
{
	struct git_file *file = ARRAY_ADD(copy->files, copy->count);

	if (!file || !(file->path = format_text("%s%s%s", top, *path ? "/" : "", path)))
		return NULL;
	file->order = copy->count;
	return file;
}

/* Takes over `text`. */
static int add_text(struct git_copy *copy, const char *top, const char *path, struct buffer *text)
{
	struct git_file *file = add_file(copy, top, path);

	if (!file)
		return -1;
	file->st = (struct stat){ .st_mode = S_IFREG | 0644, .st_size = (off_t)text->size };
	file->text = *text;
	*text = (struct buffer){ 0 };
	return 0;
}

static int add_entry(struct git_copy *copy, const char *top, const char *host_top,
		     const struct walk_entry *entry)
{
	struct git_file *file = add_file(copy, top, entry->path);

	if (!file || !(file->host_path = path_clean(host_top, entry->path)))
		return -1;
	file->st = entry->st;
	return 0;
}

static int add_directory(struct listing *listing, const char *top, const char *path)
{
	struct git_file *file = add_file(listing->copy, top, path);

	if (!file || !(file->host_path = strdup(listing->repository.own)))
		return -1;
	return stat(file->host_path, &file->st);
}

/* A name alone, as in ssh://git@host, is kept only for SSH: elsewhere it is often a token. */
static int remove_logins(struct slice text, struct buffer *out)
{
	const char *copied = text.at;

	TRY(buffer_reserve(out, text.size + 1));
	for (const char *at = text.at; at < slice_end(text);) {
		struct slice login;

		if (!find_url_userinfo(at, &login)) {
			at += strlen(at) + 1;
			continue;
		}
		at = slice_end(login) + 1;
		if (login.at - text.at >= 6 && starts_with(login.at - 6, "ssh://") &&
		    !slice_find(login, ":"))
			continue;
		TRY(buffer_append(out, copied, (size_t)(login.at - copied)));
		copied = at;
	}
	return buffer_append(out, copied, (size_t)(slice_end(text) - copied));
}

/*
 * A reftable's reflogs are compressed, so they are all removed. They are its last section, and the
 * footer ends with their two offsets and a checksum.
 */
static int remove_reflogs(struct slice table, struct buffer *out)
{
	const size_t header_size = table.size > 4 && table.at[4] == 1 ? 24 : 28;
	const size_t footer_size = header_size + 44;
	struct {
		DYNAMIC_POINTER(crc32)
	} zlib;
	unsigned char *footer;
	uint64_t start;
	uint32_t checksum;

	if (table.size < header_size + footer_size)
		return 0;
	memcpy(&start, slice_end(table) - 20, sizeof(start));
	start = table.at[header_size] == 'g' ? header_size : be64toh(start);
	if (start == 0 || start > table.size - footer_size)
		start = table.size - footer_size;
	if (dynamic_load("libz.so.1", DYNAMIC_NAME(crc32), &zlib, NULL) < 0)
		return errno = ELIBACC, -1;
	TRY(buffer_append(out, table.at, start));
	TRY(buffer_append(out, slice_end(table) - footer_size, footer_size));
	footer = (unsigned char *)out->data + start;
	memset(footer + footer_size - 20, 0, 16);
	checksum = htobe32((uint32_t)zlib.crc32(0, footer, (unsigned)footer_size - 4));
	memcpy(footer + footer_size - 4, &checksum, sizeof(checksum));
	return 0;
}

static int add_without_logins(struct git_copy *copy, const char *top, const char *host_top,
			      const struct walk_entry *entry)
{
	const bool is_table = fnmatch("reftable/*.[rl][eo][fg]", entry->path, 0) == 0;
	AUTO_BUFFER struct buffer text = { 0 };
	AUTO_BUFFER struct buffer cleaned = { 0 };

	if (!S_ISREG(entry->st.st_mode) ||
	    (!is_table && !matches_any_nocase(entry->path, paths_with_urls)))
		return add_entry(copy, top, host_top, entry);
	TRY(read_git_file(host_top, entry->path, O_NOFOLLOW, &text));
	TRY((is_table ? remove_reflogs
		      : remove_logins)((struct slice){ buffer_text(&text), text.size }, &cleaned));
	/* The text is used even if it is the same, since the host may add a login at any moment. */
	TRY(add_text(copy, top, entry->path, &cleaned));
	copy->files[copy->count - 1].st.st_mtim = entry->st.st_mtim;
	return 0;
}

/* Returns like walk_next(), but gives only what can be copied. */
static int next_entry(struct walk *walk, struct walk_entry *entry)
{
	int status;

	while ((status = walk_next(walk, entry)) > 0) {
		if (entry->event == WALK_UNREADABLE)
			return errno = entry->cause, -1;
		if (entry->event == WALK_ENTRY &&
		    (S_ISREG(entry->st.st_mode) || S_ISDIR(entry->st.st_mode) ||
		     S_ISLNK(entry->st.st_mode)))
			break;
	}
	return status;
}

static int is_wanted(const struct listing *listing, const char *top, bool is_own,
		     const struct walk_entry *entry)
{
	AUTO_FREE char *path = NULL;

	if (matches_any_nocase(entry->path, skipped_paths) ||
	    (!is_own && matches_any_nocase(entry->path, main_paths)))
		return false;
	if (entry->depth > 0 || matches_any_nocase(entry->name, shared_names) ||
	    (is_own && matches_any_nocase(entry->name, own_names)))
		return true;
	if (!matches_any_nocase(entry->name, credential_names))
		return false;
	if (!(path = format_text("%s/%s", top, entry->name)))
		return -1;
	return is_included(listing->copy, path) ? 1 : strlist_add(listing->copy->left_out, path);
}

static int add_metadata(struct listing *listing, const char *top, const char *host_top)
{
	AUTO_WALK struct walk walk = { 0 };
	struct walk_entry entry;
	int status;

	TRY(walk_start(&walk, AT_FDCWD, host_top));
	while ((status = next_entry(&walk, &entry)) > 0) {
		TRY(status = is_wanted(listing, top, host_top == listing->repository.own, &entry));
		if (status)
			TRY(add_without_logins(listing->copy, top, host_top, &entry));
		else
			walk_skip(&walk);
	}
	return status;
}

/* An alternate can name any directory, so nothing else is taken from one. */
static bool is_object(const struct walk_entry *entry)
{
	const size_t digits = strspn(entry->name, DIGITS "abcdef");

	if (entry->depth == 0)
		return S_ISDIR(entry->st.st_mode) &&
		       ((digits == 2 && !entry->name[2]) || strcmp(entry->name, "pack") == 0);
	return S_ISREG(entry->st.st_mode) &&
	       (starts_with(entry->path, "pack/")
			? matches_any_nocase(entry->name, "[!.]*.pack [!.]*.idx [!.]*.promisor")
			: digits >= 38 && !entry->name[digits]);
}

/* A downloaded .git could name any repository of the user's, in an alternate or a link. */
static int may_take_objects(const struct listing *listing, const char *top, const char *directory)
{
	struct git_copy *copy = listing->copy;
	AUTO_FREE char *path = format_text("%s/info/alternates", top);

	if (!path)
		return -1;
	if (path_is_within(directory, listing->repository.common) ||
	    path_is_within(directory, copy->settings->source) || is_included(copy, path))
		return 1;
	return strlist_has(copy->left_out, path) ? 0 : strlist_add(copy->left_out, path);
}

static int add_objects(const struct listing *listing, const char *top, const char *directory,
		       const char *name, struct strlist *seen, unsigned depth)
{
	AUTO_FREE char *path = format_text("%s/%s", *name == '/' ? "" : directory, name);
	AUTO_FREE char *real = path ? realpath(path, NULL) : NULL;
	AUTO_BUFFER struct buffer alternates = { 0 };
	AUTO_WALK struct walk walk = { 0 };
	struct walk_entry entry;
	int status;

	if (!real || strlist_has(seen, real) || depth > MAX_ALTERNATE_DEPTH)
		return real || is_inaccessible(errno) ? 0 : -1;
	if ((status = may_take_objects(listing, top, real)) <= 0)
		return status;
	TRY(strlist_add(seen, real));
	TRY(walk_start(&walk, AT_FDCWD, real));
	while ((status = next_entry(&walk, &entry)) > 0) {
		if (is_object(&entry))
			TRY(add_entry(listing->copy, top, real, &entry));
		else
			walk_skip(&walk);
	}
	TRY(status);
	TRY(read_git_file(real, "info/alternates", 0, &alternates));
	for (char *rest = alternates.data, *line; (line = strsep(&rest, "\n"));)
		if (*line && *line != '#')
			TRY(add_objects(listing, top, real, line, seen, depth + 1));
	return 0;
}

/* A linked worktree inside the project borrows the objects, to save a copy of them. */
static int add_object_store(struct listing *listing)
{
	AUTO_FREE char *top = format_text("%s/objects", listing->shared_top);
	AUTO_FREE char *of_project = path_clean(listing->copy->settings->source, ".git");
	AUTO_STRLIST struct strlist seen = { 0 };
	AUTO_BUFFER struct buffer text = { 0 };

	if (!top || !of_project)
		return -1;
	TRY(add_directory(listing, top, ""));
	TRY(add_directory(listing, top, "info"));
	if (!strchr(listing->top, '/') || strcmp(listing->repository.common, of_project) != 0)
		return add_objects(listing, top, listing->repository.common, "objects", &seen, 0);
	for (const char *rest = top; *rest; rest = glob_next_name(rest))
		TRY(buffer_printf(&text, "../"));
	TRY(buffer_printf(&text, ".git/objects\n"));
	return add_text(listing->copy, top, "info/alternates", &text);
}

/* Returns 1 if the setting had credentials. A URL's query is a common place for a token. */
static int add_setting(struct gitconfig *config, const struct gitconfig_entry *entry,
		       const char *allowed)
{
	AUTO_BUFFER struct buffer key = { 0 };
	AUTO_BUFFER struct buffer value = { 0 };

	if (!matches_any_nocase(entry->key, allowed))
		return matches_any_nocase(entry->key, credential_settings);
	if (matches_any_nocase(entry->key, "url.*[?]*"))
		return 1;
	TRY(remove_logins(slice_of(entry->key), &key));
	TRY(remove_logins(slice_of(entry->value), &value));
	if (starts_with(value.data, "http"))
		buffer_resize(&value, strcspn(value.data, "?"));
	TRY(gitconfig_add(config, key.data, value.data));
	return key.size != strlen(entry->key) || value.size != strlen(entry->value);
}

static int add_config(struct listing *listing, const struct gitconfig *global)
{
	const struct gitconfig *local = &listing->repository.config;
	AUTO_FREE char *path = format_text("%s/config", listing->top);
	AUTO_GITCONFIG struct gitconfig config = { 0 };
	AUTO_BUFFER struct buffer text = { 0 };
	int had_credentials = 0;

	if (!path)
		return -1;
	for (size_t i = 0; i < global->count; i++)
		TRY(add_setting(&config, &global->entries[i], global_settings));
	TRY(gitconfig_add(&config, "core.bare", "false"));
	/* A repack would copy the whole history into the sandbox's changes. */
	TRY(gitconfig_add(&config, "gc.auto", "0"));
	TRY(gitconfig_add(&config, "maintenance.auto", "false"));
	for (const struct gitconfig_entry *entry = local->entries;
	     entry != local->entries + local->count; entry++) {
		if (!is_included(listing->copy, path))
			TRY(had_credentials |= add_setting(&config, entry, repository_settings));
		else if (!matches_any_nocase(entry->key, layout_settings))
			TRY(gitconfig_add(&config, entry->key, entry->value));
	}
	if (had_credentials)
		TRY(strlist_add(listing->copy->left_out, path));
	TRY(gitconfig_print(&config, &text));
	return add_text(listing->copy, listing->shared_top, "config", &text);
}

/* Without the user's own ignore rules, `git add -A` would commit their editor's files. */
static int add_excludes(struct listing *listing, const struct gitconfig *global)
{
	const char *setting = gitconfig_get(global, "core.excludesfile");
	AUTO_FREE char *path = setting ? gitconfig_path(listing->repository.work_tree, setting)
				       : gitconfig_user_file("ignore");
	AUTO_FREE char *info = path_clean(listing->repository.common, "info");
	AUTO_BUFFER struct buffer text = { 0 };

	if (!path || !info)
		return -1;
	TRY(read_git_file("", path, 0, &text));
	if (text.size == 0)
		return 0;
	TRY(buffer_append(&text, "\n", 1));
	TRY(read_git_file(info, "exclude", O_NOFOLLOW, &text));
	TRY(add_directory(listing, listing->shared_top, "info"));
	return add_text(listing->copy, listing->shared_top, "info/exclude", &text);
}

static int compare_files(const void *left, const void *right)
{
	const struct git_file *a = left, *b = right;
	const int by_path = strcmp(a->path, b->path);

	return by_path ? by_path : a->order < b->order ? -1 : 1;
}

static void sort_without_repeats(struct git_copy *copy)
{
	size_t kept = 0;

	qsort(copy->files, copy->count, sizeof(*copy->files), compare_files);
	for (size_t i = 0; i < copy->count; i++) {
		if (kept > 0 && strcmp(copy->files[kept - 1].path, copy->files[i].path) == 0)
			git_file_release(&copy->files[i]);
		else
			copy->files[kept++] = copy->files[i];
	}
	copy->count = kept;
}

static int list_repository(struct listing *listing)
{
	const struct gitdir *repository = &listing->repository;
	const bool is_linked = strcmp(repository->own, repository->common) != 0;
	/* Two stacks of reftables cannot share a directory. */
	const bool stays_linked = is_linked && gitdir_has_reftable(repository);
	AUTO_FREE char *shared_top =
		format_text("%s%s", listing->top, stays_linked ? "/common" : "");
	AUTO_GITCONFIG struct gitconfig global = { 0 };
	AUTO_BUFFER struct buffer link = { 0 };

	if (!(listing->shared_top = shared_top))
		return -1;
	TRY(add_directory(listing, listing->top, ""));
	TRY(add_directory(listing, shared_top, ""));
	TRY(add_directory(listing, shared_top, "refs"));
	if (stays_linked) {
		TRY(buffer_printf(&link, "common\n"));
		TRY(add_text(listing->copy, listing->top, "commondir", &link));
	}
	TRY(gitconfig_read_global(&global, repository->own));
	TRY(add_config(listing, &global));
	TRY(add_excludes(listing, &global));
	TRY(add_metadata(listing, listing->top, repository->own));
	if (is_linked)
		TRY(add_metadata(listing, shared_top, repository->common));
	TRY(add_object_store(listing));
	sort_without_repeats(listing->copy);
	return 0;
}

int git_copy_list(struct git_copy *copy, const char *dot_git, struct vitro_error *err)
{
	AUTO_FREE char *path = path_clean(copy->settings->source, dot_git);
	AUTO_FREE char *work_tree = path ? path_clean(path, "..") : NULL;
	struct listing listing = { .copy = copy, .top = dot_git };
	int status = work_tree ? gitdir_open(&listing.repository, work_tree) : -1;

	if (status > 0)
		status = listing.repository.is_confirmed || is_included(copy, dot_git)
				 ? list_repository(&listing)
				 : strlist_add(copy->left_out, dot_git);
	if (status < 0)
		status = with_hint(error_from_errno(err, "cannot read the repository of %s",
						    work_tree ? work_tree : dot_git),
				   err, "leave it out with --exclude %s", dot_git);
	gitdir_release(&listing.repository);
	return status;
}
