#include "git/quarantine.h"

#include <search.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "base/buffer.h"
#include "base/call_scope.h"
#include "base/text/quantity.h"
#include "git/object_format.h"
#include "git/pack_check.h"

#define MAX_TREE_DEPTH 256
#define MAX_TAG_DEPTH 8
/* A few small trees that name each other many times could stand for any number of files. */
#define MAX_FILES 10000000U
#define MAX_NEW_BYTES (UINT64_C(8) << 30)
#define MAX_SEARCHED_COMMITS 20000

struct quarantine {
	const struct libgit2 *git;
	git_odb *repository;
	git_odb *arrived;
	char *packs;
	bool is_partial;
	void *seen;	 /* a search tree of struct seen_object */
	git_oid *wanted; /* in the order in which to write them */
	size_t wanted_count;
	uint64_t wanted_bytes;
};

struct seen_object {
	git_oid id;
	git_object_t type;
	uint32_t files; /* that a checkout of it would make, counting a known tree as one */
};

struct object {
	const struct libgit2 *git;
	git_odb_object *handle;
	struct slice data;
};

/* A commit is visited twice: to push its parents, and with `tree` set once they are done. */
struct pending_commit {
	git_oid id;
	git_oid tree;
	bool has_tree;
};

static void object_release(struct object *object)
{
	if (object->handle)
		object->git->git_odb_object_free(object->handle);
}

#define AUTO_OBJECT AUTO(object_release)

static int compare_seen(const void *left, const void *right)
{
	const struct seen_object *a = left, *b = right;
	const int by_id = memcmp(&a->id, &b->id, sizeof(a->id));

	return by_id ? by_id : a->type - b->type;
}

/* Returns 1 if the object is new to `set`, 0 if it is not, or -1. */
static int see(void **set, const git_oid *id, git_object_t type, struct seen_object **seen)
{
	AUTO_FREE struct seen_object *fresh = malloc(sizeof(*fresh));
	struct seen_object **node;

	if (!fresh)
		return -1;
	*fresh = (struct seen_object){ *id, type, 1 };
	if (!(node = tsearch(fresh, set, compare_seen)))
		return -1;
	if (seen)
		*seen = *node;
	return *node == fresh && take_pointer(&fresh);
}

static git_oid parse_id(const struct quarantine *quarantine, const char *text)
{
	git_oid id = { 0 };

	quarantine->git->git_oid_fromstr(&id, text);
	return id;
}

static int refuse(const struct quarantine *quarantine, const git_oid *id, const char *fault,
		  struct vitro_error *err)
{
	char text[OBJECT_ID_SIZE];

	quarantine->git->git_oid_tostr(text, sizeof(text), id);
	return error_set(err, VITRO_E_BAD_INPUT, "the object %s %s", text, fault);
}

static bool is_known(const struct quarantine *quarantine, const git_oid *id)
{
	return quarantine->git->git_odb_exists(quarantine->repository, id) > 0;
}

static git_odb *store_of(const struct quarantine *quarantine, const git_oid *id)
{
	return is_known(quarantine, id) ? quarantine->repository : quarantine->arrived;
}

static int check_header(const struct quarantine *quarantine, git_odb *store, const git_oid *id,
			git_object_t *type, struct vitro_error *err)
{
	const git_object_t wanted = *type;
	size_t size;
	const int status = quarantine->git->git_odb_read_header(&size, type, store, id);

	if (status < 0)
		return refuse(quarantine, id, status == GIT_ENOTFOUND ? "is missing" : "is damaged",
			      err);
	if (wanted != GIT_OBJECT_ANY && *type != wanted)
		return refuse(quarantine, id, "is of the wrong type", err);
	if (store == quarantine->arrived && size > MAX_OBJECT_SIZE)
		return error_set(err, VITRO_E_TOO_LARGE, "an object is over the limit of %s",
				 describe_size(MAX_OBJECT_SIZE).text);
	return 0;
}

