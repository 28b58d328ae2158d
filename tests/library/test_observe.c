/* The observations that workflows get of a command. VITRO_ENGINE chooses the engine. */
#include "harness.h"

#include <linux/seccomp.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include "base/buffer.h"
#include "sandbox/observe/observe.h"

#define PYTHON "python3 -IS -c 'import os, socket as s\n"
/* Ends once a process in the background has said that it is ready. */
#define ONCE_READY "mkfifo ready\n"
#define AWAIT_READY "\nread line <ready"

static bool is_native(void)
{
	return !getenv("VITRO_ENGINE") || strcmp(getenv("VITRO_ENGINE"), "native") == 0;
}

static const struct observations *observe(struct fixture *f, enum vitro_observe what,
					  const char *script)
{
	vitro_command_set_observe(f->command, what, NULL);
	if (f->sandbox)
		exec_script(f, script);
	else
		run_script(f, script);
	assert_non_null(result_observations(f->result));
	return result_observations(f->result);
}

/* The last one whose argv has `word`, but not the script itself. */
static int command_with(const struct observations *seen, const char *word)
{
	for (size_t i = seen->command_count; i-- > 1;)
		if (strlist_has(&seen->commands[i].argv, word))
			return (int)i;
	fail_msg("no command has %s", word);
	return NO_COMMAND;
}

static const struct seen_contact *find_contact(const struct seen_contact *list, size_t count,
					       enum contact_kind kind, const char *address)
{
	for (size_t i = 0; i < count; i++)
		if (list[i].kind == kind && strcmp(list[i].address, address) == 0)
			return &list[i];
	fail_msg("%s was not seen", address);
	return list;
}

#define CONTACT(seen, ...) find_contact((seen)->contacts, (seen)->contact_count, __VA_ARGS__)
#define LISTENER(seen, ...) find_contact((seen)->listeners, (seen)->listener_count, __VA_ARGS__)

static const struct seen_gap *gap_in(const struct observations *seen, enum topic topic)
{
	for (size_t i = 0; i < seen->gap_count; i++)
		if (seen->gaps[i].topic == topic)
			return &seen->gaps[i];
	return NULL;
}

static void ordinary_command_is_not_observed_and_keeps_aslr(void **state)
{
	struct fixture *f = *state;

	run_script(f, "setarch -R true");
	assert_null(result_observations(f->result));
	assert_false(result_aslr_was_off(f->result));
	assert_contains(vitro_result_output(f->result, VITRO_STDERR, NULL), "not permitted");
}

static void aslr_is_off_for_the_command_that_asks_and_no_other(void **state)
{
	struct fixture *f = *state;

	start_sandbox(f);
	command_disable_aslr(f->command);
	exec_script(f, "cat /proc/self/personality; setarch -R echo again");
	assert_int_equal(result_aslr_was_off(f->result), is_native());
	assert_string_equal(stdout_of(f), is_native() ? "00040000\nagain\n" : "00000000\n");

	vitro_command_free(f->command);
	f->command = vitro_command_new();
	exec_script(f, "cat /proc/self/personality; setarch -R echo again");
	assert_string_equal(stdout_of(f), "00000000\n");
}

static void commands_come_in_order_with_their_arguments(void **state)
{
	const struct observations *seen = observe(*state, VITRO_OBSERVE_ACTIVITY,
						  "cd /usr; ./bin/echo 'a b' ''; env true; :");

	assert_int_equal(seen->command_count, 4);
	assert_int_equal(seen->commands[0].by.command, NO_COMMAND);
	assert_string_equal(seen->commands[0].argv.items[1], "-c");
	assert_string_equal(seen->commands[1].path, "/usr/bin/echo");
	assert_int_equal(seen->commands[1].argv.count, 3);
	assert_string_equal(seen->commands[1].argv.items[1], "a b");
	assert_int_equal(seen->commands[1].parent_pid, seen->commands[0].by.pid);
	assert_int_equal(seen->commands[3].by.command, 2);
	assert_int_equal(seen->commands[3].by.pid, seen->commands[2].by.pid);
	assert_int_equal(seen->missing_count, 0);
	assert_null(gap_in(seen, TOPIC_COMMANDS));
	assert_true(seen->sample_count > 0);
}

