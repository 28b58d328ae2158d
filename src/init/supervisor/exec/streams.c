#include "init/supervisor/exec/streams.h"

#include <fcntl.h>
#include <sys/ioctl.h>
#include <termios.h>

#include "base/descriptor.h"

/* A stream that is scanned cannot be spliced, which matters only for bulk data. */
#define MOST_SCANNED (4U << 20)

static int open_pipes(struct streams *streams, const struct spawn *spawn, int ends[3])
{
	TRY(make_pipe(&ends[VITRO_STDIN], &streams->of[VITRO_STDIN].inner));
	if (spawn->no_input)
		close_fd(&streams->of[VITRO_STDIN].inner);
	TRY(make_pipe(&streams->of[VITRO_STDOUT].inner, &ends[VITRO_STDOUT]));
	if (spawn->merges_output)
		return ends[VITRO_STDERR] = fcntl(ends[VITRO_STDOUT], F_DUPFD_CLOEXEC, 3);
	return make_pipe(&streams->of[VITRO_STDERR].inner, &ends[VITRO_STDERR]);
}

static int open_terminal(struct streams *streams, uint32_t window, int ends[3])
{
	const int flags = O_RDWR | O_NOCTTY | O_CLOEXEC;
	int master = open("/dev/pts/ptmx", flags);
	char name[32];
	struct termios modes;

	/*
	 * Outside a container, /dev/pts/ptmx is closed to everyone. Inside one, /dev/ptmx may have
	 * been replaced.
	 */
	if (master < 0 && errno == EACCES)
		master = open("/dev/ptmx", flags);
	streams->of[VITRO_STDOUT].inner = master;
	if (master < 0 || unlockpt(master) < 0)
		return -1;
	TRY(streams->of[VITRO_STDIN].inner = fcntl(master, F_DUPFD_CLOEXEC, 3));
	streams->terminal = ioctl(master, TIOCGPTPEER, flags);
	/* gVisor lacks TIOCGPTPEER, so open it by name. */
	if (streams->terminal < 0 && errno == ENOTTY && ptsname_r(master, name, sizeof(name)) == 0)
		streams->terminal = open(name, flags | O_NOFOLLOW | O_NONBLOCK);
	TRY(fcntl(streams->terminal, F_SETFL, 0));
	for (int i = 0; i < 3; i++)
		TRY(ends[i] = fcntl(streams->terminal, F_DUPFD_CLOEXEC, 3));
	TRY(tcgetattr(streams->terminal, &modes));
	modes.c_iflag |= IUTF8;
	streams_resize(streams, window);
	return tcsetattr(streams->terminal, TCSANOW, &modes);
}

int streams_open(struct streams *streams, int outer[3], const struct spawn *spawn, int ends[3])
{
	streams->terminal = -1;
	for (int i = 0; i < 3; i++)
		streams->of[i] = (struct stream){ .outer = take_fd(&outer[i]), .inner = -1 };
	TRY(spawn->terminal ? open_terminal(streams, spawn->window, ends)
			    : open_pipes(streams, spawn, ends));
	for (int i = 0; i < 3; i++) {
		struct stream *stream = &streams->of[i];
		bool tapped = i == VITRO_STDERR || spawn->terminal || spawn->merges_output;

		if (stream->inner < 0) {
			close_fd(&stream->outer);
			continue;
		}
		TRY(set_nonblocking(stream->inner));
		TRY(set_nonblocking(stream->outer));
		if (i == VITRO_STDIN)
			relay_start(&stream->relay, stream->outer, stream->inner, NULL, NULL);
		else
			relay_start(&stream->relay, stream->inner, stream->outer,
				    tapped ? error_hints_scan : NULL, &streams->seen_errors);
	}
	return 0;
}

static void close_stream(struct stream *stream)
{
	close_fd(&stream->outer);
	close_fd(&stream->inner);
	relay_release(&stream->relay);
}

/*
 * A terminal signals end of file only by the EOF key. It is sent twice, since the first may only
 * finish a line.
 */
static void type_end_of_file(int master)
{
	struct termios modes;

	if (tcgetattr(master, &modes) == 0) {
		const cc_t keys[] = { modes.c_cc[VEOF], modes.c_cc[VEOF] };

		if (write(master, keys, modes.c_lflag & ICANON ? 2 : 1) < 0)
			return;
	}
}

static void finish_stream(struct streams *streams, enum vitro_stream which)
{
	struct stream *stream = &streams->of[which];

	if (!relay_has_ended(&stream->relay))
		return;
	if (streams->terminal >= 0 && which == VITRO_STDIN && stream->relay.state == RELAY_DONE)
		type_end_of_file(stream->inner);
	/* With nobody to read it, a terminal hangs up, which takes both of its descriptors. */
	if (streams->terminal >= 0 && which == VITRO_STDOUT)
		close_stream(&streams->of[VITRO_STDIN]);
	if (streams->is_cut && stream->outer >= 0) {
		close_fd(&stream->outer);
		relay_start(&stream->relay, stream->inner, -1, NULL, NULL);
	} else {
		close_stream(stream);
	}
}

void streams_watch(const struct streams *streams, struct loop *loop)
{
	for (int i = 0; i < 3; i++)
		relay_watch(&streams->of[i].relay, loop);
}

void streams_step(struct streams *streams, const struct loop *loop)
{
	for (enum vitro_stream i = VITRO_STDIN; i <= VITRO_STDERR; i++) {
		struct relay *relay = &streams->of[i].relay;

		relay_step(relay, loop);
		if (relay->tap && relay->taken > MOST_SCANNED)
			relay_remove_tap(relay);
		finish_stream(streams, i);
	}
}

void streams_resize(const struct streams *streams, uint32_t window)
{
	const struct winsize size = { .ws_row = window >> 16, .ws_col = window & 0xffff };

	if (streams->terminal >= 0)
		ioctl(streams->of[VITRO_STDOUT].inner, TIOCSWINSZ, &size);
}

void streams_cut(struct streams *streams, struct termination *termination)
{
	streams->is_cut = true;
	close_stream(&streams->of[VITRO_STDIN]);
	termination->stdout_bytes = relay_cut(&streams->of[VITRO_STDOUT].relay);
	termination->stderr_bytes = relay_cut(&streams->of[VITRO_STDERR].relay);
	close_fd(&streams->terminal);
	finish_stream(streams, VITRO_STDOUT);
	finish_stream(streams, VITRO_STDERR);
}

bool streams_are_delivered(const struct streams *streams)
{
	return streams->of[VITRO_STDOUT].outer < 0 && streams->of[VITRO_STDERR].outer < 0;
}

bool streams_are_closed(const struct streams *streams)
{
	return streams->of[VITRO_STDOUT].inner < 0 && streams->of[VITRO_STDERR].inner < 0;
}

void streams_close(struct streams *streams)
{
	for (int i = 0; i < 3; i++)
		close_stream(&streams->of[i]);
	close_fd(&streams->terminal);
}
