#include "project/scan.h"

#include <dirent.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>

#include "base/fnv.h"
#include "base/text/slice.h"
#include "fs/directory_stream.h"
#include "fs/mount_table.h"
#include "fs/path.h"
#include "host/home.h"
#include "project/compare.h"
#include "project/credentials.h"
#include "project/parallel_walk.h"
#include "project/patterns.h"

struct scanner {
	const struct project_request *request;
	struct scan *scan;
	struct strlist worktrees;
	struct stat home;
	dev_t device; /* of the project's top */
	uid_t user;
};

static void scanner_release(struct scanner *scanner)
{
	strlist_release(&scanner->worktrees);
}

static int cannot_read(const char *path, struct vitro_error *err)
{
	return error_from_path(err, "cannot read %.800s", path);
}

/* What the caller may not read is left out and named, and what has just gone is no error. */
static int skip_or_fail(struct parallel_walk *walk, const struct tree_place *place,
			struct vitro_error *err)
{
	const struct scanner *scanner = walk->context;

	if (place->depth > 0 && errno == EACCES)
		return parallel_walk_note(walk, &scanner->scan->unreadable, place->path, err);
	return place->depth > 0 && tree_is_gone(errno) ? 0 : cannot_read(place->host, err);
}

/* Returns 1 if the entry stays. */
static int apply_patterns(const struct project_settings *settings, const struct tree_place *parent,
			  struct tree_place *place)
{
	const bool is_directory = S_ISDIR(place->entry->mode);

	place->is_excluded = (parent->is_excluded ||
			      patterns_match(&settings->excludes, place->path, is_directory)) &&
			     !patterns_match(&settings->includes, place->path, is_directory);
	return !place->is_excluded ||
	       (is_directory && patterns_lead_into(&settings->includes, place->path));
}

/* Returns 1 if the entry stays. Most files need no place, and so no allocation. */
static int examine(struct parallel_walk *walk, const struct tree_place *parent, int dir,
		   struct project_entry *entry, struct vitro_error *err)
{
	const struct scanner *scanner = walk->context;
	const struct project_settings *settings = scanner->request->settings;
	AUTO_TREE_PLACE struct tree_place place = { 0 };
	struct stat st;
	int cause = 0;

	if (fstatat(dir, entry->name, &st, AT_SYMLINK_NOFOLLOW | AT_NO_AUTOMOUNT) < 0) {
		cause = errno;
	} else {
		if ((!S_ISREG(st.st_mode) && !S_ISDIR(st.st_mode) && !S_ISLNK(st.st_mode)) ||
		    is_same_file(&st, &scanner->home))
			return 0;
		project_entry_set_stat(entry, &st);
		if (S_ISREG(st.st_mode) && scanner->user != 0 &&
		    (st.st_uid != scanner->user || !(st.st_mode & S_IRUSR)) &&
		    faccessat(dir, entry->name, R_OK, AT_EACCESS) < 0 && errno == EACCES)
			cause = EACCES;
	}
	if (!cause && settings->excludes.count == 0)
		return 1;
	TRY(tree_place_child(parent, entry, &place, err));
	if (!apply_patterns(settings, parent, &place))
		return 0;
	errno = cause;
	return cause ? skip_or_fail(walk, &place, err) : 1;
}

static int read_entries(struct parallel_walk *walk, const struct tree_place *place, DIR *dir,
			struct vitro_error *err)
{
	struct project_entry *directory = place->entry;
	struct dirent *found;

	for (errno = 0; (found = readdir(dir)); errno = 0) {
		struct project_entry entry = { .name = found->d_name };
		struct project_entry *slot;
		int stays;

		if (strcmp(entry.name, ".") == 0 || strcmp(entry.name, "..") == 0)
			continue;
		TRY(stays = examine(walk, place, dirfd(dir), &entry, err));
		if (!stays)
			continue;
		if (!(slot = ARRAY_ADD(directory->children, directory->child_count)))
			return error_no_memory(err);
		*slot = entry;
		if (!(slot->name = strdup(entry.name)))
			return error_no_memory(err);
	}
	return errno ? cannot_read(place->host, err) : 0;
}

