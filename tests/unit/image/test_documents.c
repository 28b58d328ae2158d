#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "image/oci/config.h"
#include "image/oci/manifest.h"

#define HEX "0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef"
#define NO_LAYERS "\"rootfs\": {\"type\": \"layers\"}"

/* Entries are told apart by their sizes. */
static json_t *entry(int size, const char *architecture, const char *variant)
{
	return json_pack("{s:s, s:i, s:{s:s, s:s, s:s*}}", "digest", DIGEST_PREFIX HEX, "size",
			 size, "platform", "os", "linux", "architecture", architecture, "variant",
			 variant);
}

static uint64_t chosen_of(json_t *first, json_t *second)
{
	json_auto_t *entries = json_pack("[o, o]", first, second);
	struct descriptor chosen = { 0 };

	index_choose(entries, &chosen, NULL);
	return chosen.size;
}

static void the_first_plain_build_for_this_machine_is_chosen(void **state)
{
	const char *ours = THIS_ARCHITECTURE;

	(void)state;
	assert_int_equal(chosen_of(entry(1, ours, NULL), entry(2, ours, NULL)), 1);
	assert_int_equal(chosen_of(entry(1, ours, "v99"), entry(2, ours, BASE_VARIANT)), 2);
	assert_int_equal(chosen_of(entry(1, "s390x", NULL), entry(2, ours, "v99")), 2);
	assert_int_equal(chosen_of(entry(1, ours, "v100"), entry(2, ours, "v99")), 2);
	assert_int_equal(chosen_of(entry(1, "s390x", NULL), entry(2, "unknown", NULL)), 0);
}

static json_t *marked(json_t *entry, const char *key, const char *value)
{
	json_object_set_new(entry, key, json_string(value));
	return entry;
}

static void what_is_no_image_is_passed_over(void **state)
{
	const char *const keys[] = { "mediaType", "artifactType" };
	const char *const of_image[] = { MEDIA_DOCKER_MANIFEST, MEDIA_CONFIG };
	const char *ours = THIS_ARCHITECTURE;

	(void)state;
	for (size_t i = 0; i < 2; i++)
		assert_int_equal(chosen_of(marked(entry(1, ours, NULL), keys[i], "text/plain"),
					   marked(entry(2, ours, NULL), keys[i], of_image[i])),
				 2);
}

static int parse(const char *text, struct stored_image *image)
{
	const struct buffer bytes = { .data = (char *)text, .size = strlen(text) };

	return config_parse(&bytes, image, NULL);
}

static void settings_are_read_as_builders_write_them(void **state)
{
	AUTO_STORED_IMAGE struct stored_image image = { 0 };

	(void)state;
	assert_int_equal(parse("{" NO_LAYERS ", \"config\": {\"User\": \"\", \"Entrypoint\": null,"
			       "\"Cmd\": \"sh\", \"Env\": [\"UNSET\", \"A=b=c\"]}}",
			       &image),
			 0);
	assert_null(image.defaults.user);
	assert_int_equal(image.defaults.entrypoint.count, 0);
	assert_string_equal(image.defaults.cmd.items[0], "sh");
	assert_int_equal(image.defaults.env.count, 1);
	assert_string_equal(env_get(&image.defaults.env, "A"), "b=c");
}

static void malformed_settings_are_refused_and_not_ignored(void **state)
{
	static const char *const bad[] = {
		"[]",
		"{" NO_LAYERS ", \"os\": \"windows\"}",
		"{" NO_LAYERS ", \"config\": {\"User\": 1000}}",
		"{" NO_LAYERS ", \"config\": {\"User\": \"a\\u0000b\"}}",
		"{" NO_LAYERS ", \"config\": {\"Cmd\": [1]}}",
		"{\"rootfs\": {\"type\": \"layers\", \"diff_ids\": [\"sha256:" HEX "\"]}}",
	};

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(bad); i++) {
		AUTO_STORED_IMAGE struct stored_image image = { 0 };

		assert_int_equal(parse(bad[i], &image), VITRO_E_BAD_INPUT);
	}
}

static void a_history_tells_of_every_layer_or_of_none(void **state)
{
	const struct digest id = { HEX };
	json_auto_t *config = config_new();

	(void)state;
	assert_int_equal(config_add_layer(config, &id, "first", NULL), 0);
	assert_int_equal(json_array_size(json_object_get(config, "history")), 1);
	json_object_del(config, "history");
	assert_int_equal(config_add_layer(config, &id, "second", NULL), 0);
	assert_int_equal(json_array_size(json_object_get(config, "history")), 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_first_plain_build_for_this_machine_is_chosen),
		cmocka_unit_test(what_is_no_image_is_passed_over),
		cmocka_unit_test(settings_are_read_as_builders_write_them),
		cmocka_unit_test(malformed_settings_are_refused_and_not_ignored),
		cmocka_unit_test(a_history_tells_of_every_layer_or_of_none),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
