#include "support/temp_dir.h"

#include <fcntl.h>
#include <sys/wait.h>

#include "base/descriptor.h"
#include "fs/transfer/extractor.h"
#include "fs/transfer/sender.h"
#include "fs/transfer/stream.h"

static int send_tree(int fd, const struct sender_options *options, struct vitro_error *err)
{
	AUTO_SINK struct sink *writer = NULL;

	TRY(stream_writer_new(fd, -1, &writer, err));
	return sender_run(AT_FDCWD, "from", options, writer, err);
}

static int receive_tree(int fd, struct vitro_error *err)
{
	AUTO_CLOSE int dir = open_directory(".");
	const struct extractor_options options = { .dir = dir, .name = "to", .label = "to" };
	AUTO_SINK struct sink *extractor = NULL;

	TRY(extractor_new(&options, &extractor, err));
	return stream_read(fd, -1, extractor, err);
}

/* Copies "from" to "to" through a pipe that does not block. */
static void copy(struct sender_options options)
{
	AUTO_CLOSE int reader = -1;
	AUTO_CLOSE int writer = -1;
	struct vitro_error err;
	int status;
	pid_t pid;

	options.label = "from";
	assert_int_equal(make_pipe(&reader, &writer), 0);
	assert_int_equal(set_nonblocking(reader) | set_nonblocking(writer), 0);
	pid = fork();
	if (pid == 0) {
		close_fd(&reader);
		_exit(-send_tree(writer, &options, NULL));
	}
	close_fd(&writer);
	assert_ok(receive_tree(reader, &err), &err);
	assert_int_equal(waitpid(pid, &status, 0), pid);
	assert_int_equal(status, 0);
}

static void tree_arrives_with_modes_times_and_links(void **state)
{
	(void)state;
	shell("mkdir -p from/a/empty; cd from; seq 900000 >a/large; seq 9 >small; : >nothing;"
	      "ln small a/same; ln -s /nowhere link; echo x >\"$(printf '\\377\\n-')\";"
	      "chmod 751 small; touch -d 1969-07-20T20:17:40.5 small a; chmod 555 a");
	copy((struct sender_options){ 0 });
	shell("diff -r --no-dereference from to; test to/small -ef to/a/same;"
	      "list() { find $1 -printf '%P %M %T@\\n' | sort; };"
	      "test \"$(list from)\" = \"$(list to)\"");
}

static void sparse_file_stays_sparse(void **state)
{
	(void)state;
	shell("mkdir from; truncate -s 100M from/holes from/mixed; echo x >>from/mixed;"
	      "truncate -s 200M from/mixed");
	copy((struct sender_options){ 0 });
	shell("diff -r from to; test $(du -sk to | cut -f1) -lt 1000");
}

static void tree_may_be_deeper_than_path_max(void **state)
{
	(void)state;
	shell("p=$(printf 'dd/%.0s' $(seq 1000)); mkdir from; cd from;"
	      "for i in 1 2 3; do mkdir -p $p; cd -P $p; done; echo leaf >a; ln a b");
	copy((struct sender_options){ 0 });
	assert_prints("find to -type f -printf '%d %n %s\\n'", "3001 2 5\n3001 2 5\n");
}

static enum sender_choice swap_for_fifo(void *context, const struct walk_entry *entry)
{
	(void)context;
	unlinkat(entry->dir, entry->name, 0);
	mkfifoat(entry->dir, entry->name, 0600);
	return SEND_ALL;
}

static void file_that_becomes_a_fifo_does_not_block(void **state)
{
	(void)state;
	shell("mkdir from; echo x >from/file");
	copy((struct sender_options){ .choose = swap_for_fifo });
	assert_prints("ls -A to", "");
}

static int store_stream(void)
{
	const struct sender_options options = { .label = "from" };
	int fd = open("stream", O_RDWR | O_CREAT | O_CLOEXEC, 0600);

	assert_int_equal(send_tree(fd, &options, NULL), 0);
	return fd;
}

