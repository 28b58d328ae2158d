#include "project/compare.h"

#include <fcntl.h>
#include <time.h>

#include "base/call_scope.h"
#include "base/descriptor.h"
#include "fs/transfer/fingerprint.h"

/* FAT's clock ticks every two seconds. This also covers a write that was still in progress. */
#define RACY_SECONDS 2
/* To create a file takes about as long as to copy this many bytes. */
#define COST_OF_FILE (32U << 10)

void layer_stack_close(struct layer_stack *stack)
{
	close_fds(stack->roots, stack->count);
}

bool is_racy_now(int64_t ctime)
{
	return ctime >= time(NULL) - RACY_SECONDS;
}

bool has_same_stat(const struct project_entry *now, const struct project_entry *was)
{
	return now->mode == was->mode && now->mtime == was->mtime &&
	       now->mtime_ns == was->mtime_ns &&
	       (S_ISDIR(now->mode) || (now->inode == was->inode && now->size == was->size &&
				       now->ctime == was->ctime && now->ctime_ns == was->ctime_ns));
}

static int take_fingerprint(const struct project_entry *entry, int dir, const char *path,
			    uint64_t *result)
{
	static const struct fingerprint_key key = { { 0, 0 } };
	AUTO_CLOSE int fd = -1;
	char target[PATH_MAX];
	ssize_t size;

	if (S_ISREG(entry->mode)) {
		TRY(fd = tree_open(dir, path, O_RDONLY | O_NONBLOCK | O_NOCTTY));
		return fingerprint_file(&key, fd, entry->size, result);
	}
	if ((size = readlinkat(dir, path, target, sizeof(target))) < 0)
		return -1;
	*result = fingerprint_bytes(&key, 0, target, (size_t)size);
	return 0;
}

/* Any failure counts as a difference, and is reported when the file is copied. */
static bool has_same_content(const struct tree_place *place, int layer)
{
	uint64_t original, copy;

	return take_fingerprint(place->entry, AT_FDCWD, place->host, &original) == 0 &&
	       take_fingerprint(place->entry, layer, place->path, &copy) == 0 && original == copy;
}

int compare_with_cache(const struct tree_place *top, const struct project_entry *cached,
		       const struct layer_stack *stack, struct vitro_error *err)
{
	struct project_entry *directory = top->entry;
	size_t kept = 0;
	int has_settled = 0;

	directory->layer =
		cached && has_same_stat(directory, cached) ? cached->layer : stack->count;
	for (size_t i = 0; i < directory->child_count; i++) {
		struct project_entry *now = &directory->children[i];
		const struct project_entry *was = tree_find(cached, now->name);
		AUTO_TREE_PLACE struct tree_place place = { 0 };
		int status;

		if (!now->mode)
			continue;
		if (was && (!was->mode || was->layer >= stack->count))
			was = NULL;
		kept += was != NULL;
		now->layer = was && has_same_stat(now, was) ? was->layer : stack->count;
		if (S_ISDIR(now->mode)) {
			TRY(tree_place_child(top, now, &place, err));
			TRY(status = compare_with_cache(&place, was, stack, err));
			has_settled |= status;
		} else if (was && was->is_racy && now->layer < stack->count) {
			TRY(call_check_cancel(err));
			TRY(tree_place_child(top, now, &place, err));
			now->is_racy = is_racy_now(now->ctime);
			has_settled |= !now->is_racy;
			if (!has_same_content(&place, stack->roots[now->layer]))
				now->layer = stack->count;
		}
		if (now->layer > directory->layer)
			directory->layer = now->layer;
	}
	for (size_t i = 0; cached && i < cached->child_count; i++)
		kept -= cached->children[i].mode != 0;
	if (kept != 0)
		directory->layer = stack->count;
	return has_settled;
}

static uint64_t weigh(const struct project_entry *entry, uint32_t first, uint64_t per_file)
{
	uint64_t sum = 0;

	if (!entry->mode || entry->layer < first)
		return 0;
	for (size_t i = 0; i < entry->child_count; i++)
		sum += weigh(&entry->children[i], first, per_file);
	return S_ISDIR(entry->mode) ? sum : entry->size + per_file;
}

uint64_t bytes_from_layer(const struct project_entry *top, uint32_t first)
{
	return weigh(top, first, 0);
}

/*
 * A layer is merged into the new one unless what is current in it outweighs all that is above it.
 * So a start copies little more than what changed, on average, and the stack stays shallow.
 */
uint32_t layers_to_keep(const struct project_entry *top, uint32_t count)
{
	while (count > 0 &&
	       (count == MAX_PROJECT_LAYERS ||
		weigh(top, count - 1, COST_OF_FILE) <= 2 * weigh(top, count, COST_OF_FILE)))
		count--;
	return count;
}
