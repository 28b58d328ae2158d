/* What must hold for every row of the table of settings. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include <cmocka.h>

#include "sandbox/spec/setting.h"

/*
 * A value other than the default for each setting, and the text that --resume digests for it.
 * Results files hold those digests, so the third column must never change.
 */
static const struct sample {
	const char *name;
	const char *value;
	const char *description;
} samples[] = {
	{ "engine", "native", "native" },
	{ "name", "work", NULL },
	{ "label", "a=b", NULL },
	{ "ttl", "1h", NULL },
	{ "wait-port", "80", NULL },
	{ "wait-timeout", "1s", NULL },
	{ "image-command", "true", NULL },
	{ "image", "alpine", NULL },
	{ "pull", "never", NULL },
	{ "rootfs", "/usr", NULL },
	{ "runtime", "runsc", "runsc" },
	{ "memory", "64m", "67108864" },
	{ "cpus", "0.5", "500" },
	{ "pids-limit", "32", "32" },
	{ "disk", "1m", "1048576" },
	{ "network", "outbound", "1" },
	{ "allow-host", "@pip", "@pip" },
	{ "publish", "127.0.0.1::80", "0:80" },
	{ "project", "/usr:/a", NULL },
	{ "exclude", "./a/b", "/a/b" },
	{ "include", "*.pem", "*.pem" },
	{ "copy", "/usr:/a", NULL },
	{ "volume", "/usr:/a", NULL },
	{ "allow-path", "/usr", NULL },
	{ "tool", "/usr/bin/env", "/usr/bin" },
	{ "read-only", "true", "1" },
	{ "tmpfs", "/a:size=1k,uid=2,ro", "/a 1024 1777 2 0 0 1" },
	{ "user", "1:2", "1:2" },
	{ "context", "test", "test" },
	{ "namespace", "jobs", "jobs" },
	{ "node-selector", "a=b", "a=b" },
	{ "accept-open-network", "true", "1" },
};

static const struct sample *sample_of(const struct vitro_setting *setting)
{
	size_t i = 0;

	while (i < ARRAY_SIZE(samples) - 1 && strcmp(samples[i].name, setting->name) != 0)
		i++;
	if (strcmp(samples[i].name, setting->name) != 0)
		fail_msg("add a sample value for %s", setting->name);
	return &samples[i];
}

static struct vitro_spec *spec_with(const struct vitro_setting *setting)
{
	struct vitro_spec *spec = vitro_spec_new();
	struct vitro_error err;

	assert_non_null(spec);
	if (setting_apply(setting, spec, sample_of(setting)->value, &err) < 0)
		fail_msg("%s: %s", setting->name, err.message);
	return spec;
}

static bool are_equal(const struct vitro_spec *one, const struct vitro_spec *other)
{
	AUTO_BUFFER struct buffer first = { 0 }, second = { 0 };

	assert_int_equal(wire_encode(spec_codec, one, &first), 0);
	assert_int_equal(wire_encode(spec_codec, other, &second), 0);
	return first.size == second.size && memcmp(first.data, second.data, first.size) == 0;
}

static void every_row_is_complete(void **state)
{
	(void)state;
	for (size_t i = 0; i < setting_count; i++) {
		const struct vitro_setting *setting = &setting_table[i];
		AUTO_SPEC struct vitro_spec *spec = vitro_spec_new();

		if (!setting->help || !setting->scope || !setting->resume)
			fail_msg("%s needs .help, .scope and .resume", setting->name);
		assert_int_equal(setting->type == VITRO_SETTING_SWITCH, !setting->value_name);
		if (setting->default_value)
			assert_int_equal(setting_apply(setting, spec, setting->default_value, NULL),
					 0);
	}
}

static void every_setting_survives_a_copy(void **state)
{
	const struct vitro_spec defaults = spec_defaults();

	(void)state;
	for (size_t i = 0; i < setting_count; i++) {
		AUTO_SPEC struct vitro_spec *spec = spec_with(&setting_table[i]);
		AUTO_SPEC struct vitro_spec *copy = vitro_spec_copy(spec);

		assert_non_null(copy);
		if (are_equal(copy, &defaults) || !are_equal(copy, spec))
			fail_msg("no codec covers %s", setting_table[i].name);
		assert_int_equal(!copy->known_mirrors, !spec->known_mirrors);
	}
}

static void stored_positions_are_distinct(void **state)
{
	(void)state;
	for (size_t i = 0; i < setting_count; i++) {
		const struct vitro_setting *setting = &setting_table[i];

		if (!setting->stored_at)
			continue;
		assert_true(setting->field.offset < sizeof(struct sandbox_config));
		for (size_t other = 0; other < i; other++)
			assert_int_not_equal(setting_table[other].stored_at, setting->stored_at);
	}
}

static void positions_are_those_that_earlier_releases_stored(void **state)
{
	static const char stored[] = "\2\0\0\0c\0"	 /* context */
				     "\2\0\0\0n\0"	 /* namespace */
				     "\0\0\0\0"		 /* node selectors */
				     "\1"		 /* accepts an open network */
				     "\7\0\0\0\0\0\0\0"; /* timeout */
	const struct sandbox_config config = {
		.cluster = { (char *)"c", (char *)"n", .accepts_open_network = true },
		.timeout_ms = 7,
	};
	AUTO_BUFFER struct buffer bytes = { 0 };

	(void)state;
	assert_int_equal(wire_encode(sandbox_config_codec, &config, &bytes), 0);
	assert_non_null(memmem(bytes.data, bytes.size, stored, sizeof(stored) - 1));
}

static void resume_compares_what_earlier_releases_stored(void **state)
{
	(void)state;
	for (size_t i = 0; i < setting_count; i++) {
		const struct vitro_setting *setting = &setting_table[i];
		const char *expected = sample_of(setting)->description;
		AUTO_SPEC struct vitro_spec *spec = spec_with(setting);
		AUTO_STRLIST struct strlist values = { 0 };

		assert_int_equal(setting->resume == RESUME_COMPARES_VALUE, expected != NULL);
		if (!expected)
			continue;
		assert_true(setting->field.offset < sizeof(spec->config));
		assert_int_equal(setting_describe(setting, &spec->config, &values), 0);
		assert_int_equal(values.count, 1);
		assert_string_equal(values.items[0], expected);
	}
}

static void a_default_limit_is_not_one_that_was_asked_for(void **state)
{
	const struct vitro_spec defaults = spec_defaults();

	(void)state;
	for (size_t i = 0; i < LIMIT_COUNT; i++) {
		assert_true(defaults.config.settings.limits[i].value > 0);
		assert_false(defaults.config.settings.limits[i].asked);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(every_row_is_complete),
		cmocka_unit_test(every_setting_survives_a_copy),
		cmocka_unit_test(stored_positions_are_distinct),
		cmocka_unit_test(positions_are_those_that_earlier_releases_stored),
		cmocka_unit_test(resume_compares_what_earlier_releases_stored),
		cmocka_unit_test(a_default_limit_is_not_one_that_was_asked_for),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
