#include "image/store/unpack.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>

#include "base/descriptor.h"
#include "base/io.h"
#include "base/sigpipe.h"
#include "fs/tar/tar_reader.h"
#include "fs/transfer/stream.h"
#include "host/helper.h"
#include "image/oci/decompress.h"
#include "image/store/layer_check.h"
#include "proto/image_limits.h"

#define EMPTY_DIGEST "e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855"

struct tar_source {
	const struct layer_job *job;
	struct decoder *decoder;
	struct hasher *hasher; /* NULL if the blob is the tar, and so has its digest */
	uint64_t size;
	bool is_for_loader;
};

static void tar_source_release(struct tar_source *source)
{
	decoder_free(&source->decoder);
	hasher_free(&source->hasher);
}

static ssize_t read_tar(void *context, const void **bytes, struct vitro_error *err)
{
	struct tar_source *source = context;
	ssize_t got = decoder_read(source->decoder, bytes, err);

	if (got > 0 && source->hasher)
		hasher_add(source->hasher, *bytes, (size_t)got);
	if (got > 0)
		source->size += (uint64_t)got;
	return got;
}

static int drain(struct tar_source *source, struct vitro_error *err)
{
	const void *bytes;
	ssize_t got;

	while ((got = read_tar(source, &bytes, err)) > 0)
		continue;
	return (int)got;
}

static int send_records(struct tar_source *source, int pipe, struct vitro_error *err)
{
	const struct layer_job *job = source->job;
	struct tar_read_options options = {
		.label = job->label,
		.layer = true,
		.may_lack_end = job->expected != NULL,
		.fills_holes = source->is_for_loader,
	};
	HOLD_SIGPIPE;
	AUTO_SINK struct sink *stream = NULL;

	TRY(stream_writer_new(pipe, -1, &stream, err));
	/* Some builders write an empty layer as zero bytes, which is not a valid tar. */
	if (job->expected && strcmp(job->expected->hex, EMPTY_DIGEST) == 0) {
		TRY(drain(source, err));
		return stream->finish(stream, err);
	}
	return tar_read_from(read_tar, source, &options, stream, err);
}

/* Returns the tree's checksum. */
static int extract_files(struct tar_source *source, int root, struct vitro_error *err)
{
	AUTO_HELPER struct helper task = HELPER_INIT;
	AUTO_CLOSE int reader = -1, writer = -1;
	struct vitro_error why = { 0 };
	int sent, extracted;

	if (make_pipe(&reader, &writer) < 0)
		return error_from_errno(err, "cannot make a pipe");
	TRY(helper_task_start(&task, HELPER_TASK_UNPACK, (const int[]){ root, reader }, 2, err));
	close_fd(&reader);
	sent = send_records(source, writer, err);
	close_fd(&writer);
	extracted = helper_task_wait(&task, &why);
	/* Whichever side fails first, the other sees only that the pipe has closed. */
	if (extracted >= 0 || (sent < 0 && extracted == VITRO_E_TRANSPORT))
		return sent < 0 ? sent : extracted;
	error_describe(err, extracted, 0, "cannot unpack %s: %s", source->job->label, why.message);
	error_hint(err, "%s", why.hint);
	return extracted;
}

