#include "image/registry/pull.h"

#include "image/image.h"
#include "image/registry/repository.h"
#include "image/store/assemble.h"

struct pull {
	struct staged_image *staging;
	struct remote *remote;
};

/* Where one blob goes, and how much of it there may be. */
struct download {
	const struct descriptor *blob;
	struct buffer *document;
	struct blob_writer *writer;
	struct progress_tracker *tracker;
	uint64_t size;
};

static int on_bytes(void *context, const void *bytes, size_t size, struct vitro_error *err)
{
	struct download *download = context;

	download->size += size;
	if (download->size > download->blob->size)
		return error_set(
			err, VITRO_E_BAD_INPUT,
			"the blob sha256:%s is longer than the %ju bytes that it should be",
			download->blob->digest.hex, (uintmax_t)download->blob->size);
	if (download->document)
		return buffer_append(download->document, bytes, size) < 0 ? error_no_memory(err)
									  : 0;
	TRY(blob_write(download->writer, bytes, size, err));
	return progress_tracker_add(download->tracker, size, err);
}

static int read_document(void *context, const struct descriptor *document, bool is_manifest,
			 struct buffer *out, struct vitro_error *err)
{
	struct download download = { .blob = document, .document = out };
	const struct pull *pull = context;

	if (is_manifest)
		return remote_get_manifest(pull->remote, &document->digest, out, err);
	return remote_get_blob(pull->remote, &document->digest, on_bytes, &download, err);
}

static int fetch_layer(void *context, const struct descriptor *blob, struct descriptor *found,
		       struct vitro_error *err)
{
	const struct pull *pull = context;
	AUTO_BLOB_WRITER struct blob_writer writer = BLOB_WRITER_INIT;
	AUTO_REMOTE struct remote remote = { 0 };
	struct download download = { .blob = blob,
				     .writer = &writer,
				     .tracker = pull->remote->tracker };

	TRY(remote_copy(&remote, pull->remote, err));
	TRY(blob_begin(&writer, pull->staging, err));
	TRY(remote_get_blob(&remote, &blob->digest, on_bytes, &download, err));
	return blob_end(&writer, found, err);
}

static int read_top_manifest(struct remote *remote, struct buffer *top, struct vitro_error *err)
{
	const struct reference *reference = remote->reference;
	struct digest found;

	if (*reference->tag)
		return remote_get_manifest(remote, NULL, top, err);
	TRY(remote_get_manifest(remote, &reference->digest, top, err));
	TRY(digest_of(top->data, top->size, &found, err));
	return digest_expect(&found, &reference->digest, "the image's manifest", err);
}

static int pull_locked(const struct reference *reference, bool only_if_missing,
		       struct progress_tracker *tracker, struct vitro_error *err)
{
	AUTO_STAGING struct staged_image staging = STAGING_INIT;
	AUTO_REMOTE struct remote remote = { 0 };
	AUTO_BUFFER struct buffer top = { 0 };
	struct pull pull = { .staging = &staging, .remote = &remote };
	struct image_source source = { read_document, fetch_layer, &pull, "pulling" };
	struct store_path path;

	progress_tracker_begin(tracker, source.verb, reference->name, 0, 1);
	TRY(staging_open(&staging, err));
	TRY(staging_lock_name(&staging, reference->name, tracker, err));
	if (only_if_missing && store_find(&staging.store, reference, &path, NULL) == 0)
		return 0;
	TRY(remote_open(&remote, reference, tracker, err));
	TRY(read_top_manifest(&remote, &top, err));
	return assemble_image(&staging, &source, &top, reference->name, tracker, err);
}

int pull_reference(const struct reference *reference, bool only_if_missing,
		   vitro_progress *progress, void *context, struct vitro_error *err)
{
	AUTO_PROGRESS_TRACKER struct progress_tracker tracker =
		PROGRESS_TRACKER_INIT(progress, context);
	struct vitro_error why = { 0 };
	int code = pull_locked(reference, only_if_missing, &tracker, &why);

	if (code < 0) {
		error_describe(err, code, 0, "cannot pull %s: %s", reference->name, why.message);
		error_hint(err, "%s", why.hint);
		error_classify(code, why.client_error, err);
	}
	return code;
}

int image_pull(const char *name, vitro_progress *progress, void *context, struct vitro_error *err)
{
	struct reference reference;

	if (strcmp(name, "host") == 0)
		return error_set(
			err, VITRO_E_USAGE,
			"the image 'host' is this machine's own programs, and needs no pull");
	TRY(reference_parse(name, &reference, err));
	return pull_reference(&reference, false, progress, context, err);
}