static void orphan_keeps_its_place_in_the_tree(void **state)
{
	const struct observations *seen = observe(
		*state, VITRO_OBSERVE_ACTIVITY,
		ONCE_READY "mkfifo go; sh -c '(read x <go; /bin/echo late >ready) &' middle\n"
			   "echo >go" AWAIT_READY);
	const struct seen_command *late = &seen->commands[command_with(seen, "late")];

	assert_int_equal(late->parent_pid, 1);
	assert_int_equal(late->by.command, command_with(seen, "middle"));
}

static void missing_programs_are_named_once_and_mere_checks_are_not(void **state)
{
	const struct observations *seen =
		observe(*state, VITRO_OBSERVE_ACTIVITY,
			"env searched; /no/such; printf '#!/no/python\\n' >s; chmod +x s; ./s\n"
			"command -v checked; by-dash; bash -c 'by-bash; :'");
	const char *const names[] = { "searched", "/no/such", "/no/python", "by-dash", "by-bash" };

	assert_int_equal(seen->missing_count, ARRAY_SIZE(names));
	for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
		assert_string_equal(seen->missing[i].name, names[i]);
		assert_int_equal(seen->missing[i].is_from_shell, i >= 3);
		assert_int_equal(seen->missing[i].times, 1);
	}
	assert_false(gap_in(seen, TOPIC_MISSING)->is_total);
}

static void program_is_seen_from_a_removed_directory_and_by_a_long_path(void **state)
{
	const struct observations *seen =
		observe(*state, VITRO_OBSERVE_ACTIVITY,
			"ln -s /bin/echo echo; $(printf './%.0s' $(seq 2044))echo long\n"
			"mkdir gone; cd gone; rmdir ../gone; ../echo removed; :");

	assert_string_equal(stdout_of(*state), "long\nremoved\n");
	assert_int_equal(seen->missing_count, 0);
	assert_string_equal(seen->commands[command_with(seen, "long")].path, "/sandbox/echo");
	assert_string_equal(seen->commands[command_with(seen, "removed")].path, "/sandbox/echo");
}

static void connections_and_listeners_have_their_process(void **state)
{
	struct fixture *f = *state;
	const struct observations *seen =
		observe(f, VITRO_OBSERVE_ACTIVITY,
			PYTHON "a = s.socket(); a.bind((\"127.0.0.1\", 0)); a.listen()\n"
			       "print(a.getsockname()[1])\n"
			       "for _ in range(3): s.socket().connect(a.getsockname())\n"
			       "u = s.socket(s.AF_UNIX); u.bind(\"here\"); u.listen()\n"
			       "for name in \"here\", \"/tmp/none\", \"\\0abstract\":\n"
			       "  s.socket(s.AF_UNIX).connect_ex(name)\n"
			       "d = s.socket(type=s.SOCK_DGRAM); d.bind((\"127.0.0.2\", 5000))\n"
			       "d.sendto(bytes(600), (\"127.0.0.2\", 5000))\n"
			       "d.sendmsg([b\"x\"], [], 0, (\"127.0.0.3\", 5001))'");
	const long port = strtol(stdout_of(f), NULL, 10);

	assert_int_equal(vitro_result_status(f->result), 0);
	assert_int_equal(LISTENER(seen, CONTACT_TCP, "127.0.0.1")->port, port);
	assert_int_equal(LISTENER(seen, CONTACT_UDP, "127.0.0.2")->port, 5000);
	assert_non_null(LISTENER(seen, CONTACT_UNIX, "/sandbox/here"));
	assert_int_equal(CONTACT(seen, CONTACT_TCP, "127.0.0.1")->port, port);
	assert_int_equal(CONTACT(seen, CONTACT_TCP, "127.0.0.1")->times, 3);
	assert_int_equal(CONTACT(seen, CONTACT_TCP, "127.0.0.1")->by.command,
			 command_with(seen, "python3"));
	assert_true(CONTACT(seen, CONTACT_UNIX, "/sandbox/here")->exists);
	assert_false(CONTACT(seen, CONTACT_UNIX, "/tmp/none")->exists);
	assert_true(CONTACT(seen, CONTACT_UNIX, "@abstract")->is_local);
	assert_int_equal(CONTACT(seen, CONTACT_UDP, "127.0.0.2")->port, 5000);
	assert_int_equal(CONTACT(seen, CONTACT_UDP, "127.0.0.3")->port, 5001);
}

