#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "image/oci/manifest.h"

#define HEX "0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef"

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

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_first_plain_build_for_this_machine_is_chosen),
		cmocka_unit_test(what_is_no_image_is_passed_over),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
