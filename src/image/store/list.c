/* Describes stored images, as for `vitro image ls`. */
#include "image/host_mark.h"
#include "image/store/store.h"
#include "json/io.h"

static uint64_t size_of(const struct store *store, const struct stored_image *image)
{
	uint64_t size = image->manifest.size + image->config.size;

	for (size_t i = 0; i < image->layer_count; i++)
		size += image->layers[i].blob.size +
			store_layer_size(store, &image->layers[i].diff_id);
	return size;
}

static json_t *describe(const struct store *store, const struct stored_image *image)
{
	return json_pack("{s:s, s:s, s:s+, s:s+, s:s?, s:I, s:I}", "name", image->name, "engine",
			 "native", "id", DIGEST_PREFIX, image->config.digest.hex, "digest",
			 DIGEST_PREFIX, image->origin.hex, "created", image->created, "layers",
			 (json_int_t)image->layer_count, "size_bytes",
			 (json_int_t)size_of(store, image));
}

static json_t *describe_damaged(char *file_name)
{
	for (char *at = file_name; *at; at++)
		if (*at == '+' || (unsigned char)*at > '~')
			*at = *at == '+' ? '/' : '?';
	return json_pack("{s:s, s:s, s:n, s:n, s:n, s:n, s:n, s:s}", "name", file_name, "engine",
			 "native", "id", "digest", "created", "layers", "size_bytes", "error",
			 "its record is damaged");
}

static int add_row(const struct store *store, char *file_name, json_t *rows,
		   struct vitro_error *err)
{
	AUTO_STORED_IMAGE struct stored_image image = { 0 };
	json_t *row = NULL;

	errno = 0;
	if (stored_image_read(store->dir, name_path(file_name).text, &image) == 0)
		row = describe(store, &image);
	else if (errno == ENOENT)
		return 0;
	else if (errno != EBADMSG)
		return error_from_errno(err, "cannot read the image %s", file_name);
	if (!row && errno != ENOMEM)
		row = describe_damaged(file_name);
	return json_array_append_new(rows, row) < 0 ? error_no_memory(err) : 0;
}

int image_list(char **json, struct vitro_error *err)
{
	AUTO_STORE struct store store = STORE_INIT;
	AUTO_STRLIST struct strlist names = { 0 };
	json_auto_t *rows = json_array();

	TRY(store_open(&store, err));
	if (directory_entries(store.dir, STORE_NAMES, &names) < 0)
		return error_from_errno(err, "cannot list the images");
	for (size_t i = 0; i < names.count; i++)
		TRY(add_row(&store, names.items[i], rows, err));
	*json = json_write(rows, JSON_COMPACT);
	return *json ? 0 : error_no_memory(err);
}

int image_describe(const char *name, struct image_info *info, struct vitro_error *err)
{
	AUTO_STORE struct store store = STORE_INIT;
	AUTO_STORED_IMAGE struct stored_image image = { 0 };
	struct reference reference;
	struct store_path path;
	int is_commit;

	TRY(reference_parse(name, &reference, err));
	TRY(store_open(&store, err));
	TRY(store_find(&store, &reference, &path, err));
	if (stored_image_read(store.dir, path.text, &image) < 0)
		return error_from_errno(err, "cannot read the image %s", name);
	TRY(is_commit = host_mark_is_own_commit(&image.defaults, err));
	info->id = image.config.digest;
	info->is_commit_on_host = is_commit;
	if (strlist_extend(&info->command, &image.defaults.entrypoint) < 0 ||
	    strlist_extend(&info->command, &image.defaults.cmd) < 0)
		return error_no_memory(err);
	return 0;
}
