#include "engine/docker/inspect.h"

#include "fs/path.h"
#include "image/oci/config.h"
#include "json/members.h"

struct digest inspect_id(const json_t *inspect)
{
	const char *text = string_at(inspect, "Id");
	struct digest id = { 0 };

	if (text && strncmp(text, DIGEST_PREFIX, strlen(DIGEST_PREFIX)) == 0)
		text += strlen(DIGEST_PREFIX);
	if (text && digest_is_hex(text))
		memcpy(id.hex, text, DIGEST_DIGITS);
	return id;
}

int inspect_check_platform(const json_t *inspect, const char *name, struct vitro_error *err)
{
	AUTO_FREE char *what = format_text("the image %s", name);

	return what ? config_check_platform(string_at(inspect, "Os"),
					    string_at(inspect, "Architecture"), what, err)
		    : error_no_memory(err);
}

int inspect_defaults(const json_t *inspect, struct image *image, struct vitro_error *err)
{
	return config_take_defaults(json_object_get(inspect, "Config"), image, err);
}

int inspect_volumes(const json_t *inspect, struct strlist *paths)
{
	json_t *volumes = json_object_get(json_object_get(inspect, "Config"), "Volumes");

	for (void *at = json_object_iter(volumes); at; at = json_object_iter_next(volumes, at))
		TRY(strlist_take(paths, path_clean("/", json_object_iter_key(at))));
	return 0;
}
