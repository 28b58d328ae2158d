#include "workflow/project/sandbox_git.h"

#include <fcntl.h>
#include <limits.h>
#include <stdio.h>

#include "base/io.h"
#include "base/text/ascii.h"
#include "base/text/glob.h"
#include "base/text/quantity.h"
#include "fs/path.h"
#include "host/spool.h"
#include "workflow/project/base.h"

#define MAX_LISTED_BYTES (256U << 20)
#define MAX_REF_BYTES (256U << 20)
#define MAX_REF_DEPTH 16
#define MAX_NEW_REFS 200
#define MAX_OBJECT_BYTES (UINT64_C(16) << 30)

/* The files of a repository that are always read, and their places in struct ref_files. */
enum {
	HEAD,
	STASH,
	STASH_LOG,
	FETCH_HEAD,
	TABLE_LIST,
	COMMON_TABLE_LIST,
	PACKED_REFS,
	FIRST_LOOSE
};

struct listing {
	const struct strlist *parents;
	struct strlist files;
	struct strlist directories;
	size_t bytes;
};

struct ref_files {
	struct strlist paths;
	struct buffer *texts;
	size_t bytes;
};

struct ref_search {
	struct fetched_repository *repository;
	struct ref_files files;
	struct strlist known; /* sorted: the ids that refs had at the start */
	struct strlist loose; /* sorted: the names of the refs that override packed-refs */
};

struct object_copy {
	struct quarantine *quarantine;
	struct strlist paths;
	int directory;
	int fd; /* of the file at `index` */
	uint32_t index;
	uint64_t limit;
	uint64_t bytes;
};

static void listing_release(struct listing *listing)
{
	strlist_release(&listing->files);
	strlist_release(&listing->directories);
}

static void ref_files_release(struct ref_files *files)
{
	for (size_t i = 0; files->texts && i < files->paths.count; i++)
		buffer_release(&files->texts[i]);
	free(files->texts);
	strlist_release(&files->paths);
}

static void ref_search_release(struct ref_search *search)
{
	ref_files_release(&search->files);
	strlist_release(&search->known);
	strlist_release(&search->loose);
}

static void object_copy_release(struct object_copy *copy)
{
	strlist_release(&copy->paths);
	close_fd(&copy->fd);
}

static int add_path(struct strlist *list, const char *directory, const char *name,
		    struct vitro_error *err)
{
	return strlist_take(list, project_path(directory, name)) < 0 ? error_no_memory(err) : 0;
}

static int take_name(void *context, const struct tree_entry *entry, struct vitro_error *err)
{
	struct listing *listing = context;
	const char *parent = listing->parents->items[entry->index];

	if (!entry->name || (!S_ISDIR(entry->mode) && !S_ISREG(entry->mode)))
		return 0;
	if ((listing->bytes += strlen(parent) + strlen(entry->name) + 32) > MAX_LISTED_BYTES)
		return error_set(err, VITRO_E_TOO_LARGE, "a repository has too many new files");
	return add_path(S_ISDIR(entry->mode) ? &listing->directories : &listing->files, parent,
			entry->name, err);
}

/* Adds to `files`, and replaces `directories` by what may have changed in them. */
static int list_next_level(const struct tree_client *client, struct listing *listing,
			   struct vitro_error *err)
{
	AUTO_STRLIST struct strlist parents = listing->directories;

	listing->directories = (struct strlist){ 0 };
	listing->parents = &parents;
	TRY(tree_query(client, TREE_LIST, &parents, take_name, listing, err));
	listing->parents = NULL;
	return 0;
}

static int take_text(void *context, const struct tree_entry *entry, struct vitro_error *err)
{
	struct ref_files *files = context;

	if ((files->bytes += entry->bytes.size) > MAX_REF_BYTES)
		return error_set(err, VITRO_E_TOO_LARGE, "the refs are over the limit of %s",
				 describe_size(MAX_REF_BYTES).text);
	if (buffer_append(&files->texts[entry->index], entry->bytes.data, entry->bytes.size) < 0)
		return error_no_memory(err);
	return 0;
}

