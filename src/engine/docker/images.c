#include "engine/docker/images.h"

#include "base/clock.h"
#include "engine/docker/container_record.h"
#include "engine/docker/helper_images.h"
#include "engine/docker/inspect.h"
#include "host/home.h"
#include "host/scratch.h"
#include "image/host_mark.h"
#include "image/oci/reference.h"
#include "image/progress.h"
#include "json/io.h"
#include "json/members.h"

#define RUN_REMOVAL_TIMEOUT (10 * SECOND)

/* Podman would look for a short name in registries of its own choosing. */
static char *full_name(const struct reference *reference)
{
	return format_text("%s/%s%s%s", reference->registry, reference->repository,
			   reference->tag[0] ? ":" : "@" DIGEST_PREFIX,
			   reference->tag[0] ? reference->tag : reference->digest.hex);
}

static void evict_cached(const struct client *client, const char *name)
{
	AUTO_ENGINE_CACHE struct engine_cache cache = ENGINE_CACHE_INIT;

	if (engine_cache_exists(client->dialect->name) &&
	    engine_cache_open(&cache, client->dialect->name, NULL) == 0)
		engine_cache_remove(&cache, name);
}

static int pull(const struct client *client, const struct reference *reference,
		struct progress_tracker *tracker, struct vitro_error *err)
{
	AUTO_FREE char *name = full_name(reference);
	AUTO_CALL struct client_call call = {
		WORDS("pull", "--quiet", name, client->dialect->platform_flag), .tracker = tracker,
		.is_long = true, .uses_registry = true
	};
	json_auto_t *inspect = NULL;

	if (!name)
		return error_no_memory(err);
	progress_tracker_begin(tracker, "pulling", reference->name, 0, 1);
	TRY(client_call(client, &call, err));
	evict_cached(client, reference->name);
	/* If an image has only one platform, the engine pulls it even when it does not match. */
	TRY(client_inspect(client, "image", name, &inspect, err));
	return inspect_check_platform(inspect, reference->name, err);
}

int client_pull(const struct client *client, const char *image, vitro_progress *progress,
		void *context, struct vitro_error *err)
{
	AUTO_PROGRESS_TRACKER struct progress_tracker tracker =
		PROGRESS_TRACKER_INIT(progress, context);
	struct reference reference;

	TRY(reference_parse(image, &reference, err));
	return pull(client, &reference, &tracker, err);
}

int container_check_image_store(const struct engine *engine, struct vitro_error *err)
{
	AUTO_CLIENT struct client client = { 0 };

	return client_open(&client, engine->name, err);
}

int container_pull_image(const struct engine *engine, const char *image, vitro_progress *progress,
			 void *context, struct vitro_error *err)
{
	AUTO_CLIENT struct client client = { 0 };

	TRY(client_open(&client, engine->name, err));
	return client_pull(&client, image, progress, context, err);
}

int container_export_image(const struct engine *engine, const char *image, int fd,
			   struct vitro_error *err)
{
	AUTO_CLIENT struct client client = { 0 };
	struct reference reference;
	AUTO_CALL struct client_call call = { WORDS("save", reference.name), .output_fd = &fd,
					      .is_long = true };

	TRY(client_open(&client, engine->name, err));
	TRY(reference_parse(image, &reference, err));
	return client_call(&client, &call, err);
}

/* Whether each container of the image, if it still has any, belongs to a one-shot run. */
static bool has_only_runs(const struct client *client, const char *image)
{
	AUTO_FREE char *filter = format_text("--filter=ancestor=%s", image);
	AUTO_CLOSE int runs = home_open(SCRATCH_PART, NULL);
	AUTO_STRLIST struct strlist names = { 0 };

	if (!filter || runs < 0 ||
	    client_list(client, WORDS("ps", "--all", filter, "--format={{.Names}}"), &names, NULL) <
		    0)
		return false;
	for (size_t i = 0; i < names.count; i++) {
		const char *id = container_name_id(names.items[i]);

		if (!id || faccessat(runs, id, F_OK, 0) < 0)
			return false;
	}
	return true;
}