static int scan_directory(struct parallel_walk *walk, const struct tree_place *place,
			  struct vitro_error *err)
{
	struct scanner *scanner = walk->context;
	struct project_entry *directory = place->entry;
	AUTO_CLOSE int fd = tree_open(AT_FDCWD, place->host, O_RDONLY | O_DIRECTORY);
	AUTO_DIR DIR *dir = NULL;
	struct stat st;

	if (fd < 0 || fstat(fd, &st) < 0)
		return skip_or_fail(walk, place, err);
	/* For example the /proc of a chroot, which shows the host. */
	if (st.st_dev != scanner->device && is_kernel_interface(fd, "."))
		return 0;
	if (!(dir = fdopendir(fd)))
		return cannot_read(place->host, err);
	take_fd(&fd);
	TRY(read_entries(walk, place, dir, err));
	tree_sort(directory);
	if (tree_find(directory, ".git"))
		TRY(parallel_walk_note(walk, &scanner->worktrees, place->path, err));
	for (size_t i = 0; i < directory->child_count; i++) {
		AUTO_TREE_PLACE struct tree_place child = { 0 };

		if (!S_ISDIR(directory->children[i].mode) ||
		    strcmp(directory->children[i].name, ".git") == 0)
			continue;
		TRY(tree_place_child(place, &directory->children[i], &child, err));
		apply_patterns(scanner->request->settings, place, &child);
		TRY(parallel_walk_add(walk, &child, err));
	}
	return 0;
}

/* Fills in the entry of `place` and all that is below it. */
static int scan_from(struct scanner *scanner, struct tree_place *place, struct vitro_error *err)
{
	struct parallel_walk walk = { .visit = scan_directory,
				      .context = scanner,
				      .request = scanner->request,
				      .activity = "Reading the project" };
	struct stat st;

	if (lstat(place->host, &st) < 0)
		return cannot_read(place->host, err);
	scanner->device = st.st_dev;
	project_entry_set_stat(place->entry, &st);
	return parallel_walk_run(&walk, place, err);
}

/* Returns NULL if there is no such entry. `size` is the length of `path`. */
static struct project_entry *find_path(struct project_entry *entry, const char *path, size_t size)
{
	char name[NAME_MAX + 1];

	for (struct slice rest = { path, size }; entry && rest.size > 0;) {
		const struct slice part = slice_split(&rest, '/');

		snprintf(name, sizeof(name), "%.*s", (int)part.size, part.at);
		entry = tree_find(entry, name);
	}
	return entry;
}

/* The files are sorted, so each directory comes before its contents, and gets them in order. */
static int add_git_files(struct scanner *scanner, const struct git_copy *copy)
{
	const struct project_settings *settings = scanner->request->settings;

	for (size_t i = 0; i < copy->count; i++) {
		const struct git_file *file = &copy->files[i];
		const char *name = path_last_name(file->path);
		struct project_entry *parent =
			find_path(&scanner->scan->top, file->path, (size_t)(name - file->path));
		struct project_entry *entry;

		if (!parent || !S_ISDIR(parent->mode) ||
		    (i > 0 &&
		     patterns_match(&settings->excludes, file->path, S_ISDIR(file->st.st_mode))))
			continue;
		entry = i == 0 ? tree_find(parent, name)
			       : ARRAY_ADD(parent->children, parent->child_count);
		if (!entry || (i > 0 && !(entry->name = strdup(name))))
			return -1;
		project_entry_set_stat(entry, &file->st);
		entry->git_file = file;
		if (!file->host_path)
			entry->inode = digest_add(DIGEST_START, file->text.data, file->text.size);
	}
	return 0;
}

