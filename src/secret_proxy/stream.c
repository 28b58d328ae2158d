#include "secret_proxy/stream.h"

#include <openssl/err.h>
#include <poll.h>
#include <sys/socket.h>

#include "base/io.h"

#define TLS_BUFFER (256L << 10)

static ssize_t read_raw(struct stream *stream, char *bytes, size_t size)
{
	if (stream->early.size == 0)
		return read(stream->in, bytes, size);
	size = size < stream->early.size ? size : stream->early.size;
	memcpy(bytes, stream->early.data, size);
	buffer_consume(&stream->early, size);
	return (ssize_t)size;
}

static int read_for_tls(BIO *bio, char *bytes, int size)
{
	const ssize_t count = read_raw(BIO_get_data(bio), bytes, (size_t)size);

	BIO_clear_retry_flags(bio);
	if (count < 0 && errno == EAGAIN)
		BIO_set_retry_read(bio);
	return (int)count;
}

static long ignore_control(BIO *bio, int command, long number, void *pointer)
{
	(void)bio;
	(void)command;
	(void)number;
	(void)pointer;
	return 0;
}

/* A descriptor's own BIO would miss the early bytes. */
static BIO *new_reader(struct stream *stream)
{
	static BIO_METHOD *method;
	BIO *bio;

	if (!method && (method = BIO_meth_new(BIO_TYPE_SOURCE_SINK, "stream"))) {
		BIO_meth_set_read(method, read_for_tls);
		BIO_meth_set_ctrl(method, ignore_control);
	}
	bio = method ? BIO_new(method) : NULL;
	if (bio) {
		BIO_set_data(bio, stream);
		BIO_set_init(bio, 1);
	}
	return bio;
}

/*
 * Without a buffer, each record takes its own system calls. OpenSSL's read-ahead would move all
 * that it holds for every record.
 */
static BIO *buffered(BIO *bio)
{
	BIO *buffer = bio ? BIO_new(BIO_f_buffer()) : NULL;

	return buffer && BIO_set_buffer_size(buffer, TLS_BUFFER) > 0 ? BIO_push(buffer, bio) : NULL;
}

/* Gives the result of an SSL call the form of a system call's. */
static int tls_result(const SSL *ssl, int result)
{
	const int error = SSL_get_error(ssl, result);

	if (result > 0)
		return result;
	errno = error == SSL_ERROR_WANT_READ || error == SSL_ERROR_WANT_WRITE ? EAGAIN : EPROTO;
	return -1;
}

int stream_start_tls(struct stream *stream, SSL *ssl, uint64_t deadline)
{
	stream->ssl = ssl;
	if (!ssl)
		return -1;
	SSL_set_bio(ssl, buffered(new_reader(stream)),
		    buffered(BIO_new_fd(stream->out, BIO_NOCLOSE)));
	while (tls_result(ssl, SSL_do_handshake(ssl)) < 0) {
		if (errno != EAGAIN)
			return -1;
		TRY(SSL_want_write(ssl) ? wait_for_fd(stream->out, POLLOUT, deadline)
					: wait_for_fd(stream->in, POLLIN, deadline));
	}
	return 0;
}

bool stream_fill(struct stream *stream)
{
	ssize_t count;

	if (stream->input.size > 0 || stream->has_ended)
		return stream->input.size > 0;
	count = stream->ssl ? tls_result(stream->ssl,
					 SSL_read(stream->ssl, stream->room, sizeof(stream->room)))
			    : read_raw(stream, stream->room, sizeof(stream->room));
	if (count > 0) {
		stream->input = (struct slice){ stream->room, (size_t)count };
	} else if (count == 0 || errno != EAGAIN) {
		stream->has_ended = true;
		/* An error left in the thread's queue would also fail the other stream. */
		ERR_clear_error();
	}
	return count > 0;
}

void stream_flush(struct stream *stream)
{
	struct buffer *output = &stream->output;
	size_t done = stream->encrypted < output->size ? stream->encrypted : output->size;

	while (done < output->size && !stream->is_broken) {
		const char *bytes = output->data + done;
		const size_t size = output->size - done;
		const ssize_t count =
			stream->ssl
				? tls_result(stream->ssl, SSL_write(stream->ssl, bytes, (int)size))
				: write(stream->out, bytes, size);

		if (count > 0) {
			done += (size_t)count;
		} else if (errno == EAGAIN) {
			break;
		} else {
			stream->is_broken = true;
			ERR_clear_error();
		}
	}
	if (stream->ssl && done > 0 && BIO_flush(SSL_get_wbio(stream->ssl)) <= 0) {
		stream->is_broken |= !BIO_should_retry(SSL_get_wbio(stream->ssl));
		stream->encrypted = done;
		done = 0;
	} else {
		stream->encrypted = 0;
	}
	buffer_consume(output, stream->is_broken ? output->size : done);
}

void stream_finish(struct stream *stream)
{
	if (stream->is_broken)
		return;
	stream->is_broken = true;
	if (stream->ssl)
		SSL_shutdown(stream->ssl);
	else
		shutdown(stream->out, SHUT_WR);
	ERR_clear_error();
}
