#include "init/proxy/http.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include <cmocka.h>

#include "base/clock.h"
#include "base/descriptor.h"
#include "base/io.h"

#define POST "POST http://a.test/ HTTP/1.1\r\n"
#define CHUNKED POST "Transfer-Encoding: chunked\r\n\r\n"
#define SENT "POST / HTTP/1.1\r\nHost: a.test\r\nConnection: close\r\n"

/* Takes a client's bytes through the filter's steps. Returns NULL, or what stopped them. */
static const char *pass_on(const char *bytes, size_t size, const char *login, struct buffer *sent)
{
	AUTO_BUFFER struct buffer head = { 0 };
	AUTO_BUFFER struct buffer early = { 0 };
	struct proxy_request request = { 0 };
	const char *problem = "no head";
	int in[2];
	int out[2];

	assert_int_equal(make_pipe(&in[0], &in[1]) | make_pipe(&out[0], &out[1]), 0);
	assert_int_equal(write_all(in[1], bytes, size), 0);
	close_fd(&in[1]);
	if (read_head(in[0], NEVER, &head, &early) == 0)
		problem = proxy_request_parse(head.data, head.size, &request);
	if (!problem) {
		assert_int_equal(proxy_request_format(&request, login, sent), 0);
		if (copy_body(&request, &early, in[0], out[1]) < 0)
			problem = "bad body";
	}
	close_fd(&out[1]);
	assert_true(read_to_end(out[0], 4096, sent) >= 0);
	close_fd(&in[0]);
	close_fd(&out[0]);
	buffer_release(&request.headers);
	return problem;
}

static void expect_sent(const char *bytes, const char *login, const char *expected)
{
	AUTO_BUFFER struct buffer sent = { 0 };

	assert_null(pass_on(bytes, strlen(bytes), login, &sent));
	assert_string_equal(buffer_text(&sent), expected);
}

static void expect_problem(const char *bytes, const char *words)
{
	AUTO_BUFFER struct buffer sent = { 0 };
	const char *problem = pass_on(bytes, strlen(bytes), NULL, &sent);

	if (!problem || !strstr(problem, words))
		fail_msg("'%s', not '%s', for %s", problem ? problem : "", words, bytes);
}

static void host_comes_from_the_url_and_hop_headers_go(void **state)
{
	(void)state;
	expect_sent(
		"GET http://me@A.test:81?q HTTP/1.0\nhost: b.test\nConnection: keep-alive\nUpgrade: h2c\n"
		"Proxy-Authorization: x\nAccept:\t a b \n\n",
		NULL,
		"GET /?q HTTP/1.0\r\nHost: a.test:81\r\nConnection: close\r\nAccept: a b\r\n\r\n");
}

static void another_proxy_gets_the_whole_target_and_the_login(void **state)
{
	(void)state;
	expect_sent(
		"GET http://a.test HTTP/1.1\r\n\r\n", "L: 1\r\n",
		"GET http://a.test/ HTTP/1.1\r\nHost: a.test\r\nConnection: close\r\nL: 1\r\n\r\n");
	expect_sent("CONNECT [::1]:80 HTTP/1.0\r\nA: b\r\n\r\n", "",
		    "CONNECT [::1]:80 HTTP/1.1\r\nHost: [::1]:80\r\n\r\n");
}

static void nothing_after_the_body_is_passed_on(void **state)
{
	(void)state;
	expect_sent(POST "\r\n" POST "\r\n", NULL, SENT "\r\n");
	expect_sent(POST "Content-Length: 2\r\n\r\nhi" POST "\r\n", NULL,
		    SENT "Content-Length: 2\r\n\r\nhi");
	expect_sent(CHUNKED "0A;x=y\n0123456789\n0\r\nTrailer: 1\r\n\r\n" POST "\r\n", NULL,
		    SENT "Transfer-Encoding: chunked\r\n\r\na\r\n0123456789\r\n0\r\n\r\n");
}

static void bad_request_lines_are_refused(void **state)
{
	(void)state;
	expect_problem("GET http://a.test/ HTTP/1.1\r\n", "no head");
	expect_problem("GET\r\n\r\n", "not an HTTP/1");
	expect_problem("PRI * HTTP/2.0\r\n\r\n", "not an HTTP/1");
	expect_problem("GET http://a.test/a b HTTP/1.1\r\n\r\n", "not an HTTP/1");
	expect_problem("GET http://a.test/a\rb HTTP/1.1\r\n\r\n", "not an HTTP/1");
	expect_problem("GET / HTTP/1.1\r\nHost: a.test\r\n\r\n", "whole http://");
	expect_problem("GET http://a.test#@b.test/ HTTP/1.1\r\n\r\n", "whole http://");
	expect_problem("GET https://a.test/ HTTP/1.1\r\n\r\n", "needs CONNECT");
	expect_problem("CONNECT a.test HTTP/1.1\r\n\r\n", "HOST:PORT");
	expect_problem("CONNECT *:443 HTTP/1.1\r\n\r\n", "HOST:PORT");
}

static void headers_that_could_be_read_in_two_ways_are_refused(void **state)
{
	static const char with_nul[] = POST "A: b\0c\r\n\r\n";
	AUTO_BUFFER struct buffer sent = { 0 };

	(void)state;
	assert_non_null(pass_on(with_nul, sizeof(with_nul) - 1, NULL, &sent));
	expect_problem(POST "Content-Length : 1\r\n\r\n", "malformed");
	expect_problem(POST "A: b\r\n Host: c\r\n\r\n", "malformed");
	expect_problem(POST "A: b\rHost: c\r\n\r\n", "malformed");
	expect_problem(POST "Content-Length: 1\r\ncontent-length: 1\r\n\r\n", "twice");
	expect_problem(POST "Content-Length: 1\r\nTransfer-Encoding: chunked\r\n\r\n", "twice");
	expect_problem(POST "Content-Length: +1\r\n\r\n", "not a number");
	expect_problem(POST "Content-Length: 18446744073709551617\r\n\r\n", "not a number");
	expect_problem(POST "Transfer-Encoding: gzip, chunked\r\n\r\n", "only transfer");
	expect_problem("PUT http://a.test/ HTTP/1.0\r\nTransfer-Encoding: chunked\r\n\r\n",
		       "only transfer");
}

static void broken_body_stops_the_upload(void **state)
{
	(void)state;
	expect_problem(POST "Content-Length: 3\r\n\r\nhi", "bad body");
	expect_problem(CHUNKED "0x2\r\nhi\r\n0\r\n\r\n", "bad body");
	expect_problem(CHUNKED "1\r\nhi\r\n0\r\n\r\n", "bad body");
	expect_problem(CHUNKED "10000000000000002\r\nhi\r\n0\r\n\r\n", "bad body");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(host_comes_from_the_url_and_hop_headers_go),
		cmocka_unit_test(another_proxy_gets_the_whole_target_and_the_login),
		cmocka_unit_test(nothing_after_the_body_is_passed_on),
		cmocka_unit_test(bad_request_lines_are_refused),
		cmocka_unit_test(headers_that_could_be_read_in_two_ways_are_refused),
		cmocka_unit_test(broken_body_stops_the_upload),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