static int replace_dot_git(struct scanner *scanner, const char *work_tree, struct vitro_error *err)
{
	struct scan *scan = scanner->scan;
	AUTO_FREE char *path = format_text("%s%s.git", work_tree, *work_tree ? "/" : "");
	struct git_copy *copy = path ? ARRAY_ADD(scan->git_copies, scan->git_copy_count) : NULL;

	if (!copy)
		return error_no_memory(err);
	*copy = (struct git_copy){ scanner->request->settings, &scan->credentials, NULL, 0 };
	find_path(&scan->top, path, strlen(path))->mode = 0;
	TRY(git_copy_list(copy, path, err));
	if (add_git_files(scanner, copy) < 0 ||
	    (copy->count > 0 && strlist_add(&scan->repositories, work_tree) < 0))
		return error_no_memory(err);
	return 0;
}

/* A file that has not changed since it was found to hold none is not looked at again. */
static bool is_credential(struct credential_filter *filter, struct project_entry *entry,
			  const struct project_entry *was, const char *path)
{
	if ((was && was->passed_rules == filter->rules && !was->is_racy &&
	     has_same_stat(entry, was)) ||
	    !holds_credentials(filter->dir, path, path, entry->size)) {
		entry->passed_rules = filter->rules;
		return false;
	}
	return credential_stays_out(filter, path);
}

/* `path` is that of `directory` with a slash, and grows and shrinks again. */
static int remove_credentials(const struct scanner *scanner, struct credential_filter *filter,
			      struct project_entry *directory, const struct project_entry *previous,
			      struct buffer *path, struct vitro_error *err)
{
	const size_t size = path->size;

	for (size_t i = 0; i < directory->child_count; i++) {
		struct project_entry *entry = &directory->children[i];
		const struct project_entry *was = tree_find(previous, entry->name);

		if (entry->git_file)
			continue;
		buffer_resize(path, size);
		if (buffer_append(path, entry->name, strlen(entry->name)) < 0 ||
		    buffer_append(path, "/", S_ISDIR(entry->mode)) < 0)
			return error_no_memory(err);
		if (S_ISDIR(entry->mode))
			TRY(remove_credentials(scanner, filter, entry, was, path, err));
		if (!S_ISREG(entry->mode) || !is_credential(filter, entry, was, path->data) ||
		    patterns_cover(&scanner->request->settings->includes, path->data))
			continue;
		entry->mode = 0;
		if (strlist_add(&scanner->scan->credentials, path->data) < 0)
			return error_no_memory(err);
	}
	return 0;
}

int scan_project(const struct project_request *request, const struct project_entry *previous,
		 struct scan *scan, struct vitro_error *err)
{
	const char *source = request->settings->source;
	AUTO(scanner_release)
	struct scanner scanner = { .request = request, .scan = scan, .user = geteuid() };
	AUTO_CREDENTIAL_FILTER struct credential_filter filter = { .dir = -1 };
	AUTO_TREE_PLACE struct tree_place top = { 0 };
	AUTO_BUFFER struct buffer path = { 0 };
	AUTO_FREE char *home = NULL;

	TRY(home_path(&home, err));
	if (stat(home, &scanner.home) < 0)
		return error_from_errno(err, "cannot find %s, to leave it out of the project",
					home);
	if (buffer_reserve(&path, PATH_MAX) < 0)
		return error_no_memory(err);
	TRY(tree_place_top(&scan->top, source, &top, err));
	TRY(scan_from(&scanner, &top, err));
	strlist_sort(&scanner.worktrees);
	for (size_t i = 0; i < scanner.worktrees.count; i++)
		TRY(replace_dot_git(&scanner, scanner.worktrees.items[i], err));
	if (credential_filter_open(&filter, source) < 0)
		return cannot_read(source, err);
	TRY(remove_credentials(&scanner, &filter, &scan->top, previous, &path, err));
	strlist_sort(&scan->credentials);
	return 0;
}

void scan_release(struct scan *scan)
{
	tree_release(&scan->top);
	for (size_t i = 0; i < scan->git_copy_count; i++)
		git_copy_release(&scan->git_copies[i]);
	free(scan->git_copies);
	strlist_release(&scan->repositories);
	strlist_release(&scan->credentials);
	strlist_release(&scan->unreadable);
}
