#include "sandbox/store/secret_digest.h"

#include <string.h>
#include <sys/random.h>

#include "base/secrets/mask.h"
#include "base/secrets/secret_forms.h"
#include "fs/transfer/fingerprint.h"
#include "json/text.h"

#define MIN_SECRET_SIZE 16

void secret_digest_codec(struct wire *wire, void *object)
{
	struct secret_digest *digest = object;

	wire_string(wire, &digest->name);
	wire_u64(wire, &digest->salt);
	wire_u32(wire, &digest->size);
	wire_u32(wire, &digest->digest);
}

static uint32_t digest_at(const struct secret_digest *digest, const char *text)
{
	const struct fingerprint_key key = { { digest->salt, 0 } };

	return (uint32_t)fingerprint_bytes(&key, 0, text, digest->size);
}

int secret_digest_make(struct secret_digest *digest, const char *variable)
{
	const char *equals = strchr(variable, '=');
	AUTO_FREE char *value = secret_trimmed(equals + 1);

	digest->name = strndup(variable, (size_t)(equals - variable));
	if (!value || !digest->name || getrandom(&digest->salt, sizeof(digest->salt), 0) < 0)
		return -1;
	if (strlen(value) >= MIN_SECRET_SIZE) {
		digest->size = (uint32_t)strlen(value);
		digest->digest = digest_at(digest, value);
	}
	return 0;
}

int secret_digest_mask(const struct secret_digest *digest, json_t *changes)
{
	for (size_t i = 0; i < json_array_size(changes) && digest->size > 0; i++) {
		json_t *row = json_array_get(changes, i);
		const char *path = json_string_value(json_object_get(row, "path"));
		AUTO_STRLIST struct strlist found = { 0 };
		AUTO_FREE char *masked = NULL;

		for (size_t at = 0, size = strlen(path); at + digest->size <= size; at++)
			if (digest_at(digest, path + at) == digest->digest)
				TRY(strlist_take(&found, strndup(path + at, digest->size)));
		if (found.count == 0)
			continue;
		masked = mask_text(&found, path);
		TRY(json_object_set_new(row, "path", json_text(masked)));
	}
	return 0;
}