/* The second address could only be on the sandbox's own loopback, and there is no route to it. */
static void names_are_seen_with_no_resolver_and_no_route(void **state)
{
	struct fixture *f = *state;
	const struct observations *seen = observe(
		f, VITRO_OBSERVE_ACTIVITY,
		"echo nameserver 127.0.0.1 >/etc/resolv.conf && getent ahosts one.invalid\n"
		"echo nameserver fe80::53%lo >/etc/resolv.conf && getent hosts two.invalid");

	assert_int_equal(vitro_result_status(f->result), 2);
	assert_non_null(CONTACT(seen, CONTACT_LOOKUP, "one.invalid"));
	assert_non_null(CONTACT(seen, CONTACT_LOOKUP, "two.invalid"));
	assert_false(CONTACT(seen, CONTACT_UDP, "fe80::53")->is_local);
	assert_null(gap_in(seen, TOPIC_CONTACTS));
}

static void question_that_is_not_seen_is_a_gap(void **state)
{
	const struct observations *seen = observe(*state, VITRO_OBSERVE_ACTIVITY,
						  "bash -c 'echo hello >/dev/udp/127.0.0.1/53'");

	assert_non_null(gap_in(seen, TOPIC_CONTACTS));
}

static void escapes_are_seen_and_refused_as_ever(void **state)
{
	static const char script[] =
		"unshare -Un true; mount -t tmpfs none /tmp; /usr/sbin/chroot /usr";
	struct fixture *f = *state;
	const struct observations *seen;
	AUTO_FREE char *plain = NULL;

	run_script(f, script);
	plain = strdup(vitro_result_output(f->result, VITRO_STDERR, NULL));
	seen = observe(f, VITRO_OBSERVE_ACTIVITY, script);
	assert_contains(plain, "Operation not permitted");
	assert_string_equal(vitro_result_output(f->result, VITRO_STDERR, NULL), plain);
	if (!is_native()) {
		assert_contains(gap_in(seen, TOPIC_ESCAPES)->reason, "init_module");
		return;
	}
	assert_null(gap_in(seen, TOPIC_ESCAPES));
	assert_true(seen->escape_count >= 3);
	assert_int_equal(seen->escapes[0].kind, ESCAPE_NAMESPACE);
	assert_string_equal(seen->escapes[0].detail, "user, network");
	assert_int_equal(seen->escapes[1].kind, ESCAPE_MOUNT);
	assert_string_equal(seen->escapes[seen->escape_count - 1].call, "chroot");
	assert_string_equal(seen->escapes[seen->escape_count - 1].detail, "/usr");
}

static void decoy_counts_when_read_and_not_when_listed_written_or_copied(void **state)
{
	struct fixture *f = *state;
	const struct observations *seen;

	start_sandbox(f);
	exec_script(f, "echo x | tee read listed");
	assert_ok(f, vitro_sandbox_copy_out(f->sandbox, "listed", "copy", f->err));
	assert_ok(f, command_add_decoy(f->command, "/sandbox/listed", f->err));
	assert_ok(f, command_add_decoy(f->command, "/sandbox/read", f->err));
	assert_ok(f, command_add_decoy(f->command, "/sandbox/absent", f->err));
	seen = observe(f, VITRO_OBSERVE_FILES,
		       "ls -l; stat listed; echo y >>listed; ln read link; cat link link");
	assert_int_equal(seen->decoy_count, 1);
	assert_string_equal(seen->decoys[0].path, "/sandbox/read");
	assert_contains(gap_in(seen, TOPIC_DECOYS)->reason, "/sandbox/absent");
}