static int read_texts(const struct tree_client *client, struct ref_files *files,
		      struct vitro_error *err)
{
	if (!(files->texts = calloc(files->paths.count + 1, sizeof(*files->texts))))
		return error_no_memory(err);
	return tree_query(client, TREE_READ, &files->paths, take_text, files, err);
}

static struct slice text_at(const struct ref_files *files, size_t index)
{
	return slice_of(buffer_text(&files->texts[index]));
}

static int read_ref_files(const struct tree_client *client, const char *git_dir,
			  struct ref_files *files, struct vitro_error *err)
{
	AUTO(listing_release) struct listing listing = { 0 };

	for (const char *const *name =
		     WORDS("HEAD", "refs/stash", "logs/refs/stash", "FETCH_HEAD",
			   "reftable/tables.list", "common/reftable/tables.list", "packed-refs");
	     *name; name++)
		TRY(add_path(&files->paths, git_dir, *name, err));
	for (const char *const *name = WORDS("refs/heads", "refs/notes", "refs/tags", "worktrees");
	     *name; name++)
		TRY(add_path(&listing.directories, git_dir, *name, err));
	for (unsigned depth = 0; listing.directories.count > 0; depth++) {
		if (depth == MAX_REF_DEPTH)
			return error_set(err, VITRO_E_TOO_LARGE, "a ref is nested too deeply");
		TRY(list_next_level(client, &listing, err));
	}
	strlist_sort(&listing.files);
	for (size_t i = 0; i < listing.files.count; i++) {
		const char *name = listing.files.items[i] + strlen(git_dir) + 1;

		if (starts_with(name, "refs/") ? !ends_with(name, ".lock")
					       : glob_matches("worktrees/*/HEAD", name))
			TRY(add_path(&files->paths, git_dir, name, err));
	}
	return read_texts(client, files, err);
}

/* Adds a ref unless its id was there at the start, or it is a tag that came from a remote. */
static int offer(struct ref_search *search, struct slice name, struct slice value,
		 struct vitro_error *err)
{
	struct fetched_repository *repository = search->repository;
	struct fetched_ref ref = { 0 };

	if (!take_ref_id(&value, ref.id) || strlist_has_sorted(&search->known, ref.id) ||
	    (slice_starts(name, "refs/tags/") &&
	     slice_find(text_at(&search->files, FETCH_HEAD), ref.id)))
		return 0;
	for (size_t i = 0; i < repository->ref_count; i++)
		if (strcmp(repository->refs[i].id, ref.id) == 0)
			return 0;
	if (repository->ref_count == MAX_NEW_REFS)
		return error_set(err, VITRO_E_TOO_LARGE, "more than %d refs are new", MAX_NEW_REFS);
	if (!ARRAY_ADD(repository->refs, repository->ref_count) ||
	    !(ref.ref = strndup(name.at, name.size)))
		return error_no_memory(err);
	repository->refs[repository->ref_count - 1] = ref;
	return 0;
}

/* Offers the refs that match `glob`, under their own names unless `alias` is set. */
static int offer_matching(struct ref_search *search, const char *glob, const char *alias,
			  struct vitro_error *err)
{
	const struct ref_files *files = &search->files;
	const size_t skipped = strlen(search->repository->git_dir) + 1;
	struct slice packed = text_at(files, PACKED_REFS), name;
	char id[REF_ID_SIZE];