/* libgit2 compares the hash of what it reads with the id. */
static int read_object(const struct quarantine *quarantine, git_odb *store, const git_oid *id,
		       git_object_t type, struct object *object, struct vitro_error *err)
{
	const struct libgit2 *git = object->git = quarantine->git;

	TRY(call_check_cancel(err));
	TRY(check_header(quarantine, store, id, &type, err));
	if (git->git_odb_read(&object->handle, store, id) < 0)
		return refuse(quarantine, id, "is damaged, or does not match its id", err);
	object->data = (struct slice){ git->git_odb_object_data(object->handle),
				       git->git_odb_object_size(object->handle) };
	return 0;
}

static int read_new(struct quarantine *quarantine, const git_oid *id, git_object_t type,
		    struct object *object, struct vitro_error *err)
{
	TRY(read_object(quarantine, quarantine->arrived, id, type, object, err));
	/* A small object takes a block on the disk too. */
	quarantine->wanted_bytes += object->data.size + 4096;
	if (quarantine->wanted_bytes > MAX_NEW_BYTES)
		return error_set(err, VITRO_E_TOO_LARGE, "the new objects are over the limit of %s",
				 describe_size(MAX_NEW_BYTES).text);
	return 0;
}

static int want(struct quarantine *quarantine, const git_oid *id, struct vitro_error *err)
{
	if (!ARRAY_ADD(quarantine->wanted, quarantine->wanted_count))
		return error_no_memory(err);
	quarantine->wanted[quarantine->wanted_count - 1] = *id;
	return 0;
}

static git_object_t type_of(const struct tree_item *item)
{
	return item->mode == GIT_FILEMODE_TREE ? GIT_OBJECT_TREE : GIT_OBJECT_BLOB;
}

/* A partial clone may lack what its own trees name, since its remote has promised that. */
/* NOLINTNEXTLINE(misc-no-recursion): the depth is at most MAX_TREE_DEPTH. */
static int accept_promised(struct quarantine *quarantine, const git_oid *id, git_object_t type,
			   unsigned depth, struct vitro_error *err)
{
	AUTO_OBJECT struct object tree = { 0 };
	const int is_new = see(&quarantine->seen, id, type, NULL);

	if (is_new < 0)
		return error_no_memory(err);
	if (!is_new || type != GIT_OBJECT_TREE || depth > MAX_TREE_DEPTH ||
	    !is_known(quarantine, id))
		return 0;
	TRY(read_object(quarantine, quarantine->repository, id, type, &tree, err));
	for (struct tree_item item; take_tree_item(&tree.data, &item);)
		TRY(accept_promised(quarantine, &item.id, type_of(&item), depth + 1, err));
	return 0;
}

/* Checks a tree or a blob, and returns the number of files in it. */
/* NOLINTNEXTLINE(misc-no-recursion): the depth is at most MAX_TREE_DEPTH. */
static int check_content(struct quarantine *quarantine, const git_oid *id, git_object_t type,
			 unsigned depth, struct vitro_error *err)
{
	AUTO_OBJECT struct object object = { 0 };
	struct seen_object *seen;
	const int is_new = see(&quarantine->seen, id, type, &seen);
	const char *fault = NULL;

	if (is_new <= 0)
		return is_new < 0 ? error_no_memory(err) : (int)seen->files;
	if (is_known(quarantine, id)) {
		TRY(check_header(quarantine, quarantine->repository, id, &type, err));
		return 1;
	}
	TRY(read_new(quarantine, id, type, &object, err));
	if (type == GIT_OBJECT_TREE)
		fault = depth < MAX_TREE_DEPTH ? find_tree_fault(object.data)
					       : "is nested too deeply";
	for (struct tree_item item;
	     !fault && type == GIT_OBJECT_TREE && take_tree_item(&object.data, &item);) {
		int files = 1;

		if (item.mode != GIT_FILEMODE_COMMIT)
			TRY(files = check_content(quarantine, &item.id, type_of(&item), depth + 1,
						  err));
		if ((seen->files += (uint32_t)files) > MAX_FILES)
			fault = "stands for too many files";
	}
	TRY(fault ? refuse(quarantine, id, fault, err) : want(quarantine, id, err));
	return (int)seen->files;
}

static int push(struct pending_commit **stack, size_t *count, struct pending_commit commit,
		struct vitro_error *err)
{
	if (!ARRAY_ADD(*stack, *count))
		return error_no_memory(err);
	(*stack)[*count - 1] = commit;
	return 0;
}