/* `run` returns before its keeper has removed the container, so that removal is waited for. */
int container_remove_image(const struct engine *engine, const char *image, struct vitro_error *err)
{
	AUTO_CLIENT struct client client = { 0 };
	const uint64_t deadline = clock_now() + RUN_REMOVAL_TIMEOUT;
	struct reference reference;
	struct vitro_error why;

	TRY(client_open(&client, engine->name, err));
	TRY(reference_parse(image, &reference, err));
	evict_cached(&client, reference.name);
	while (client_do(&client, WORDS("image", "rm", reference.name), &why) < 0) {
		if (why.client_error != CLIENT_ERROR_IN_USE || clock_now() > deadline ||
		    !has_only_runs(&client, reference.name)) {
			error_copy(err, &why);
			return why.code;
		}
		clock_sleep(100 * MILLISECOND);
	}
	return 0;
}

int container_describe_images(const struct engine *engine, const struct strlist *names,
			      struct image_info *info, struct vitro_error *err)
{
	AUTO_CLIENT struct client client = { 0 };
	json_auto_t *inspected = NULL;

	TRY(client_open(&client, engine->name, err));
	TRY(client_inspect_all(&client, "image", names, &inspected, err));
	if (json_array_size(inspected) != names->count)
		return error_set(err, VITRO_E_NO_SUCH_IMAGE, "%s has no image %s%s",
				 client.dialect->name, names->items[0],
				 names->count > 1 ? " (or another requested image is missing)"
						  : "");
	for (size_t i = 0; i < names->count; i++) {
		AUTO_IMAGE struct image image = { 0 };
		int is_commit;

		info[i].id = inspect_id(json_array_get(inspected, i));
		TRY(inspect_defaults(json_array_get(inspected, i), &image, err));
		TRY(is_commit = host_mark_is_own_commit(&image, err));
		info[i].is_commit_on_host = is_commit;
		if (strlist_extend(&info[i].command, &image.entrypoint) < 0 ||
		    strlist_extend(&info[i].command, &image.cmd) < 0)
			return error_no_memory(err);
	}
	return 0;
}

static int try_inspect_listed(const struct client *client, const char *filter, json_t **images,
			      struct vitro_error *err)
{
	AUTO_STRLIST struct strlist ids = { 0 };

	TRY(client_list(client, WORDS("image", "ls", "--quiet", "--no-trunc", filter), &ids, err));
	return client_inspect_all(client, "image", &ids, images, err);
}

/* Podman's listing fails if another program removes an image meanwhile. */
static int inspect_listed(const struct client *client, const char *filter, json_t **images,
			  struct vitro_error *err)
{
	int status = VITRO_E_NO_SUCH_IMAGE;

	for (int tries = 0; tries < 5 && status == VITRO_E_NO_SUCH_IMAGE; tries++)
		status = try_inspect_listed(client, filter, images, err);
	return status;
}

static size_t layer_count(const json_t *image)
{
	return json_array_size(json_object_get(json_object_get(image, "RootFS"), "Layers"));
}

static json_t *repository_digest(const json_t *image, const struct reference *name)
{
	const json_t *known = json_object_get(image, "RepoDigests");

	for (size_t i = 0; i < json_array_size(known); i++) {
		const char *text = json_string_value(json_array_get(known, i));
		struct reference other;

		if (text && reference_parse(text, &other, NULL) == 0 && other.digest.hex[0] &&
		    strcmp(other.registry, name->registry) == 0 &&
		    strcmp(other.repository, name->repository) == 0)
			return json_pack("s+", DIGEST_PREFIX, other.digest.hex);
	}
	return json_null();
}