	for (size_t i = FIRST_LOOSE; i < files->paths.count; i++) {
		const char *ref = files->paths.items[i] + skipped;

		if (alias ? strcmp(ref, glob) == 0 : matches_any_nocase(ref, glob))
			TRY(offer(search, slice_of(alias ? alias : ref), text_at(files, i), err));
	}
	while (take_packed_ref(&packed, id, &name)) {
		AUTO_FREE char *ref = strndup(name.at, name.size);

		if (!ref)
			return error_no_memory(err);
		if ((alias ? strcmp(ref, glob) == 0 : matches_any_nocase(ref, glob)) &&
		    !strlist_has_sorted(&search->loose, ref))
			TRY(offer(search, slice_of(alias ? alias : ref), slice_of(id), err));
	}
	return 0;
}

/* Tags come last, since one matters only for commits that nothing else leads to. */
static int offer_refs(struct ref_search *search, struct vitro_error *err)
{
	const struct ref_files *files = &search->files;
	struct slice head = text_at(files, HEAD), stashes = text_at(files, STASH_LOG);
	AUTO_FREE char *current = NULL;
	char older[REF_ID_SIZE];

	for (size_t i = FIRST_LOOSE; i < files->paths.count; i++)
		TRY(add_path(&search->loose, "",
			     files->paths.items[i] + strlen(search->repository->git_dir) + 1, err));
	TRY(offer(search, slice_of("HEAD"), head, err));
	if (slice_skip(&head, "ref:")) {
		head = slice_trim(head);
		current = strndup(head.at, head.size);
		TRY(current ? offer_matching(search, current, "HEAD", err) : error_no_memory(err));
	}
	TRY(offer_matching(search, "refs/heads/* refs/notes/* worktrees/*", NULL, err));
	/* Stashes are numbered from the oldest, so that a new one does not rename the others. */
	for (unsigned number = 1; stashes.size > 0; number++) {
		struct slice line = slice_split(&stashes, '\n');
		AUTO_FREE char *name = format_text("stash/%u", number);

		if (take_ref_id(&line, older))
			TRY(name ? offer(search, slice_of(name), line, err) : error_no_memory(err));
	}
	TRY(offer(search, slice_of("refs/stash"), text_at(files, STASH), err));
	return offer_matching(search, "refs/tags/*", NULL, err);
}

/* Returns 1 if a file that is in the sandbox has another text than at the start. */
static int differs_from_start(const struct ref_files *files, size_t index,
			      const struct strlist *layers)
{
	AUTO_BUFFER struct buffer text = { 0 };
	int found = 0;

	if (files->texts[index].size == 0)
		return 0;
	for (size_t i = 0; !found && i < layers->count; i++)
		TRY(found = read_git_file(layers->items[i], files->paths.items[index], O_NOFOLLOW,
					  &text));
	return !slice_is(text_at(files, index), buffer_text(&text));
}

static int find_new_refs(const struct tree_client *client, const struct strlist *layers,
			 struct fetched_repository *repository, struct vitro_error *err)
{
	AUTO(ref_search_release) struct ref_search search = { .repository = repository };

	TRY(read_ref_files(client, repository->git_dir, &search.files, err));
	if (differs_from_start(&search.files, TABLE_LIST, layers) ||
	    differs_from_start(&search.files, COMMON_TABLE_LIST, layers))
		return error_set(err, VITRO_E_BAD_INPUT,
				 "its refs have changed, and vitro cannot read reftables");
	for (size_t i = 0; i < layers->count; i++) {
		AUTO_FREE char *at_start =
			format_text("%s/%s/.git", layers->items[i], repository->path);

		if (!at_start || list_ref_ids(at_start, &search.known) < 0)
			return error_from_errno(err, "cannot read the project's refs");
	}
	strlist_sort(&search.known);
	return offer_refs(&search, err);
}

/* A mere clone is no work. */
static int check_new_repository(const struct tree_client *client, const char *git_dir,
				struct vitro_error *err)
{
	AUTO(ref_files_release) struct ref_files files = { 0 };

	TRY(add_path(&files.paths, git_dir, "logs/HEAD", err));
	TRY(add_path(&files.paths, git_dir, "COMMIT_EDITMSG", err));
	TRY(read_texts(client, &files, err));
	if (slice_find(text_at(&files, 0), "\tcommit") || files.texts[1].size > 0)
		return error_set(err, VITRO_E_BAD_INPUT,
				 "it was made in the sandbox, so the host has no such repository");
	return 0;
}

