/*
 * Resolves the image of a container. Asking the engine takes a large part of a whole run, so a
 * launch uses the cached answer and verifies it while the container starts.
 */
#include <string.h>

#include "engine/docker/container_record.h"
#include "engine/docker/helper_images.h"
#include "engine/docker/images.h"
#include "engine/docker/inspect.h"
#include "engine/docker/launch.h"
#include "image/oci/reference.h"
#include "json/io.h"

static int resolve_name(const struct sandbox_config *config, int dir, char **name,
			struct vitro_error *err)
{
	struct reference reference;

	if (config->rootfs || is_host_image(config))
		return helper_image_name(config, dir, name, err);
	TRY(reference_parse(config->image, &reference, err));
	*name = strdup(reference.name);
	return *name ? 0 : error_no_memory(err);
}

static json_t *load_cached(const struct dialect *dialect, const char *reference)
{
	AUTO_ENGINE_CACHE struct engine_cache cache = ENGINE_CACHE_INIT;
	AUTO_BUFFER struct buffer text = { 0 };

	if (!engine_cache_exists(dialect->name) ||
	    engine_cache_open(&cache, dialect->name, NULL) < 0 ||
	    !engine_cache_get(&cache, reference, &text))
		return NULL;
	return json_read(buffer_text(&text), text.size, JSON_ALLOW_NUL, NULL);
}

static int fetch_image(const struct client *client, const struct sandbox_config *config,
		       const struct fetch_options *fetch, const char *reference, int dir,
		       struct vitro_error *err)
{
	AUTO_ENGINE_CACHE struct engine_cache cache = ENGINE_CACHE_INIT;

	if (config->rootfs || is_host_image(config)) {
		TRY(engine_cache_open(&cache, client->dialect->name, err));
		return helper_image_import(client, &cache, config, reference, dir, err);
	}
	if (fetch->policy == PULL_NEVER)
		return with_hint(error_set(err, VITRO_E_NO_SUCH_IMAGE, "%s has no image %s",
					   client->dialect->name, reference),
				 err, "get it with: vitro image pull --engine %s %s",
				 client->dialect->name, reference);
	return client_pull(client, reference, fetch->progress, fetch->context, err);
}

static int inspect_image(const struct client *client, const struct sandbox_config *config,
			 const struct fetch_options *fetch, int dir,
			 struct container_record *record, struct vitro_error *err)
{
	const bool must_pull = fetch->policy == PULL_ALWAYS && !is_helper_image(record->reference);
	json_auto_t *inspect = must_pull ? NULL : load_cached(client->dialect, record->reference);
	int status = must_pull ? VITRO_E_NO_SUCH_IMAGE : 0;

	record->is_cached = inspect != NULL;
	if (!inspect && !must_pull)
		status = client_inspect(client, "image", record->reference, &inspect, err);
	if (status == VITRO_E_NO_SUCH_IMAGE) {
		TRY(fetch_image(client, config, fetch, record->reference, dir, err));
		status = client_inspect(client, "image", record->reference, &inspect, err);
	}
	TRY(status);
	TRY(inspect_check_platform(inspect, record->reference, err));
	record->inspect = json_write(inspect, JSON_COMPACT);
	return record->inspect ? 0 : error_no_memory(err);
}

/*
 * With a remote daemon, a path would name a file on the daemon's machine. For `host`, the
 * supervisor checks this again inside.
 */
static int check_daemon_is_local(const struct client *client, const struct sandbox_config *config,
				 struct vitro_error *err)
{
	int is_remote;

	if (config->share_count == 0 && !is_host_image(config))
		return 0;
	TRY(is_remote = client_is_remote(client, err));
	if (!is_remote)
		return 0;
	return with_hint(error_set(err, VITRO_E_REFUSED,
				   "%s needs this machine's files, and the %s daemon is remote",
				   config->share_count ? "a mount" : "the image host",
				   client->dialect->name),
			 err, "%s",
			 config->share_count ? "use --copy and --copy-out"
					     : "name an image with --image");
}

static int resolve_image(const struct client *client, const struct sandbox_config *config,
			 const struct fetch_options *fetch, int dir,
			 struct container_record *record, struct vitro_error *err)
{
	AUTO_ENGINE_CACHE struct engine_cache cache = ENGINE_CACHE_INIT;

	TRY(check_daemon_is_local(client, config, err));
	TRY(resolve_name(config, dir, &record->reference, err));
	TRY(inspect_image(client, config, fetch, dir, record, err));
	if (!record->is_cached) {
		TRY(engine_cache_open(&cache, client->dialect->name, err));
		engine_cache_put(&cache, record->reference, record->inspect);
	}
	return container_record_save(record, client->dialect, dir, false, err);
}

int container_find_image(const struct sandbox_config *config, const struct fetch_options *fetch,
			 int dir, struct image *image, struct vitro_error *err)
{
	AUTO_CLIENT struct client client = { .fail_fast = fetch->fail_fast };
	AUTO_CONTAINER_RECORD struct container_record record = { 0 };
	json_auto_t *inspect = NULL;
	int is_resolved;

	TRY(client_open(&client, config->engine, err));
	TRY(is_resolved = container_record_load(&record, client.dialect, dir, err));
	if (!is_resolved)
		TRY(resolve_image(&client, config, fetch, dir, &record, err));
	inspect = json_loads(record.inspect, 0, NULL);
	return inspect_defaults(inspect, image, err);
}

/* An entry that the engine does not confirm counts as stale. */
bool evict_stale_image(const struct client *client, const struct container_record *record)
{
	AUTO_ENGINE_CACHE struct engine_cache cache = ENGINE_CACHE_INIT;
	json_auto_t *cached = json_loads(record->inspect, 0, NULL);
	json_auto_t *now = NULL;

	if (client_inspect(client, "image", record->reference, &now, NULL) == 0 &&
	    strcmp(inspect_id(cached).hex, inspect_id(now).hex) == 0)
		return false;
	if (engine_cache_open(&cache, client->dialect->name, NULL) == 0)
		engine_cache_remove(&cache, record->reference);
	return true;
}

/* A helper image is named after its content, so its cache entry cannot be stale. */
int container_confirm_image(const struct engine *engine, int dir, struct vitro_error *err)
{
	AUTO_CLIENT struct client client = { .fail_fast = true };
	AUTO_CONTAINER_RECORD struct container_record record = { 0 };

	TRY(client_open(&client, engine->name, err));
	TRY(container_record_load(&record, client.dialect, dir, err));
	if (!record.is_cached || is_helper_image(record.reference))
		return 0;
	if (evict_stale_image(&client, &record))
		return error_set(err, VITRO_E_STALE_IDENTITY,
				 "the image %s changed while the sandbox was starting",
				 record.reference);
	return 0;
}

bool container_has_same_image(const struct engine *engine, const char *image, int dir)
{
	AUTO_CLIENT struct client client = { .fail_fast = true };
	AUTO_CONTAINER_RECORD struct container_record record = { 0 };

	if (strcmp(image, HOST_IMAGE) == 0)
		return true;
	return client_open(&client, engine->name, NULL) == 0 &&
	       container_record_load(&record, client.dialect, dir, NULL) > 0 &&
	       !evict_stale_image(&client, &record);
}