/* `rows` is keyed by name. An image with no tag is listed by its digests. */
static int add_rows(const struct client *client, const json_t *image, json_t *rows)
{
	const json_t *names = json_object_get(image, "RepoTags");

	if (json_array_size(names) == 0)
		names = json_object_get(image, "RepoDigests");
	for (size_t i = 0; i < json_array_size(names); i++) {
		const char *text = json_string_value(json_array_get(names, i));
		struct reference name;

		if (!text || is_helper_image(text) || reference_parse(text, &name, NULL) < 0)
			continue;
		TRY(json_object_set_new(rows, name.name,
					json_pack("{ss ss ss+ so ss? sI sO?}", "name", name.name,
						  "engine", client->dialect->name, "id",
						  DIGEST_PREFIX, inspect_id(image).hex, "digest",
						  repository_digest(image, &name), "created",
						  string_at(image, "Created"), "layers",
						  (json_int_t)layer_count(image), "size_bytes",
						  json_object_get(image, "Size"))));
	}
	return 0;
}

static json_t *sorted_values(json_t *object)
{
	AUTO_STRLIST struct strlist keys = { 0 };
	json_auto_t *values = json_array();

	for (void *at = json_object_iter(object); at; at = json_object_iter_next(object, at))
		if (strlist_add(&keys, json_object_iter_key(at)) < 0)
			return NULL;
	strlist_sort(&keys);
	for (size_t i = 0; i < keys.count; i++)
		if (json_array_append(values, json_object_get(object, keys.items[i])) < 0)
			return NULL;
	return take_pointer(&values);
}

/* Takes ownership of `value`. */
static int serialize(json_t *value, char **json, struct vitro_error *err)
{
	*json = json_write(value, JSON_COMPACT | JSON_ENSURE_ASCII);
	json_decref(value);
	return *json ? 0 : error_no_memory(err);
}

int container_list_images(const struct engine *engine, char **json, struct vitro_error *err)
{
	AUTO_CLIENT struct client client = { 0 };
	json_auto_t *images = NULL, *rows = json_object();

	TRY(client_open(&client, engine->name, err));
	TRY(inspect_listed(&client, NULL, &images, err));
	for (size_t i = 0; i < json_array_size(images); i++)
		if (add_rows(&client, json_array_get(images, i), rows) < 0)
			return error_no_memory(err);
	return serialize(sorted_values(rows), json, err);
}

/* The label is not enough: derived images inherit it, and the user may have tagged the image. */
static bool is_only_a_helper(const json_t *image)
{
	const json_t *names = json_object_get(image, "RepoTags");

	for (size_t i = 0; i < json_array_size(names); i++) {
		const char *name = json_string_value(json_array_get(names, i));

		if (!name || !is_helper_image(name))
			return false;
	}
	return layer_count(image) == 1;
}

int container_prune_images(const struct engine *engine, char **json, struct vitro_error *err)
{
	AUTO_CLIENT struct client client = { 0 };
	AUTO_ENGINE_CACHE struct engine_cache cache = ENGINE_CACHE_INIT;
	AUTO_FREE char *filter = NULL;
	json_auto_t *images = NULL;
	json_int_t layers = 0, bytes = 0;

	TRY(client_open(&client, engine->name, err));
	TRY(engine_cache_open(&cache, client.dialect->name, err));
	filter = format_text("--filter=label=%s", cache.label);
	if (!filter)
		return error_no_memory(err);
	TRY(inspect_listed(&client, filter, &images, err));
	engine_cache_clear(&cache);
	for (size_t i = 0; i < json_array_size(images); i++) {
		const json_t *image = json_array_get(images, i);

		/* The engine refuses to remove an image that a container uses. */
		if (!is_only_a_helper(image) ||
		    client_do(&client, WORDS("image", "rm", inspect_id(image).hex), NULL) < 0)
			continue;
		layers++;
		bytes += integer_at(image, "Size");
	}
	return serialize(json_pack("{sI sI}", "layers", layers, "freed_bytes", bytes), json, err);
}