/* Makes the layer directory `name`, and opens the root in it. */
static int make_root(int dir, const char *name)
{
	AUTO_CLOSE int layer = -1;

	TRY(mkdirat(dir, name, 0700));
	TRY(layer = openat(dir, name, O_PATH | O_DIRECTORY | O_CLOEXEC));
	TRY(mkdirat(layer, LAYER_ROOT, 0755));
	return openat(layer, LAYER_ROOT, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
}

static int unpack_into(int dir, const char *name, struct tar_source *source,
		       struct vitro_error *err)
{
	AUTO_CLOSE int root = make_root(dir, name), layer = -1, size = -1;
	int checksum;

	if (root < 0 || (layer = openat(dir, name, O_PATH | O_DIRECTORY | O_CLOEXEC)) < 0)
		return error_from_errno(err, "cannot make a directory for %s", source->job->label);
	TRY(checksum = extract_files(source, root, err));
	size = openat(layer, LAYER_SIZE, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
	if (size < 0 || dprintf(size, "%ju\n", (uintmax_t)source->size) < 0 ||
	    layer_write_checksum(layer, ".", checksum) < 0)
		return error_from_errno(err, "cannot finish %s", source->job->label);
	return 0;
}

/*
 * Another engine would accept a tar that is truncated between two members, so it is checked here.
 */
static int validate_tar(struct tar_source *source, struct vitro_error *err)
{
	AUTO_CLOSE int null_fd = open("/dev/null", O_WRONLY | O_CLOEXEC);

	return null_fd < 0 ? error_from_errno(err, "cannot open /dev/null")
			   : send_records(source, null_fd, err);
}

static int expect_diff_id(const struct layer_job *job, const struct digest *diff_id,
			  struct vitro_error *err)
{
	char what[128];

	snprintf(what, sizeof(what), "the tar of %s", job->label);
	return job->expected ? digest_expect(diff_id, job->expected, what, err) : 0;
}

int layer_unpack(struct staged_image *staging, const struct layer_job *job,
		 struct progress_tracker *tracker, struct digest *diff_id, struct vitro_error *err)
{
	AUTO_CLOSE int fd = staging_open_blob(staging, &job->blob->digest, err);
	AUTO(tar_source_release)
	struct tar_source source = { .job = job, .is_for_loader = staging->loader };
	int dir = staging->scratch.dir;
	char unchecked[128];

	TRY(fd);
	if (compression_detect(fd) == COMPRESSION_NONE) {
		*diff_id = job->blob->digest;
		TRY(expect_diff_id(job, diff_id, err));
		if (job->only_checks)
			return progress_tracker_add(tracker, job->blob->size, err);
	} else {
		TRY(hasher_new(&source.hasher, err));
	}
	TRY(decoder_new(&source.decoder, fd, job->label, tracker, err));
	snprintf(unchecked, sizeof(unchecked), STORE_LAYERS "/unchecked-%d", gettid());
	if (job->only_checks)
		TRY(drain(&source, err));
	else
		TRY(staging->loader ? validate_tar(&source, err)
				    : unpack_into(dir, unchecked, &source, err));
	if (source.hasher) {
		TRY(hasher_finish(source.hasher, diff_id, err));
		TRY(expect_diff_id(job, diff_id, err));
	}
	if (staging->loader)
		return 0;
	staging->has_parts = true;
	if (!job->only_checks && renameat(dir, unchecked, dir, layer_path(diff_id, "").text) < 0)
		return error_from_errno(err, "cannot finish %s", job->label);
	return 0;
}

static int start_inheriting(struct helper *task, int root, const struct strlist *layers,
			    struct vitro_error *err)
{
	int fds[IMAGE_MAX_LAYERS + 1] = { root };
	size_t count = 0;
	int status;

	while (count < layers->count && count < IMAGE_MAX_LAYERS &&
	       (fds[count + 1] = open(layers->items[count], O_RDONLY | O_DIRECTORY | O_CLOEXEC)) >=
		       0)
		count++;
	status = count < layers->count
			 ? error_from_errno(err, "cannot open %s", layers->items[count])
			 : helper_task_start(task, HELPER_TASK_INHERIT, fds, count + 1, err);
	close_fds(fds + 1, count);
	return status;
}

int layer_make_inherited(const struct digest *image_id, const struct strlist *layers,
			 struct vitro_error *err)
{
	const struct store_path path = layer_path(image_id, "");
	AUTO_STAGING struct staged_image staging = STAGING_INIT;
	AUTO_HELPER struct helper task = HELPER_INIT;
	AUTO_CLOSE int root = -1;
	int checksum;

	TRY(staging_open(&staging, err));
	root = make_root(staging.scratch.dir, path.text);
	if (root < 0)
		return error_from_errno(err, "cannot write to the image store");
	TRY(start_inheriting(&task, root, layers, err));
	TRY(checksum = helper_task_wait(&task, err));
	if (layer_write_checksum(staging.scratch.dir, path.text, checksum) < 0 || syncfs(root) < 0)
		return error_from_errno(err, "cannot write to the image store");
	return layer_move_in(&staging.store, staging.scratch.dir, image_id, err);
}
