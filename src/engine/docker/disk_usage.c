/* Asks Docker or Podman for the sizes of the objects that this VITRO_HOME has there. */
#include "engine/docker/cache.h"
#include "engine/docker/images.h"
#include "image/host_mark.h"
#include "json/io.h"
#include "json/members.h"

static json_t *summarize(const json_t *objects, const char *size_key)
{
	uint64_t bytes = 0;

	FOR_EACH (object, objects)
		bytes += count_at(object, size_key);
	return json_pack("{sI sI}", "count", (json_int_t)json_array_size(objects), "size_bytes",
			 (json_int_t)bytes);
}

static int inspect_containers(const struct client *client, const char *filter, json_t **containers,
			      struct vitro_error *err)
{
	AUTO_STRLIST struct strlist ids = { 0 };
	AUTO_CALL struct client_call call = { WORDS("container", "inspect", "--size"),
					      .operands = &ids, .is_long = true };
	int status;

	TRY(client_list(client, WORDS("ps", "--all", "--quiet", filter), &ids, err));
	if (ids.count == 0)
		return 0;
	/* If one has just been removed, the client fails and still prints the others. */
	status = client_call(client, &call, err);
	*containers = json_read(buffer_text(&call.output), call.output.size, JSON_ALLOW_NUL, NULL);
	return json_is_array(*containers) ? 0 : status;
}

/* Those are the images for `host` and --rootfs, and the builds and commits that run on host. */
static int inspect_images(const struct client *client, const char *filter, json_t **images,
			  struct vitro_error *err)
{
	AUTO_STRLIST struct strlist ids = { 0 };
	AUTO_FREE char *on_host = NULL;
	char mark[ID_DIGITS + 1];

	TRY(host_mark_get(mark, err));
	on_host = format_text("--filter=label=" HOST_MARK_LABEL "=%s", mark);
	if (!on_host)
		return error_no_memory(err);
	TRY(client_list(client, WORDS("image", "ls", "--quiet", filter), &ids, err));
	TRY(client_list(client, WORDS("image", "ls", "--quiet", on_host), &ids, err));
	return client_inspect_all(client, "image", &ids, images, err);
}

int container_disk_usage(const struct engine *engine, json_t **usage, struct vitro_error *err)
{
	AUTO_CLIENT struct client client = { .fail_fast = true };
	AUTO_ENGINE_CACHE struct engine_cache cache = ENGINE_CACHE_INIT;
	json_auto_t *containers = NULL, *images = NULL;
	AUTO_FREE char *filter = NULL;

	if (!engine_cache_exists(engine->name))
		return 0;
	TRY(client_open(&client, engine->name, err));
	TRY(engine_cache_open(&cache, client.dialect->name, err));
	filter = format_text("--filter=label=%s", cache.label);
	if (!filter)
		return error_no_memory(err);
	TRY(inspect_containers(&client, filter, &containers, err));
	TRY(inspect_images(&client, filter, &images, err));
	*usage = json_pack("{so so}", "containers", summarize(containers, "SizeRw"), "images",
			   summarize(images, "Size"));
	return *usage ? 0 : error_no_memory(err);
}
