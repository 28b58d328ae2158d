#include "workflow/project/renames.h"

#include "fs/path.h"
#include "git/libgit2.h"

#define MIN_SIMILARITY 50
/* As in Git, only identical files are paired when there are more pairs than this to compare. */
#define MAX_PAIRS 1000000U

struct candidate {
	struct rename_file *file;
	git_hashsig *signature;
};

struct side {
	struct candidate *items;
	size_t count;
};

struct pair {
	struct rename_file *deleted;
	struct rename_file *added;
	int similarity;
};

struct finder {
	const struct libgit2 *git;
	struct side sides[2]; /* added, deleted */
	struct pair *pairs;
	size_t pair_count;
};

static void finder_release(struct finder *finder)
{
	for (struct side *side = finder->sides; side < finder->sides + 2; side++) {
		for (size_t i = 0; i < side->count; i++)
			if (side->items[i].signature)
				finder->git->git_hashsig_free(side->items[i].signature);
		free(side->items);
	}
	free(finder->pairs);
}

struct rename_file rename_file_of(const char *path, const struct version *old,
				  const struct version *new)
{
	if (old->mode && new->mode)
		return (struct rename_file){ .path = path };
	return (struct rename_file){ .path = path,
				     .version = old->mode ? *old : *new,
				     .is_deleted = old->mode };
}

static void join(struct rename_file *a, struct rename_file *b, int similarity)
{
	a->partner = b;
	b->partner = a;
	a->similarity = b->similarity = similarity;
}

static int compare_data(const struct rename_file *a, const struct rename_file *b, bool by_name)
{
	int order = (a->version.size > b->version.size) - (a->version.size < b->version.size);

	if (order == 0)
		order = memcmp(a->version.data, b->version.data, a->version.size);
	return order || !by_name ? order : strcmp(path_last_name(a->path), path_last_name(b->path));
}

static int compare_candidates(const void *left, const void *right)
{
	const struct rename_file *a = ((const struct candidate *)left)->file;
	const struct rename_file *b = ((const struct candidate *)right)->file;
	const int order = compare_data(a, b, true);

	return order ? order : strcmp(a->path, b->path);
}

/* Both sides are sorted. Afterwards they hold only the files that have no partner. */
static void pair_identical(struct side sides[2], bool by_name)
{
	for (size_t a = 0, d = 0; a < sides[0].count && d < sides[1].count;) {
		const int order =
			compare_data(sides[0].items[a].file, sides[1].items[d].file, by_name);

		if (order == 0)
			join(sides[0].items[a].file, sides[1].items[d].file, 100);
		a += order <= 0;
		d += order >= 0;
	}
	for (struct side *side = sides; side < sides + 2; side++) {
		size_t kept = 0;

		for (size_t i = 0; i < side->count; i++)
			if (!side->items[i].file->partner)
				side->items[kept++] = side->items[i];
		side->count = kept;
	}
}

static int sign(const struct libgit2 *git, struct candidate *candidate)
{
	const struct version *version = &candidate->file->version;

	return candidate->signature
		       ? 0
		       : git->git_hashsig_create(&candidate->signature, version->data,
						 version->size, GIT_HASHSIG_ALLOW_SMALL_FILES);
}

static int score_pair(struct finder *finder, struct candidate *added, struct candidate *deleted)
{
	const uint64_t sizes[] = { added->file->version.size, deleted->file->version.size };
	struct pair *pair;
	int similarity;

	if (sizes[0] > 2 * sizes[1] || sizes[1] > 2 * sizes[0])
		return 0;
	TRY(sign(finder->git, added));
	TRY(sign(finder->git, deleted));
	similarity = finder->git->git_hashsig_compare(added->signature, deleted->signature);
	if (similarity < MIN_SIMILARITY)
		return 0;
	if (!(pair = ARRAY_ADD(finder->pairs, finder->pair_count)))
		return -1;
	*pair = (struct pair){ deleted->file, added->file, similarity < 100 ? similarity : 99 };
	return 0;
}

static bool keeps_name(const struct pair *pair)
{
	return strcmp(path_last_name(pair->added->path), path_last_name(pair->deleted->path)) == 0;
}

static int compare_pairs(const void *left, const void *right)
{
	const struct pair *a = left, *b = right;
	int order = b->similarity - a->similarity;

	if (order == 0)
		order = keeps_name(b) - keeps_name(a);
	if (order == 0)
		order = strcmp(a->added->path, b->added->path);
	return order ? order : strcmp(a->deleted->path, b->deleted->path);
}

static int pair_similar(struct finder *finder, struct vitro_error *err)
{
	struct side *sides = finder->sides;
	const uint64_t possible = (uint64_t)sides[0].count * sides[1].count;

	if (possible == 0 || possible > MAX_PAIRS)
		return 0;
	TRY(libgit2_load(&finder->git, err));
	for (size_t a = 0; a < sides[0].count; a++)
		for (size_t d = 0; d < sides[1].count; d++)
			if (score_pair(finder, &sides[0].items[a], &sides[1].items[d]) < 0)
				return error_no_memory(err);
	if (finder->pair_count > 0)
		qsort(finder->pairs, finder->pair_count, sizeof(*finder->pairs), compare_pairs);
	for (size_t i = 0; i < finder->pair_count; i++) {
		const struct pair *pair = &finder->pairs[i];

		if (!pair->added->partner && !pair->deleted->partner)
			join(pair->added, pair->deleted, pair->similarity);
	}
	return 0;
}

int renames_find(struct rename_file *files, size_t count, struct vitro_error *err)
{
	AUTO(finder_release) struct finder finder = { 0 };
	struct side *sides = finder.sides;

	for (size_t i = 0; i < count; i++) {
		struct side *side = &sides[files[i].is_deleted];
		struct candidate *added;

		if (!S_ISREG(files[i].version.mode) || files[i].version.size == 0)
			continue;
		if (!(added = ARRAY_ADD(side->items, side->count)))
			return error_no_memory(err);
		added->file = &files[i];
	}
	if (sides[0].count == 0 || sides[1].count == 0)
		return 0;
	for (struct side *side = sides; side < sides + 2; side++)
		qsort(side->items, side->count, sizeof(*side->items), compare_candidates);
	pair_identical(sides, true);
	pair_identical(sides, false);
	return pair_similar(&finder, err);
}
