#include "fs/passwd.h"

#include <fcntl.h>
#include <string.h>

#include "base/io.h"
#include "base/strlist.h"
#include "support/temp_dir.h"

#define PASSWD                                                         \
	"\n# note\nshort:x\nbad:x:-1:0::/:\nhuge:x:4294967296:0::/:\n" \
	"alice:x:1000:100::/home/alice:/bin/sh\n"                      \
	"alice:x:2000:200::/second:/bin/sh\n"                          \
	"odd:x:7:::relative"
#define GROUP "staff:x:50:bob,alice\nother:x:51:alice2,alic\nwheel:x:10:alice"

/* `expected` is "UID:GID HOME GROUP...". */
static void assert_found(const char *user, const char *expected)
{
	AUTO_BUFFER struct buffer text = { 0 };
	struct account account;
	struct vitro_error err;

	assert_ok(account_find(user, PASSWD, GROUP, &account, &err), &err);
	buffer_printf(&text, "%u:%u %s", account.uid, account.gid, account.home);
	for (size_t i = 0; i < account.group_count; i++)
		buffer_printf(&text, " %u", account.groups[i]);
	assert_string_equal(buffer_text(&text), expected);
}

static void assert_unknown(const char *user, const char *words)
{
	struct account account;
	struct vitro_error err;

	assert_int_equal(account_find(user, PASSWD, GROUP, &account, &err), VITRO_E_BAD_INPUT);
	assert_non_null(strstr(err.message, words));
}

static int load_alice(struct account *account)
{
	AUTO_CLOSE int upper = open_directory("upper");
	AUTO_CLOSE int lower = open_directory("lower");

	return account_load("alice", (int[]){ upper, lower }, 2, account, NULL);
}

static void name_or_number_finds_the_first_entry_and_its_groups(void **state)
{
	(void)state;
	assert_found("alice", "1000:100 /home/alice 50 10");
	assert_found("1000", "1000:100 /home/alice 50 10");
}

static void group_that_is_named_replaces_all_others(void **state)
{
	(void)state;
	assert_found("alice:staff", "1000:50 /home/alice");
	assert_found("alice:77", "1000:77 /home/alice");
}

static void root_and_numbers_need_no_entry(void **state)
{
	(void)state;
	assert_found(NULL, "0:0 /root");
	assert_found("root:root", "0:0 /root");
	assert_found("1234", "1234:1234 /home/1234");
}

static void entry_with_odd_fields_gets_the_defaults(void **state)
{
	(void)state;
	assert_found("odd", "7:7 /home/7");
}

static void unknown_name_or_broken_id_never_becomes_root(void **state)
{
	(void)state;
	assert_unknown("ali", "user named 'ali'");
	assert_unknown("alice:none", "group named 'none'");
	assert_unknown("short", "user");
	assert_unknown("bad", "user");
	assert_unknown("huge", "user");
	assert_unknown("", "user");
	assert_unknown("4294967295", "user");
	assert_unknown("4294967296", "user");
}

static void groups_stop_at_the_most_that_fit(void **state)
{
	AUTO_BUFFER struct buffer group = { 0 };
	struct account account;

	(void)state;
	for (int i = 0; i < 2 * ACCOUNT_MAX_GROUPS; i++)
		buffer_printf(&group, "g%d:x:%d:alice\n", i, i);
	assert_int_equal(account_find("alice", PASSWD, group.data, &account, NULL), 0);
	assert_int_equal(account.group_count, ACCOUNT_MAX_GROUPS);
}

static void topmost_file_counts_and_its_links_stay_inside(void **state)
{
	struct account account;

	(void)state;
	shell("mkdir -p upper/etc lower/etc; echo alice:x:1:1 >lower/etc/passwd");
	assert_int_equal(load_alice(&account), 0);
	assert_int_equal(account.uid, 1);
	shell("echo alice:x:2:2 >upper/users; ln -s /users upper/etc/passwd");
	assert_int_equal(load_alice(&account), 0);
	assert_int_equal(account.uid, 2);
}

static void fifo_or_enormous_file_cannot_hold_it_up(void **state)
{
	struct account account;

	(void)state;
	shell("mkdir -p upper/etc lower; mkfifo upper/etc/passwd");
	assert_int_equal(load_alice(&account), VITRO_E_BAD_INPUT);
	shell("rm upper/etc/passwd; truncate -s 64M upper/etc/passwd");
	assert_int_equal(load_alice(&account), VITRO_E_IO);
}

static void assert_added(const char *original, const char *whole)
{
	AUTO_CLOSE int root = open(".", O_PATH);
	AUTO_BUFFER struct buffer text = { 0 };
	AUTO_CLOSE int fd = -1;
	struct account account;

	shell("mkdir -p etc");
	fd = open("etc/passwd", O_RDWR | O_CREAT | O_TRUNC, 0644);
	assert_int_equal(write_all(fd, original, strlen(original)), 0);
	for (const char *const *user = WORDS("5:0", "5", "0", "6"); *user; user++) {
		assert_int_equal(account_load(*user, &root, 1, &account, NULL), 0);
		account_add(root, &account);
	}
	assert_int_equal(read_file(root, "etc/passwd", 4096, &text), 0);
	assert_string_equal(buffer_text(&text), whole);
}

static void each_missing_entry_is_added_once(void **state)
{
#define ADDED "user5:*:5:0::/home/5:/bin/sh\nuser6:*:6:6::/home/6:/bin/sh\n"
	(void)state;
	assert_added("", ADDED);
	assert_added("a:x:1:1::/:", "a:x:1:1::/:\n" ADDED);
	assert_added("user7:*:7:7::/:/bin/sh\n", "user7:*:7:7::/:/bin/sh\n" ADDED);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEMP_DIR_TEST(name_or_number_finds_the_first_entry_and_its_groups),
		TEMP_DIR_TEST(group_that_is_named_replaces_all_others),
		TEMP_DIR_TEST(root_and_numbers_need_no_entry),
		TEMP_DIR_TEST(entry_with_odd_fields_gets_the_defaults),
		TEMP_DIR_TEST(unknown_name_or_broken_id_never_becomes_root),
		TEMP_DIR_TEST(groups_stop_at_the_most_that_fit),
		TEMP_DIR_TEST(topmost_file_counts_and_its_links_stay_inside),
		TEMP_DIR_TEST(fifo_or_enormous_file_cannot_hold_it_up),
		TEMP_DIR_TEST(each_missing_entry_is_added_once),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