/* History ends at a commit that the repository has, so a shallow one needs no special case. */
static int open_commit(struct quarantine *quarantine, const git_oid *id,
		       struct pending_commit **stack, size_t *count, struct vitro_error *err)
{
	struct pending_commit commit = { .id = *id, .has_tree = true }, parent = { 0 };
	AUTO_OBJECT struct object object = { 0 };
	const int is_new = see(&quarantine->seen, id, GIT_OBJECT_COMMIT, NULL);

	if (is_new <= 0)
		return is_new < 0 ? error_no_memory(err) : 0;
	if (is_known(quarantine, id)) {
		TRY(read_object(quarantine, quarantine->repository, id, GIT_OBJECT_COMMIT, &object,
				err));
		return quarantine->is_partial && take_id_line(&object.data, "tree ", &commit.tree)
			       ? accept_promised(quarantine, &commit.tree, GIT_OBJECT_TREE, 0, err)
			       : 0;
	}
	TRY(read_new(quarantine, id, GIT_OBJECT_COMMIT, &object, err));
	if (!take_id_line(&object.data, "tree ", &commit.tree))
		return refuse(quarantine, id, "is malformed", err);
	TRY(push(stack, count, commit, err));
	while (take_id_line(&object.data, "parent ", &parent.id))
		TRY(push(stack, count, parent, err));
	return has_valid_authors(object.data) ? 0 : refuse(quarantine, id, "is malformed", err);
}

int quarantine_check(struct quarantine *quarantine, const char *id, struct vitro_error *err)
{
	const size_t before = quarantine->wanted_count;
	AUTO_FREE struct pending_commit *stack = NULL;
	size_t count = 0;

	TRY(push(&stack, &count, (struct pending_commit){ .id = parse_id(quarantine, id) }, err));
	while (count > 0) {
		const struct pending_commit commit = stack[--count];

		if (!commit.has_tree) {
			TRY(open_commit(quarantine, &commit.id, &stack, &count, err));
			continue;
		}
		TRY(check_content(quarantine, &commit.tree, GIT_OBJECT_TREE, 0, err));
		TRY(want(quarantine, &commit.id, err));
	}
	return quarantine->wanted_count > before;
}

int quarantine_peel(struct quarantine *quarantine, char id[static OBJECT_ID_SIZE],
		    struct vitro_error *err)
{
	git_oid target = parse_id(quarantine, id);

	for (unsigned depth = 0; depth < MAX_TAG_DEPTH; depth++) {
		git_odb *store = store_of(quarantine, &target);
		git_object_t type = GIT_OBJECT_ANY;
		AUTO_OBJECT struct object tag = { 0 };

		TRY(check_header(quarantine, store, &target, &type, err));
		if (type != GIT_OBJECT_TAG) {
			quarantine->git->git_oid_tostr(id, OBJECT_ID_SIZE, &target);
			return type == GIT_OBJECT_COMMIT;
		}
		TRY(read_object(quarantine, store, &target, type, &tag, err));
		if (!take_id_line(&tag.data, "object ", &target))
			break;
	}
	return refuse(quarantine, &target, "is malformed", err);
}

bool quarantine_reaches(struct quarantine *quarantine, const char *id, const char *ancestor)
{
	const git_oid goal = parse_id(quarantine, ancestor);
	struct pending_commit next = { .id = parse_id(quarantine, id) };
	AUTO_FREE struct pending_commit *queue = NULL;
	size_t count = 0;
	void *seen = NULL;
	bool is_found = false;

	push(&queue, &count, next, NULL);
	for (size_t i = 0; !is_found && i < count && i < MAX_SEARCHED_COMMITS; i++) {
		const git_oid current = queue[i].id;
		AUTO_OBJECT struct object commit = { 0 };

		is_found = memcmp(&current, &goal, sizeof(goal)) == 0;
		if (read_object(quarantine, store_of(quarantine, &current), &current,
				GIT_OBJECT_COMMIT, &commit, NULL) < 0 ||
		    !take_id_line(&commit.data, "tree ", &next.tree))
			continue;
		while (take_id_line(&commit.data, "parent ", &next.id))
			if (see(&seen, &next.id, GIT_OBJECT_COMMIT, NULL) > 0)
				push(&queue, &count, next, NULL);
	}
	tdestroy(seen, free);
	return is_found;
}

