/* The server's main loop and shutdown. */
#include <errno.h>
#include <inttypes.h>
#include <poll.h>
#include <signal.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include "base/cleanup.h"
#include "base/error.h"
#include "base/text/line_reader.h"
#include "frontend/mcp/exit_timer.h"
#include "frontend/mcp/rpc/session.h"

#define STDIN_HINT "stdin is for an MCP client, which sends a message on each line"

/*
 * Lets calls that a script piped in finish. Clients wait longer than this before they send SIGTERM.
 */
enum { GRACE_SECONDS = 1 };
/* An agent usually makes one call at a time and then pauses, so one spare is enough. */
enum { SPARE_COUNT = 1 };

/*
 * Must run before any thread starts, so that all inherit the mask. With SIGPIPE blocked, a write
 * with no reader fails with EPIPE.
 */
static int watch_signals(void)
{
	static const int termination_signals[] = { SIGHUP, SIGINT, SIGQUIT, SIGTERM };
	sigset_t watched, blocked;

	sigemptyset(&watched);
	for (size_t i = 0; i < ARRAY_SIZE(termination_signals); i++) {
		struct sigaction inherited;

		if (sigaction(termination_signals[i], NULL, &inherited) == 0 &&
		    inherited.sa_handler != SIG_IGN)
			sigaddset(&watched, termination_signals[i]);
	}
	blocked = watched;
	sigaddset(&blocked, SIGPIPE);
	pthread_sigmask(SIG_BLOCK, &blocked, NULL);
	return signalfd(-1, &watched, SFD_CLOEXEC | SFD_NONBLOCK);
}

static int read_lines(struct line_reader *lines, struct vitro_error *err)
{
	if (line_reader_fill(lines) == 0)
		return 0;
	/* A client on a socket that closes it with replies unread has simply left. */
	if (errno == ECONNRESET) {
		lines->has_ended = true;
		return 0;
	}
	if (errno == EFBIG)
		return with_hint(
			error_set(err, VITRO_E_TOO_LARGE,
				  "stopped reading stdin: a line has no end in its first %" PRIu64
				  " MiB",
				  lines->skipped / MIB),
			err, STDIN_HINT);
	return error_from_errno(err, "cannot read stdin");
}

static int handle_lines(struct session *session, struct line_reader *lines, struct vitro_error *err)
{
	struct line line;

	while (line_reader_take(lines, &line)) {
		if (line.is_too_long)
			session_refuse_long_line(session);
		else
			session_handle_line(session, line.text, line.size);
		if (session->bad_lines > MAX_BAD_LINES || session->blank_lines > MAX_BLANK_LINES)
			return with_hint(
				error_set(
					err, VITRO_E_BAD_INPUT,
					"stopped reading stdin: %zu lines in a row are not messages",
					session->bad_lines + session->blank_lines),
				err, STDIN_HINT);
	}
	return 0;
}

/* A signal is left unread, so that every thread that is writing sees it too. */
static int read_requests(struct session *session, struct line_reader *lines,
			 struct vitro_error *err)
{
	while (!lines->has_ended && !session->writer.error) {
		struct pollfd watched[] = { { .fd = STDIN_FILENO, .events = POLLIN },
					    { .fd = session->writer.signals, .events = POLLIN },
					    { .fd = session->writer.fd } };

		if (TEMP_FAILURE_RETRY(poll(watched, 3, -1)) < 0)
			return error_from_errno(err, "cannot wait for the client");
		if (watched[1].revents || watched[2].revents)
			break;
		TRY(read_lines(lines, err));
		TRY(handle_lines(session, lines, err));
	}
	return 0;
}

/* A cancel token does not interrupt a pull, which could delay shutdown for minutes. */
static bool allow_pull(void *context, const char *activity, uint64_t done, uint64_t total)
{
	const struct session *session = context;

	(void)activity, (void)done, (void)total;
	return !session->is_ending;
}

static int final_status(const struct rpc_writer *writer, struct vitro_error *err)
{
	struct signalfd_siginfo info;

	if (read(writer->signals, &info, sizeof(info)) == sizeof(info))
		return (int)info.ssi_signo;
	errno = writer->error;
	if (errno == 0 || errno == EPIPE || errno == ECONNRESET)
		return 0;
	return error_from_errno(err, "cannot write to stdout");
}

int mcp_serve(struct mcp_config *config, struct vitro_error *err)
{
	struct session session = {
		.config = config,
		.writer = { .fd = STDOUT_FILENO,
			    .signals = watch_signals(),
			    .lock = PTHREAD_MUTEX_INITIALIZER },
		.sandboxes = SANDBOX_TABLE_INIT,
	};
	AUTO_LINE_READER struct line_reader lines = {
		.fd = STDIN_FILENO,
		.stop_fd = -1,
		.longest = MAX_LINE_BYTES,
		.most_skipped = MAX_SKIPPED_LINE_BYTES,
		.is_protocol = true,
	};
	struct exit_timer timer;

	rpc_workers_init(&session.workers);
	if (session.writer.signals < 0)
		return error_from_errno(err, "cannot watch for signals");
	if (exit_timer_start(&timer, session.writer.signals) < 0) {
		error_describe(err, VITRO_E_IO, errno, "cannot start a thread");
		close(session.writer.signals);
		return VITRO_E_IO;
	}
	vitro_spec_set_tied(config->spec, true);
	vitro_spec_set_progress(config->spec, allow_pull, &session);

	int status = vitro_pool_new(config->spec, config->command, SPARE_COUNT, &config->pool, err);

	if (status == 0)
		status = read_requests(&session, &lines, err);
	exit_timer_arm(&timer);
	rpc_workers_shut_down(&session.workers, lines.has_ended ? GRACE_SECONDS : 0);
	session.is_ending = true;
	rpc_workers_join(&session.workers);
	vitro_pool_free(config->pool);
	exit_timer_stop(&timer);
	vitro_spec_set_progress(config->spec, NULL, NULL);
	sandbox_table_release(&session.sandboxes);
	if (status == 0)
		status = final_status(&session.writer, err);
	close(session.writer.signals);
	return status;
}