static void every_cut_is_an_error_and_loses_no_old_file(void **state)
{
	AUTO_CLOSE int fd = -1;

	(void)state;
	shell("echo new >from");
	fd = store_stream();
	for (off_t size = lseek(fd, 0, SEEK_END); size-- > 0;) {
		shell("echo old >to");
		assert_int_equal(ftruncate(fd, size) | lseek(fd, 0, SEEK_SET), 0);
		assert_int_equal(receive_tree(fd, NULL), VITRO_E_TRANSPORT);
		shell("test $(ls -A | wc -l) = 3; grep -qxE 'old|new' to");
	}
}

static struct sink real_writer;
static const char *pending_change;

static int write_after_change(struct sink *sink, uint64_t offset, const void *bytes, size_t size,
			      struct vitro_error *err)
{
	if (pending_change)
		shell(pending_change);
	pending_change = NULL;
	return real_writer.write(sink, offset, bytes, size, err);
}

/* Runs `script` after the first piece of the file has been read. Returns the sender's status. */
static int copy_while(const char *script)
{
	AUTO_CLOSE int fd = open("stream", O_RDWR | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
	AUTO_SINK struct sink *writer = NULL;
	int status;

	shell("seq 200000 >from; cp from original; echo old >to");
	assert_int_equal(stream_writer_new(fd, -1, &writer, NULL), 0);
	real_writer = *writer;
	pending_change = script;
	writer->write = write_after_change;
	status =
		sender_run(AT_FDCWD, "from", &(struct sender_options){ .label = "" }, writer, NULL);
	lseek(fd, 0, SEEK_SET);
	assert_int_equal(receive_tree(fd, NULL), status < 0 ? VITRO_E_TRANSPORT : 0);
	return status;
}

static void file_that_is_rewritten_meanwhile_does_not_arrive(void **state)
{
	static const char *const scripts[] = {
		"truncate -s 200000 from",
		"seq 2 300000 >from",
		"tr 12 21 <original 1<>from; touch -r original from",
	};

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(scripts); i++) {
		assert_int_equal(copy_while(scripts[i]), VITRO_E_IO);
		assert_prints("cat to", "old\n");
	}
}

static void file_that_only_grows_arrives_as_it_was(void **state)
{
	(void)state;
	assert_int_equal(copy_while("seq 1000 >>from"), 0);
	shell("cmp original to");
}

static void data_beyond_the_size_of_its_file_is_refused(void **state)
{
	const struct record record = { .type = RECORD_FILE, .path = "", .size = 4 };
	AUTO_CLOSE int fd = open("stream", O_RDWR | O_CREAT | O_CLOEXEC, 0600);
	AUTO_SINK struct sink *writer = NULL;

	(void)state;
	assert_int_equal(stream_writer_new(fd, -1, &writer, NULL), 0);
	assert_int_equal(writer->add(writer, &record, NULL), 0);
	assert_int_equal(writer->write(writer, UINT64_MAX, "ab", 2, NULL), 0);
	assert_int_equal(writer->end_file(writer, 4, NULL), 0);
	assert_int_equal(writer->finish(writer, NULL), 0);
	lseek(fd, 0, SEEK_SET);
	assert_int_equal(receive_tree(fd, NULL), VITRO_E_TRANSPORT);
	assert_prints("ls -A", "stream\n");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEMP_DIR_TEST(tree_arrives_with_modes_times_and_links),
		TEMP_DIR_TEST(sparse_file_stays_sparse),
		TEMP_DIR_TEST(tree_may_be_deeper_than_path_max),
		TEMP_DIR_TEST(file_that_becomes_a_fifo_does_not_block),
		TEMP_DIR_TEST(every_cut_is_an_error_and_loses_no_old_file),
		TEMP_DIR_TEST(file_that_is_rewritten_meanwhile_does_not_arrive),
		TEMP_DIR_TEST(file_that_only_grows_arrives_as_it_was),
		TEMP_DIR_TEST(data_beyond_the_size_of_its_file_is_refused),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