int quarantine_write(struct quarantine *quarantine, struct vitro_error *err)
{
	const struct libgit2 *git = quarantine->git;

	for (size_t i = 0; i < quarantine->wanted_count; i++) {
		AUTO_OBJECT struct object object = { 0 };
		git_oid id = quarantine->wanted[i];

		TRY(read_object(quarantine, quarantine->arrived, &id, GIT_OBJECT_ANY, &object,
				err));
		if (git->git_odb_write(&id, quarantine->repository, object.data.at,
				       object.data.size,
				       git->git_odb_object_type(object.handle)) < 0)
			return error_set(err, VITRO_E_IO, "cannot write to the repository: %s",
					 libgit2_reason(git));
	}
	return 0;
}

static int index_pack(struct quarantine *quarantine, const void *pack, size_t size,
		      struct vitro_error *err)
{
	const struct libgit2 *git = quarantine->git;
	git_indexer_progress progress = { 0 };
	git_indexer *indexer = NULL;
	int status = git->git_indexer_new(&indexer, quarantine->packs, 0, NULL, NULL);

	if (status == 0)
		status = git->git_indexer_append(indexer, pack, size, &progress);
	if (status == 0)
		status = git->git_indexer_commit(indexer, &progress);
	if (status == 0)
		status = git->git_odb_refresh(quarantine->arrived);
	if (status < 0)
		status = error_set(err, VITRO_E_BAD_INPUT, "cannot read a pack: %s",
				   libgit2_reason(git));
	git->git_indexer_free(indexer);
	return status;
}

int quarantine_add_pack(struct quarantine *quarantine, int fd, struct vitro_error *err)
{
	struct stat st;
	void *pack;
	int status;

	if (fstat(fd, &st) < 0 || st.st_size == 0)
		return error_set(err, VITRO_E_BAD_INPUT, "a pack is empty");
	pack = mmap(NULL, (size_t)st.st_size, PROT_READ, MAP_PRIVATE, fd, 0);
	if (pack == MAP_FAILED)
		return error_from_errno(err, "cannot read a pack");
	status = pack_check(pack, (size_t)st.st_size, err);
	if (status == 0)
		status = index_pack(quarantine, pack, (size_t)st.st_size, err);
	munmap(pack, (size_t)st.st_size);
	return status;
}

bool quarantine_is_known(const struct quarantine *quarantine, const char *id)
{
	const git_oid parsed = parse_id(quarantine, id);

	return is_known(quarantine, &parsed);
}

int quarantine_new(const struct quarantine_options *options, struct quarantine **quarantine,
		   struct vitro_error *err)
{
	struct quarantine *made;
	const struct libgit2 *git;

	TRY(libgit2_load(&git, err));
	if (!(made = *quarantine = malloc(sizeof(*made))))
		return error_no_memory(err);
	*made = (struct quarantine){ .git = git,
				     .packs = format_text("%s/pack", options->directory),
				     .is_partial = options->is_partial };
	if (!made->packs || mkdir(made->packs, 0700) < 0)
		return error_from_errno(err, "cannot make a directory for the sandbox's objects");
	if (git->git_odb_open(&made->repository, options->objects) < 0 ||
	    git->git_odb_open(&made->arrived, options->directory) < 0)
		return error_set(err, VITRO_E_IO, "cannot open %s: %s", options->objects,
				 libgit2_reason(git));
	/* If one cannot be opened, an object that was needed from it is reported as missing. */
	for (size_t i = 0; i < options->fallbacks->count; i++)
		git->git_odb_add_disk_alternate(made->arrived, options->fallbacks->items[i]);
	return 0;
}

void quarantine_free(struct quarantine *quarantine)
{
	if (!quarantine)
		return;
	quarantine->git->git_odb_free(quarantine->repository);
	quarantine->git->git_odb_free(quarantine->arrived);
	tdestroy(quarantine->seen, free);
	free(quarantine->wanted);
	free(quarantine->packs);
	free(quarantine);
}
