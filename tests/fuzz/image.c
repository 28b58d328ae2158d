/* The names of images, and what registries say. */
#include <string.h>

#include "image/oci/config.h"
#include "image/oci/document.h"
#include "image/oci/manifest.h"
#include "image/oci/reference.h"
#include "image/registry/auth_challenge.h"
#include "target.h"

#define HEX "0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef"
#define DESCRIPTOR(type) "\"mediaType\":\"" type "\",\"digest\":\"sha256:" HEX "\",\"size\":7"

static void references(const struct input *in)
{
	struct reference first, second;

	if (reference_parse(in->text, &first, NULL) < 0)
		return;
	REQUIRE(reference_matches(&first, in->text));
	REQUIRE(reference_parse(first.name, &second, NULL) == 0);
	REQUIRE(strcmp(first.name, second.name) == 0 && strcmp(first.tag, second.tag) == 0);
	REQUIRE(strcmp(first.registry, second.registry) == 0);
	REQUIRE(strcmp(first.repository, second.repository) == 0);
	/* They go into URLs and onto command lines. */
	REQUIRE(!strstr(first.repository, "..") && !strpbrk(first.name, " \r\n?#%\\"));
	REQUIRE(first.name[0] != '-' && !strpbrk(first.registry, "/@"));
}

static void challenges(const struct input *in)
{
	AUTO_CHALLENGE struct challenge best = { 0 };

	REQUIRE(challenge_read(in->text, &best) == 0);
	REQUIRE(best.scheme != AUTH_BEARER || strcasestr(in->text, "bearer"));
	REQUIRE(best.scheme != AUTH_BASIC || strcasestr(in->text, "basic"));
	for (size_t i = 0; i < best.parameters.count; i++) {
		const char *parameter = best.parameters.items[i];

		REQUIRE(strchr(parameter, '=') && strlen(parameter) <= in->size);
	}
}

static json_t *parsed(char *text)
{
	json_t *document = NULL;

	document_parse(&(struct buffer){ text, .size = strlen(text) }, "it", &document, NULL);
	return document;
}

/* A digest becomes the name of a file. */
static void require_digest(const struct digest *digest)
{
	REQUIRE(strspn(digest->hex, HEX) == DIGEST_DIGITS && !digest->hex[DIGEST_DIGITS]);
}

/* An index or a manifest, and a configuration. */
static void manifests(const struct input *in)
{
	const struct buffer config = { in->fields[1], .size = strlen(in->fields[1]) };
	json_auto_t *document = parsed(in->fields[0]);
	AUTO_STORED_IMAGE struct stored_image image = { 0 };
	struct descriptor chosen;

	if (index_entries(document) && index_choose(index_entries(document), &chosen, NULL) == 0)
		require_digest(&chosen.digest);
	if (!document || manifest_parse(document, &image, NULL) < 0 ||
	    config_parse(&config, &image, NULL) < 0)
		return;
	require_digest(&image.config.digest);
	for (size_t i = 0; i < image.layer_count; i++) {
		require_digest(&image.layers[i].blob.digest);
		require_digest(&image.layers[i].diff_id);
		REQUIRE(image.layers[i].blob.size <= INT64_MAX);
	}
}

#define PLATFORM "\"os\":\"linux\",\"architecture\":\"" THIS_ARCHITECTURE "\""

static const char an_index[] = "{\"schemaVersion\":2,\"manifests\":[{" DESCRIPTOR(
	MEDIA_MANIFEST) ",\"platform\":{" PLATFORM "}}]}";
static const char an_image[] =
	"{\"schemaVersion\":2,\"config\":{" DESCRIPTOR(MEDIA_CONFIG) "},\"layers\":[{" DESCRIPTOR(
		MEDIA_LAYER) "}]}" AND "{" PLATFORM
			     ",\"config\":{\"Env\":[\"A=b\"],\"Cmd\":[\"sh\"],\"User\":\"1\"},"
			     "\"rootfs\":{\"type\":\"layers\",\"diff_ids\":[\"sha256:" HEX "\"]}}";

const struct fuzz_target image_targets[] = {
	{ "references", references,
	  .seeds = SEEDS("app", "docker.io/library/a.b/c:1", "localhost:5000/a__b/c-d:v1.2",
			 ("[::1]:5/a:t@sha256:" HEX), "index.docker.io/localhost/a") },
	{ "challenges", challenges,
	  .seeds = SEEDS("Bearer realm=\"https://a.test/t\",Service=s, scope=\"a\\\"b,c\"",
			 "Negotiate abc==, Basic realm = \"r\"") },
	{ "manifests", manifests, .seeds = SEEDS(an_index, an_image) },
	{ 0 },
};
