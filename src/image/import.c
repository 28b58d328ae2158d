/* Detects the format of an import's source, and passes it to the matching importer. */
#include <fcntl.h>
#include <sys/stat.h>

#include "fs/path.h"
#include "fs/tar/tar_reader.h"
#include "host/subprocess.h"
#include "image/extend.h"
#include "image/image.h"
#include "image/oci/config.h"
#include "image/oci/decompress.h"
#include "image/oci/layout_import.h"

struct import {
	struct staged_image *staging;
	struct progress_tracker *tracker;
	const struct reference *reference;
	const char *label;
};

static const struct engine_source {
	const char *prefix;
	const char *variable;
	const char *program;
} engine_sources[] = {
	{ "docker:", "VITRO_DOCKER", "docker" },
	{ "podman:", "VITRO_PODMAN", "podman" },
};

static struct image_layout make_layout(const struct import *import, int directory)
{
	return (struct image_layout){
		.staging = import->staging,
		.tracker = import->tracker,
		.label = import->label,
		.directory = directory,
	};
}

static int import_rootfs(const struct import *import, int fd, struct vitro_error *err)
{
	json_auto_t *config = config_new();
	struct extension extension = {
		.name = import->reference->name,
		.config = config,
		.tar = fd,
		.label = import->label,
		.verb = "importing",
		.origin = "vitro image import",
	};

	return extend_image(import->staging, &extension, import->tracker, err);
}

static int import_file(const struct import *import, int fd, struct vitro_error *err)
{
	AUTO_IMAGE_LAYOUT struct image_layout layout = make_layout(import, -1);
	struct stat st;
	int may_hold_images;

	if (fstat(fd, &st) < 0)
		return error_from_errno(err, "cannot read %s", import->label);
	if (st.st_size == 0)
		return error_set(err, VITRO_E_BAD_INPUT, "%s is empty", import->label);
	progress_tracker_begin(import->tracker, "reading", import->label, (uint64_t)st.st_size, 1);
	may_hold_images = image_layout_scan(&layout, fd, err);
	TRY(may_hold_images);
	if (may_hold_images && image_layout_holds_images(&layout))
		return image_layout_import(&layout, import->reference, err);
	if (may_hold_images && layout.has_digest_names)
		return error_set(err, VITRO_E_BAD_INPUT,
				 "%s has the blobs of an image, but neither an " LAYOUT_MARK
				 " nor a " SAVE_MANIFEST " of `docker save` at its top",
				 import->label);
	return import_rootfs(import, fd, err);
}

/*
 * A stream's format shows only as it is read, so it is spooled to disk for a second pass. It is
 * validated on the way, because a stream that is not an archive may never end.
 */
static int import_stream(const struct import *import, int fd, struct vitro_error *err)
{
	AUTO_CLOSE int spool = staging_temporary(import->staging, err);
	AUTO_DECODER struct decoder *decoder = NULL;

	TRY(spool);
	TRY(decoder_new_spooling(&decoder, fd, spool, import->label, import->tracker, err));
	TRY(tar_check(decoder_read, decoder, import->label, err));
	decoder_free(&decoder);
	return import_file(import, spool, err);
}

static int import_directory(const struct import *import, int fd, struct vitro_error *err)
{
	AUTO_IMAGE_LAYOUT struct image_layout layout = make_layout(import, fd);

	if (image_layout_holds_images(&layout))
		return image_layout_import(&layout, import->reference, err);
	return with_hint(error_set(err, VITRO_E_BAD_INPUT, "the directory %s is not an OCI layout",
				   import->label),
			 err, "run a root file system with --rootfs, or import a tar of it");
}