static void paths_are_seen_on_request_only(void **state)
{
	static const char script[] = "test -e .rc; echo >made; cat made; :";
	const struct observations *seen = observe(*state, VITRO_OBSERVE_ACTIVITY, script);
	int found = 0;

	assert_int_equal(seen->path_count, 0);
	seen = observe(*state, VITRO_OBSERVE_FILES, script);
	for (const struct seen_path *at = seen->paths; at < seen->paths + seen->path_count; at++) {
		found += strcmp(at->path, "/sandbox/.rc") == 0 && !at->existed && !at->was_opened;
		found += strcmp(at->path, "/sandbox/made") == 0 && !at->existed &&
			 at->for_writing && at->times == 2;
		found += strcmp(at->path, "/usr/bin/cat") == 0 && at->existed;
	}
	assert_int_equal(found, 3);
}

static void leftover_is_listed_and_goes_on_working(void **state)
{
	struct fixture *f = *state;
	const struct observations *seen;

	start_sandbox(f);
	exec_script(f, "sleep 600 &");
	seen = observe(f, VITRO_OBSERVE_ACTIVITY,
		       ONCE_READY
		       "mkfifo go; sh -c 'echo >ready; read x <go\n"
		       "unshare -U true 2>said; /bin/echo alive >ready' stayer &" AWAIT_READY);
	assert_int_equal(seen->leftover_count, 1);
	assert_true(strlist_has(&seen->leftovers[0].argv, "stayer"));
	assert_int_equal(seen->leftovers[0].by.command, command_with(seen, "stayer"));
	exec_script(f, "echo >go; cat ready said");
	assert_contains(stdout_of(f), "alive\nunshare: unshare failed: Operation not permitted");
}

static void running_command_tells_its_port_and_a_cancel_keeps_the_record(void **state)
{
	struct fixture *f = *state;
	struct vitro_cancel *cancel = vitro_cancel_new();
	const struct observations *seen;
	bool has_ended;

	vitro_command_set_observe(f->command, VITRO_OBSERVE_ACTIVITY, NULL);
	vitro_command_set_cancel(f->command, cancel);
	spawn_script(f, PYTHON "a = s.socket(); a.bind((\"\", 8123)); a.listen(); a.accept()'; :");
	do {
		wait_until_readable(vitro_process_end_fd(f->process));
		assert_ok(f, process_observations(f->process, &seen, &has_ended, f->err));
		assert_false(has_ended);
	} while (seen->listener_count == 0);
	assert_int_equal(seen->listeners[0].port, 8123);
	vitro_cancel_fire(cancel);
	while (!has_ended) {
		wait_until_readable(vitro_process_end_fd(f->process));
		assert_ok(f, process_observations(f->process, &seen, &has_ended, f->err));
	}
	wait_for_process(f);
	vitro_process_free(take_pointer(&f->process));
	vitro_cancel_free(cancel);
	assert_int_equal(vitro_result_outcome(f->result), VITRO_CANCELLED);
	assert_int_equal(result_observations(f->result)->leftover_count, 1);
}

static void another_user_is_seen_and_so_is_root_afterwards(void **state)
{
	struct fixture *f = *state;
	const struct observations *seen = observe(
		f, VITRO_OBSERVE_ACTIVITY,
		"setpriv --reuid 1000 --regid 1000 --clear-groups sh -c '/bin/echo theirs; :'\n"
		"/bin/echo ours; :");

	assert_string_equal(stdout_of(f), "theirs\nours\n");
	assert_int_equal(seen->commands[command_with(seen, "theirs")].by.command, 2);
	assert_string_equal(seen->commands[2].argv.items[0], "sh");
	assert_int_equal(command_with(seen, "ours"), 4);
}

static void secrets_are_masked_even_where_an_argument_is_cut(void **state)
{
	struct fixture *f = *state;
	const struct observations *seen;
	const struct strlist *cut;

	assert_ok(f, vitro_command_set_secret(f->command, "KEY", "hunter2-hunter2", f->err));
	seen = observe(f, VITRO_OBSERVE_ACTIVITY,
		       "/bin/true x$KEY; /$KEY; /bin/true $(printf %032750d 0)$KEY; :");
	cut = &seen->commands[2].argv;
	assert_string_equal(seen->commands[1].argv.items[1], "x***");
	assert_string_equal(seen->missing[0].name, "/***");
	assert_true(seen->commands[2].is_cut);
	assert_int_equal(strlen(cut->items[1]), 32750);
}

