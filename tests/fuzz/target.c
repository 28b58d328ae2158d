#include "target.h"

#include <jansson.h>
#include <string.h>
#include <sys/mman.h>

#include "base/io.h"

const struct fuzz_target *target_at(size_t index)
{
	static const struct fuzz_target *const groups[] = {
		base_targets,	 container_targets, protocol_targets,  secret_proxy_targets,
		network_targets, image_targets,	    user_file_targets, audit_targets,
		web_targets,	 workflow_targets,  front_end_targets,
	};

	for (size_t i = 0; i < ARRAY_SIZE(groups); i++)
		for (const struct fuzz_target *target = groups[i]; target->name; target++)
			if (index-- == 0)
				return target;
	return NULL;
}

bool target_seed(const struct fuzz_target *target, size_t index, struct buffer *out)
{
	REQUIRE(buffer_reserve(out, 0) == 0);
	buffer_resize(out, 0);
	for (const char *const *seed = target->seeds; seed && *seed; seed++)
		if (index-- == 0)
			return buffer_append(out, *seed, strlen(*seed)) == 0;
	if (index > 0 || !target->make_seed)
		return false;
	target->make_seed(out);
	return true;
}

void target_check(const struct fuzz_target *target, const void *bytes, size_t size)
{
	struct input input = { malloc(size), size, .text = strndup(bytes, size) };
	const char *rest = input.text;

	REQUIRE(input.bytes && input.text);
	memcpy(input.bytes, bytes, size);
	for (int i = 0; i < MOST_FIELDS; i++) {
		const size_t length = strcspn(rest, AND);

		input.fields[i] = strndup(rest, length);
		REQUIRE(input.fields[i]);
		rest += length + (rest[length] != '\0');
	}
	target->check(&input);
	for (int i = 0; i < MOST_FIELDS; i++)
		free(input.fields[i]);
	free(input.text);
	free(input.bytes);
}

int file_of(const void *bytes, size_t size)
{
	const int fd = memfd_create("input", MFD_CLOEXEC);

	REQUIRE(fd >= 0 && write_all(fd, bytes, size) == 0 && lseek(fd, 0, SEEK_SET) == 0);
	return fd;
}

bool holds(const struct buffer *buffer, const void *bytes, size_t size)
{
	return buffer->size == size && (size == 0 || memcmp(buffer->data, bytes, size) == 0);
}

void require_report(const char *json)
{
	json_auto_t *value = json_loads(json, JSON_ALLOW_NUL | JSON_DECODE_ANY, NULL);

	REQUIRE(value);
	for (; *json; json++)
		REQUIRE((unsigned char)*json >= ' ' && (unsigned char)*json < 0x80);
}
