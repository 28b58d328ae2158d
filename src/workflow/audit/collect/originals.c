#include "workflow/audit/collect/originals.h"

#include <string.h>
#include <sys/stat.h>

#include "fs/path.h"
#include "git/line_diff.h"
#include "workflow/audit/packages/package_records.h"

struct original {
	const char *path; /* borrowed from the baseline */
	struct content content;
};

/* Each kind has its own budget, so that a large target cannot crowd out the package records. */
struct kind {
	bool (*has)(const struct change *change);
	uint32_t max_each;
	uint64_t max_total;
};

struct save_context {
	struct originals *originals;
	const struct change_list *baseline;
	char *const *paths;
};

#define MAX_FILES_PER_KIND 20000U

static bool is_database(const struct change *change)
{
	return is_system_manager(package_record_manager(change->path));
}

static bool is_record(const struct change *change)
{
	return package_record_manager(change->path) >= 0;
}

/* Files that come from the image have no fingerprint. */
static bool is_small_and_new(const struct change *change)
{
	return S_ISREG(change->state.mode) && change->fingerprint != 0 &&
	       change->state.size <= LINE_DIFF_MAX_SIZE;
}

static bool is_config_or_symlink(const struct change *change)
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
	{ is_config_or_symlink, LINE_DIFF_MAX_SIZE, 4U << 20 },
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

static int save_original(void *context, const struct content *content)
{
	struct save_context *save_context = context;
	const char *path = save_context->paths[content->index];
	struct original *original =
		ARRAY_ADD(save_context->originals->kept, save_context->originals->count);

	if (!original)
		return -1;
	original->path = change_list_find(save_context->baseline, path, strlen(path))->path;
	return wire_copy(content_codec, &original->content, content);
}

static int save_kind(struct save_context *save_context, int control_fd, const struct kind *kind,
		     struct vitro_error *err)
{
	const struct change_list *baseline = save_context->baseline;
	AUTO_STRLIST struct strlist paths = { 0 };

	for (size_t i = 0; i < baseline->count && paths.count < MAX_FILES_PER_KIND; i++)
		if (kind->has(&baseline->changes[i]) && kind_of(&baseline->changes[i]) == kind &&
		    strlist_add(&paths, baseline->changes[i].path) < 0)
			return error_no_memory(err);
	save_context->paths = paths.items;
	return contents_read(
		control_fd,
		&(struct contents_query){ { paths, false, kind->max_each, kind->max_total },
					  save_original,
					  save_context },
		err);
}

static int by_path(const void *left, const void *right)
{
	return strcmp(((const struct original *)left)->path,
		      ((const struct original *)right)->path);
}

int originals_save(struct originals *originals, int control_fd, const struct change_list *baseline,
		   struct vitro_error *err)
{
	struct save_context save_context = { .originals = originals, .baseline = baseline };

	for (size_t i = 0; i < ARRAY_SIZE(kinds); i++)
		TRY(save_kind(&save_context, control_fd, &kinds[i], err));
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

/* The paths of a request that were not saved, and must be read from the image. */
struct image_read {
	const struct contents_query *whole;
	struct strlist paths;
	uint32_t *indexes; /* of each path in the full request */
	size_t count;
};

static void image_read_release(struct image_read *image_read)
{
	strlist_release(&image_read->paths);
	free(image_read->indexes);
}

static int image_read_add(struct image_read *image_read, uint32_t index)
{
	uint32_t *slot = ARRAY_ADD(image_read->indexes, image_read->count);

	if (!slot)
		return -1;
	*slot = index;
	return strlist_add(&image_read->paths, image_read->whole->request.paths.items[index]);
}

static int deliver(const struct contents_query *query, const struct content *content,
		   uint32_t index)
{
	struct content renumbered = *content;

	renumbered.index = index;
	return query->take(query->context, &renumbered);
}

static int deliver_from_image(void *context, const struct content *content)
{
	const struct image_read *image_read = context;

	return deliver(image_read->whole, content, image_read->indexes[content->index]);
}

int originals_read(const struct originals *originals, int control_fd,
		   const struct change_list *baseline, const struct contents_query *query,
		   struct vitro_error *err)
{
	AUTO(image_read_release) struct image_read image_read = { .whole = query };
	struct contents_query rest = { query->request, deliver_from_image, &image_read };

	for (uint32_t i = 0; i < query->request.paths.count; i++) {
		const char *path = query->request.paths.items[i];
		const struct content *kept = originals_find(originals, path);

		if (kept ? deliver(query, kept, i) < 0
			 : !change_list_find(baseline, path, strlen(path)) &&
				    image_read_add(&image_read, i) < 0)
			return error_no_memory(err);
	}
	rest.request.paths = image_read.paths;
	rest.request.of_image = true;
	return contents_read(control_fd, &rest, err);
}