/* A submodule's .git may have become a file that names a directory in its parent's. */
static int follow_git_file(char **dot_git, struct slice text, struct vitro_error *err)
{
	AUTO_FREE char *joined = NULL;
	AUTO_FREE char *clean = NULL;

	if (!slice_skip(&text, "gitdir: .") || text.size > PATH_MAX)
		return 0;
	text = slice_trim(text);
	joined = format_text("%s/../.%.*s", *dot_git, (int)text.size, text.at);
	if (!joined || !(clean = path_clean("/", joined)))
		return error_no_memory(err);
	if (!strstr(clean, ".git/modules/"))
		return 0;
	free(*dot_git);
	*dot_git = memmove(clean, clean + 1, strlen(clean));
	clean = NULL;
	return 0;
}

static bool has_changed_refs(const struct listing *listing, const char *git_dir)
{
	char path[PATH_MAX + 16];

	for (const char *const *name =
		     WORDS("HEAD", "refs", "packed-refs", "worktrees", "reftable", "common");
	     *name; name++) {
		snprintf(path, sizeof(path), "%s/%s", git_dir, *name);
		if (strlist_has_sorted(&listing->files, path))
			return true;
	}
	return false;
}

static int add_repository(const struct commit_source *source, const struct strlist *layers,
			  const char *path, const char *git_dir, struct commits *commits,
			  struct vitro_error *err)
{
	struct fetched_repository *repository = ARRAY_ADD(commits->repositories, commits->count);
	struct vitro_error cause;
	int status;

	if (!repository || !(repository->path = strdup(path)) ||
	    !(repository->git_dir = strdup(git_dir)))
		return error_no_memory(err);
	status = strlist_has(&source->project->repositories, path)
			 ? find_new_refs(source->client, layers, repository, &cause)
			 : check_new_repository(source->client, git_dir, &cause);
	if (status < 0)
		return fetched_repository_refuse(repository, &cause, err);
	if (repository->ref_count == 0)
		fetched_repository_release(&commits->repositories[--commits->count]);
	return 0;
}

/* Two requests cover all the repositories in which no ref has changed. */
int sandbox_git_find(const struct commit_source *source, const struct strlist *layers,
		     struct commits *commits, struct vitro_error *err)
{
	const struct strlist *made = source->new_repositories;
	AUTO(ref_files_release) struct ref_files dot_gits = { 0 };
	AUTO(listing_release) struct listing listing = { 0 };
	AUTO_STRLIST struct strlist paths = { 0 };

	if (strlist_extend(&paths, &source->project->repositories) < 0)
		return error_no_memory(err);
	for (size_t i = 0; made && i < made->count; i++)
		if (!strlist_has(&source->project->repositories, made->items[i]))
			TRY(add_path(&paths, "", made->items[i], err));
	for (size_t i = 0; i < paths.count; i++)
		TRY(add_path(&dot_gits.paths, paths.items[i], ".git", err));
	TRY(read_texts(source->client, &dot_gits, err));
	for (size_t i = 0; i < paths.count; i++) {
		TRY(follow_git_file(&dot_gits.paths.items[i], text_at(&dot_gits, i), err));
		TRY(add_path(&listing.directories, "", dot_gits.paths.items[i], err));
	}
	TRY(list_next_level(source->client, &listing, err));
	if (strlist_extend(&listing.files, &listing.directories) < 0)
		return error_no_memory(err);
	strlist_sort(&listing.files);
	for (size_t i = 0; i < paths.count; i++)
		if (has_changed_refs(&listing, dot_gits.paths.items[i]))
			TRY(add_repository(source, layers, paths.items[i], dot_gits.paths.items[i],
					   commits, err));
	return 0;
}