static void full_list_is_cut_with_an_exact_count(void **state)
{
	const struct observations *seen = observe(
		*state, VITRO_OBSERVE_ACTIVITY,
		PYTHON "d = s.socket(type=s.SOCK_DGRAM)\n"
		       "for i in range(10500): d.sendto(b\"\", (\"127.0.0.1\", 1000 + i))'");
	size_t others = 0;

	for (size_t i = 0; i < seen->contact_count; i++)
		others += seen->contacts[i].kind != CONTACT_UDP;
	assert_int_equal(seen->contact_count, 10000);
	assert_int_equal(seen->omitted[TOPIC_CONTACTS], 500 + others);
	assert_non_null(gap_in(seen, TOPIC_CONTACTS));
}

static void killing_everything_does_not_end_the_watch(void **state)
{
	const struct observations *seen = observe(
		*state, VITRO_OBSERVE_ACTIVITY, "[ $PPID = 1 ] && kill -9 -1; /bin/echo after; :");

	assert_int_equal(command_with(seen, "after"), 1);
}

static void second_listener_is_refused(void **state)
{
	struct fixture *f = *state;
	AUTO_FREE char *script =
		format_text("perl -e 'syscall(%d, %d, %lu, 0); print $! + 0'", SYS_seccomp,
			    SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_NEW_LISTENER);

	observe(f, VITRO_OBSERVE_ACTIVITY, script);
	assert_int_equal(strtol(stdout_of(f), NULL, 10), EBUSY);
}

static void watched_open_still_makes_no_setuid_file_on_the_host(void **state)
{
	struct fixture *f = *state;

	assert_int_equal(mkdir("shared", 0755), 0);
	assert_ok(f, vitro_spec_add_mount(f->spec, "shared", "/shared", true, f->err));
	observe(f, VITRO_OBSERVE_FILES,
		PYTHON "os.open(\"/shared/plain\", os.O_CREAT, 0o755)\n"
		       "os.open(\"/shared/setuid\", os.O_CREAT, 0o4755)'");
	assert_int_equal(access("shared/plain", F_OK), 0);
	assert_int_equal(access("shared/setuid", F_OK), -1);
}

static void local_engine_says_that_it_sees_no_calls(void **state)
{
	struct fixture *f = *state;
	const struct observations *seen;

	assert_ok(f, vitro_spec_set_engine(f->spec, "local", f->err));
	seen = observe(f, VITRO_OBSERVE_ACTIVITY, "/bin/true");
	assert_int_equal(vitro_result_status(f->result), 0);
	assert_true(gap_in(seen, TOPIC_COMMANDS)->is_total);
	assert_true(gap_in(seen, TOPIC_ESCAPES)->is_total);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(ordinary_command_is_not_observed_and_keeps_aslr),
		TEST(aslr_is_off_for_the_command_that_asks_and_no_other),
		TEST(commands_come_in_order_with_their_arguments),
		TEST(orphan_keeps_its_place_in_the_tree),
		TEST(missing_programs_are_named_once_and_mere_checks_are_not),
		TEST(program_is_seen_from_a_removed_directory_and_by_a_long_path),
		TEST(connections_and_listeners_have_their_process),
		TEST(names_are_seen_with_no_resolver_and_no_route),
		TEST(question_that_is_not_seen_is_a_gap),
		TEST(escapes_are_seen_and_refused_as_ever),
		TEST(decoy_counts_when_read_and_not_when_listed_written_or_copied),
		TEST(paths_are_seen_on_request_only),
		TEST(leftover_is_listed_and_goes_on_working),
		TEST(running_command_tells_its_port_and_a_cancel_keeps_the_record),
		TEST(another_user_is_seen_and_so_is_root_afterwards),
		TEST(secrets_are_masked_even_where_an_argument_is_cut),
		TEST(full_list_is_cut_with_an_exact_count),
		TEST(killing_everything_does_not_end_the_watch),
		TEST(second_listener_is_refused),
		TEST(watched_open_still_makes_no_setuid_file_on_the_host),
		TEST(local_engine_says_that_it_sees_no_calls),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
