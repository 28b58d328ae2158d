#include "workflow/audit/collect/originals.h"

#include <string.h>
#include <sys/stat.h>

#include "fs/path.h"
#include "workflow/audit/packages/package_records.h"
#include "workflow/audit/report/line_diff.h"

struct original {
	const char *path; /* the baseline's */
	struct content content;
};

/* Each kind has a budget of its own, so that a large target does not crowd out the records. */
struct kind {
	bool (*has)(const struct change *change);
	uint32_t most_each;
	uint64_t most_total;
};

struct keeping {
	struct originals *originals;
	const struct change_list *baseline;
	char *const *paths;
};

#define MOST_OF_A_KIND 20000U

static bool is_database(const struct change *change)
{
	return is_system_manager(record_manager(change->path));
}

static bool is_record(const struct change *change)
{
	return record_manager(change->path) >= 0;
}

/* A file of the image gets no fingerprint. */
static bool is_small_and_new(const struct change *change)
{
	return S_ISREG(change->state.mode) && change->fingerprint != 0 &&
	       change->state.size <= LINE_DIFF_MAX_SIZE;
}

static bool is_setting_or_link(const struct change *change)
{
	const char *path = change->path;

	if (S_ISLNK(change->state.mode))
		return !path_is_within(path, "/usr");
	return change->state.size <= LINE_DIFF_MAX_SIZE &&
	       (path_is_within(path, "/etc") || path_is_within(path, "/root") ||
		path_is_within(path, "/home"));
}

static const struct kind kinds[] = {
	{ is_database, CONTENT_MAX_SIZE, 16U << 20 },
	{ is_record, RECORD_MAX_SIZE, 16U << 20 },
	{ is_small_and_new, LINE_DIFF_MAX_SIZE, 8U << 20 },
	{ is_setting_or_link, LINE_DIFF_MAX_SIZE, 4U << 20 },
};

static const struct kind *kind_of(const struct change *change)
{
	const uint32_t mode = change->state.mode;

	if (change->kind == CHANGE_DELETED || (!S_ISREG(mode) && !S_ISLNK(mode)))
		return NULL;
	for (size_t i = 0; i < ARRAY_SIZE(kinds); i++)
		if (kinds[i].has(change))
			return &kinds[i];
	return NULL;
}

void originals_release(struct originals *originals)
{
	for (size_t i = 0; i < originals->count; i++)
		buffer_release(&originals->kept[i].content.bytes);
	free(originals->kept);
	*originals = (struct originals){ 0 };
}

static int keep(void *context, const struct content *content)
{
	struct keeping *keeping = context;
	const char *path = keeping->paths[content->index];
	struct original *original = ARRAY_ADD(keeping->originals->kept, keeping->originals->count);

	if (!original)
		return -1;
	original->path = change_list_find(keeping->baseline, path, strlen(path))->path;
	return wire_copy(content_codec, &original->content, content);
}

static int keep_kind(struct keeping *keeping, int door, const struct kind *kind,
		     struct vitro_error *err)
{
	const struct change_list *baseline = keeping->baseline;
	AUTO_STRLIST struct strlist paths = { 0 };

	for (size_t i = 0; i < baseline->count && paths.count < MOST_OF_A_KIND; i++)
		if (kind->has(&baseline->changes[i]) && kind_of(&baseline->changes[i]) == kind &&
		    strlist_add(&paths, baseline->changes[i].path) < 0)
			return error_no_memory(err);
	keeping->paths = paths.items;
	return contents_read(door,
			     &(struct reading){ { paths, false, kind->most_each, kind->most_total },
						keep,
						keeping },
			     err);
}

static int by_path(const void *left, const void *right)
{
	return strcmp(((const struct original *)left)->path,
		      ((const struct original *)right)->path);
}

int originals_keep(struct originals *originals, int door, const struct change_list *baseline,
		   struct vitro_error *err)
{
	struct keeping keeping = { .originals = originals, .baseline = baseline };

	for (size_t i = 0; i < ARRAY_SIZE(kinds); i++)
		TRY(keep_kind(&keeping, door, &kinds[i], err));
	if (originals->count > 0)
		qsort(originals->kept, originals->count, sizeof(*originals->kept), by_path);
	return 0;
}

const struct content *originals_find(const struct originals *originals, const char *path)
{
	const struct original *found =
		find_by_path(originals->kept, originals->count, sizeof(*found), path, strlen(path));

	return found ? &found->content : NULL;
}

/* The part of a reading that goes to the image. */
struct referral {
	const struct reading *whole;
	struct strlist paths;
	uint32_t *indexes; /* of each path in the whole */
	size_t count;
};

static void referral_release(struct referral *referral)
{
	strlist_release(&referral->paths);
	free(referral->indexes);
}

static int refer(struct referral *referral, uint32_t index)
{
	uint32_t *slot = ARRAY_ADD(referral->indexes, referral->count);

	if (!slot)
		return -1;
	*slot = index;
	return strlist_add(&referral->paths, referral->whole->request.paths.items[index]);
}

static int hand_over(const struct reading *reading, const struct content *content, uint32_t index)
{
	struct content renumbered = *content;

	renumbered.index = index;
	return reading->take(reading->context, &renumbered);
}

static int take_referred(void *context, const struct content *content)
{
	const struct referral *referral = context;

	return hand_over(referral->whole, content, referral->indexes[content->index]);
}

int originals_read(const struct originals *originals, int door, const struct change_list *baseline,
		   const struct reading *reading, struct vitro_error *err)
{
	AUTO(referral_release) struct referral referral = { .whole = reading };
	struct reading rest = { reading->request, take_referred, &referral };

	for (uint32_t i = 0; i < reading->request.paths.count; i++) {
		const char *path = reading->request.paths.items[i];
		const struct content *kept = originals_find(originals, path);

		if (kept ? hand_over(reading, kept, i) < 0
			 : !change_list_find(baseline, path, strlen(path)) &&
				    refer(&referral, i) < 0)
			return error_no_memory(err);
	}
	rest.request.paths = referral.paths;
	rest.request.of_image = true;
	return contents_read(door, &rest, err);
}