static int import_descriptor(const struct import *import, int fd, struct vitro_error *err)
{
	struct stat st;

	if (fstat(fd, &st) < 0)
		return error_from_errno(err, "cannot read %s", import->label);
	if (S_ISDIR(st.st_mode))
		return import_directory(import, fd, err);
	if (isatty(fd))
		return error_set(err, VITRO_E_USAGE, "%s is a terminal, not an archive",
				 import->label);
	if (S_ISREG(st.st_mode) && lseek(fd, 0, SEEK_CUR) == 0)
		return import_file(import, fd, err);
	return import_stream(import, fd, err);
}

/* The engines exit with the same status for every failure, so their messages are matched. */
static int classify_save_error(const char *words)
{
	static const char *const missing[] = { "no such image", "reference does not exist",
					       "image not known", "invalid reference" };

	for (size_t i = 0; i < ARRAY_SIZE(missing); i++)
		if (strcasestr(words, missing[i]))
			return VITRO_E_NO_SUCH_IMAGE;
	return strcasestr(words, "no space left") ? VITRO_E_IO : VITRO_E_ENGINE_UNAVAILABLE;
}

static int import_from_engine(const struct import *import, const struct engine_source *engine,
			      const char *name, struct vitro_error *err)
{
	const char *program = program_from_env(engine->variable, engine->program);
	AUTO_CLOSE int spool = staging_temporary(import->staging, err);
	/* Given no tag, Docker saves all of a repository. Hex digits may be an id. */
	bool lacks_tag =
		!strchr(path_last_name(name), ':') && name[strspn(name, "0123456789abcdef")];
	AUTO_FREE char *tagged = format_text("%s%s", name, lacks_tag ? ":latest" : "");
	AUTO_SUBPROCESS_CALL struct subprocess_call call = {
		.argv = (const char *[]){ program, "save", tagged, NULL },
		.output_fd = &spool,
	};
	struct reference parsed;
	int status;

	TRY(spool);
	/* This also stops the name from being taken for a flag. */
	TRY(reference_parse(name, &parsed, err));
	if (!tagged)
		return error_no_memory(err);
	status = subprocess_run(&call, err);
	if (status == VITRO_E_NO_SUCH_PATH)
		return with_hint(error_set(err, VITRO_E_ENGINE_UNAVAILABLE,
					   "there is no program %s", program),
				 err, "install it, or set its path in %s", engine->variable);
	TRY(status);
	if (status != 0)
		return error_set(err, classify_save_error(buffer_text(&call.errors)),
				 "`%s save %s` failed: %s", engine->program, name,
				 buffer_text(&call.errors));
	return import_file(import, spool, err);
}

static int import_source(const struct import *import, const char *source, struct vitro_error *err)
{
	AUTO_CLOSE int fd = -1;

	if (strcmp(source, "-") == 0)
		return import_descriptor(import, STDIN_FILENO, err);
	for (size_t i = 0; i < ARRAY_SIZE(engine_sources); i++) {
		const struct engine_source *engine = &engine_sources[i];

		if (strncmp(source, engine->prefix, strlen(engine->prefix)) == 0)
			return import_from_engine(import, engine, source + strlen(engine->prefix),
						  err);
	}
	fd = open(source, O_RDONLY | O_NOCTTY | O_CLOEXEC);
	if (fd < 0)
		return error_from_path(err, "cannot open %s", source);
	return import_descriptor(import, fd, err);
}

int image_import(const char *source, const char *name, vitro_progress *progress, void *context,
		 const struct image_loader *loader, struct vitro_error *err)
{
	AUTO_PROGRESS_TRACKER struct progress_tracker tracker =
		PROGRESS_TRACKER_INIT(progress, context);
	AUTO_STAGING struct staged_image staging = STAGING_INIT;
	struct reference reference;
	struct import import = {
		.staging = &staging,
		.tracker = &tracker,
		.reference = &reference,
		.label = strcmp(source, "-") == 0 ? "standard input" : source,
	};

	TRY(reference_parse_new(name, &reference, err));
	progress_tracker_begin(&tracker, "reading", import.label, 0, 1);
	TRY(staging_open(&staging, err));
	staging.loader = loader;
	return import_source(&import, source, err);
}
