#include "init/implicit_directories.h"

#include <fcntl.h>
#include <limits.h>

#include "fs/path.h"
#include "fs/transfer/extractor.h"
#include "fs/transfer/overlay.h"
#include "fs/walk.h"
#include "init/unpack.h"

/* A longer path cannot be opened. */
#define MAX_DEPTH (PATH_MAX / 2)

/* The layers are the descriptors from `top` to just before `end`. */
struct layers {
	int top;
	int end;
};

/* What the layers have at one path. */
struct lookup {
	int end;      /* an opaque directory or a file hides the layers from this one down */
	size_t count; /* of the directories, down to the first file */
	struct stat st;
};

/* As in containerd, an opaque directory hides the contents of lower ones but not their modes. */
static int look_up(struct layers layers, const char *path, struct lookup *found)
{
	bool is_listed = false;

	for (int layer = layers.top; layer < layers.end; layer++) {
		AUTO_CLOSE int dir = open_resolved(layer, path, O_RDONLY | O_DIRECTORY,
						   RESOLVE_BENEATH | RESOLVE_NO_SYMLINKS);

		if (dir < 0 && errno == ENOENT)
			continue;
		if (dir < 0) {
			found->end = layer < found->end ? layer : found->end;
			return errno == ENAMETOOLONG || is_inaccessible(errno) ? 0 : -1;
		}
		found->count++;
		if (!is_listed)
			TRY(fstat(dir, &found->st));
		is_listed |= !is_implicit(dir);
		if (layer < found->end && is_opaque(dir))
			found->end = layer + 1;
	}
	return 0;
}

/* Adds each directory of `layer` that is visible in the image and that another layer has too. */
static int add_shared(struct layers layers, int layer, struct sink *sink, struct vitro_error *err)
{
	AUTO_WALK struct walk walk = { 0 };
	int ends[MAX_DEPTH + 2] = { layers.end };
	struct walk_entry entry;
	int status = walk_start(&walk, layer, ".");

	while (status >= 0 && (status = walk_next(&walk, &entry)) > 0) {
		struct lookup found = { 0 };
		struct record record;

		if (entry.event != WALK_ENTRY || !S_ISDIR(entry.st.st_mode))
			continue;
		found.end = ends[entry.depth];
		status = look_up(layers, entry.path, &found);
		if (status < 0 || found.end <= layer || found.count < 2) {
			walk_skip(&walk);
			continue;
		}
		ends[entry.depth + 1] = found.end;
		record = record_from_stat(RECORD_DIRECTORY, entry.path, &found.st);
		TRY(sink->add(sink, &record, err));
	}
	return status < 0 ? error_from_errno(err, "cannot read the image's layers") : 0;
}

int inherit_directories(int dir, struct vitro_error *err)
{
	const struct extractor_options options = { .policy = EXTRACT_LAYER,
						   .dir = dir,
						   .label = "/" };
	struct layers layers = { dir + 1, dir + 1 };
	AUTO_SINK struct sink *extractor = NULL;
	struct stat st;

	while (fstat(layers.end, &st) == 0 && S_ISDIR(st.st_mode))
		layers.end++;
	TRY(extractor_new(&options, &extractor, err));
	for (int layer = layers.top; layer < layers.end - 1; layer++)
		if (is_implicit(layer))
			TRY(add_shared(layers, layer, extractor, err));
	TRY(extractor->finish(extractor, err));
	return finish_layer(dir, err);
}