static bool is_pack(const char *path)
{
	return ends_with(path, ".pack");
}

static int finish_file(struct object_copy *copy, struct vitro_error *err)
{
	AUTO_CLOSE int fd = take_fd(&copy->fd);

	return fd >= 0 && is_pack(copy->paths.items[copy->index])
		       ? quarantine_add_pack(copy->quarantine, fd, err)
		       : 0;
}

/* A loose object keeps its name, XX/REST. The index of a pack is made anew. */
static int open_file(const struct object_copy *copy, const char *path, struct vitro_error *err)
{
	const char *name = path_last_name(path) - strlen("XX/");
	uint64_t room;
	int fd = -1;

	if (is_pack(path))
		return spool_file_open(&room, err);
	if (mkdirat(copy->directory, (char[]){ name[0], name[1], '\0' }, 0700) == 0 ||
	    errno == EEXIST)
		fd = openat(copy->directory, name, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
	return fd < 0 ? error_from_errno(err, "cannot store an object from the sandbox") : fd;
}

static int take_bytes(void *context, const struct tree_entry *entry, struct vitro_error *err)
{
	struct object_copy *copy = context;

	if (copy->fd < 0 || entry->index != copy->index) {
		TRY(finish_file(copy, err));
		copy->index = entry->index;
		copy->bytes += 4096;
		TRY(copy->fd = open_file(copy, copy->paths.items[copy->index], err));
	}
	if ((copy->bytes += entry->bytes.size) > copy->limit)
		return error_set(err, VITRO_E_TOO_LARGE, "the new objects are over the limit of %s",
				 describe_size(copy->limit).text);
	if (write_all(copy->fd, entry->bytes.data, entry->bytes.size) < 0)
		return error_from_errno(err, "cannot store an object from the sandbox");
	return 0;
}

/* `name` is the end of `path`, below the directory of objects. */
static bool is_needed(const struct quarantine *quarantine, const struct strlist *layers,
		      const char *path, const char *name)
{
	char text[PATH_MAX];

	if (!starts_with(name, "pack/") || !is_pack(name)) {
		snprintf(text, sizeof(text), "%.2s%.39s", name, name + strnlen(name, 3));
		return path_last_name(name) == name + 3 && strlen(text) == OBJECT_ID_SIZE - 1 &&
		       !text[strspn(text, DIGITS "abcdef")] &&
		       !quarantine_is_known(quarantine, text);
	}
	for (size_t i = 0; i < layers->count; i++) {
		snprintf(text, sizeof(text), "%s/%s", layers->items[i], path);
		if (access(text, F_OK) == 0)
			return false;
	}
	return true;
}

int sandbox_git_copy_objects(const struct tree_client *client, const struct strlist *layers,
			     const char *git_dir, struct quarantine *quarantine, int directory,
			     struct vitro_error *err)
{
	AUTO(object_copy_release)
	struct object_copy copy = { .quarantine = quarantine, .directory = directory, .fd = -1 };
	AUTO(listing_release) struct listing listing = { 0 };
	AUTO_CLOSE int probe = spool_file_open(&copy.limit, err);
	const size_t skipped = strlen(git_dir) + strlen("/objects/");

	TRY(probe);
	/* A pack is stored twice while it is indexed. */
	copy.limit = copy.limit / 2 < MAX_OBJECT_BYTES ? copy.limit / 2 : MAX_OBJECT_BYTES;
	TRY(add_path(&listing.directories, git_dir, "objects", err));
	TRY(list_next_level(client, &listing, err));
	TRY(list_next_level(client, &listing, err));
	for (size_t i = 0; i < listing.files.count; i++) {
		const char *path = listing.files.items[i];

		if (is_needed(quarantine, layers, path, path + skipped))
			TRY(add_path(&copy.paths, "", path, err));
	}
	TRY(tree_query(client, TREE_READ, &copy.paths, take_bytes, &copy, err));
	return finish_file(&copy, err);
}
