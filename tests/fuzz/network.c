/* What a workload sends towards the network. Nothing here opens a socket. */
#include <string.h>

#include "base/io.h"
#include "init/proxy/http.h"
#include "init/proxy/site_check.h"
#include "net/allow_list.h"
#include "net/dns.h"
#include "net/no_proxy.h"
#include "net/tls_hello.h"
#include "target.h"

static bool is_same_endpoint(const struct endpoint *a, const struct endpoint *b)
{
	return strcmp(a->host, b->host) == 0 && a->port == b->port;
}

static void require_one_form(const struct endpoint *endpoint, bool is_pattern)
{
	const struct endpoint_text written = endpoint_format(endpoint);
	struct endpoint again;

	REQUIRE(endpoint_parse(written.text, strlen(written.text), is_pattern, &again));
	REQUIRE(is_same_endpoint(endpoint, &again) && !strpbrk(again.host, " \r\n/@ABC"));
}

/* A rule, and a host. */
static void endpoints(const struct input *in)
{
	const struct allow_list list = { .rules = { (char *[]){ in->fields[0] }, .count = 1 } };
	struct endpoint rule, host;
	struct url url;

	if (url_parse(in->text, &url))
		require_one_form(&url.endpoint, false);
	if (!endpoint_parse(in->fields[1], strlen(in->fields[1]), false, &host))
		return;
	require_one_form(&host, false);
	no_proxy_covers(in->fields[0], &host);
	if (!endpoint_parse(in->fields[0], strlen(in->fields[0]), true, &rule))
		return;
	require_one_form(&rule, true);
	if (!allow_list_has_name(&list, &host))
		return;
	REQUIRE(rule.port ? host.port == rule.port : host.port == 80 || host.port == 443);
	if (rule.host[0] != '*')
		REQUIRE(strcmp(host.host, rule.host) == 0);
	else
		REQUIRE(strlen(host.host) >= strlen(rule.host) &&
			strcmp(strchr(host.host, '\0') - strlen(rule.host + 1), rule.host + 1) ==
				0);
}

struct exchange {
	struct buffer head, rest;
	struct proxy_request request;
};

static void exchange_release(struct exchange *exchange)
{
	buffer_release(&exchange->head);
	buffer_release(&exchange->rest);
	buffer_release(&exchange->request.headers);
}

/* Gives all that would be sent to a further proxy, if the request is whole and accepted. */
static bool pass_on(const char *bytes, size_t size, struct endpoint *target, struct buffer *out)
{
	AUTO(exchange_release) struct exchange e = { 0 };
	AUTO_CLOSE int from = file_of(bytes, size);
	AUTO_CLOSE int to = file_of("", 0);

	if (read_head(from, UINT64_MAX, &e.head, &e.rest) < 0 ||
	    proxy_request_parse(e.head.data, e.head.size, &e.request) ||
	    (!e.request.is_connect && copy_body(&e.request, &e.rest, from, to) < 0))
		return false;
	*target = e.request.target;
	REQUIRE(proxy_request_format(&e.request, "", out) == 0);
	REQUIRE(lseek(to, 0, SEEK_SET) == 0 && read_to_end(to, 1U << 30, out) == 0);
	return true;
}

/* What is passed on has one meaning: the same host, and no second request inside. */
static void proxy_requests(const struct input *in)
{
	AUTO_BUFFER struct buffer once = { 0 };
	AUTO_BUFFER struct buffer twice = { 0 };
	struct endpoint target, again;

	if (!pass_on(in->bytes, in->size, &target, &once) || once.size > MAX_HEAD_SIZE)
		return;
	REQUIRE(pass_on(once.data, once.size, &again, &twice));
	REQUIRE(is_same_endpoint(&target, &again) && holds(&twice, once.data, once.size));
}

static void dns_questions(const struct input *in)
{
	char name[DNS_NAME_SIZE];

	memset(name, 'x', sizeof(name));
	if (dns_read_question((const uint8_t *)in->bytes, in->size, name))
		REQUIRE(name[0] && strnlen(name, sizeof(name)) < sizeof(name) &&
			strlen(name) < in->size);
}

static void seed_question(struct buffer *out)
{
	static const char question[] = "id\1\0\0\1\0\0\0\0\0\0\3www\7example\4test\0\0\1\0\1";

	REQUIRE(buffer_append(out, question, sizeof(question) - 1) == 0);
}

/* A reply fits, and repeats the query's id and question. */
static void dns_replies(const struct input *in)
{
	const struct address address = address_from_ipv4(0x01020304);
	AUTO_FREE uint8_t *reply = malloc(DNS_MAX_REPLY);
	struct dns_question question, again;
	size_t size;

	if (!dns_parse_query((const uint8_t *)in->bytes, in->size, &question))
		return;
	REQUIRE(reply && question.end <= in->size);
	size = dns_format_reply((const uint8_t *)in->bytes, &question, &address, reply);
	REQUIRE(size <= DNS_MAX_REPLY && memcmp(reply, in->bytes, 2) == 0);
	REQUIRE(reply[7] ? memcmp(reply + size - 4, "\1\2\3\4", 4) == 0 : size == question.end);
	/* Two name servers must not be able to keep each other busy. */
	REQUIRE(!dns_parse_query(reply, size, &again));
	reply[2] = reply[7] = 0;
	REQUIRE(dns_parse_query(reply, size, &again) && strcmp(again.name, question.name) == 0);
}

/* Neither segments nor records change what a hello says. */
static void tls_hellos(const struct input *in)
{
	const uint8_t *bytes = (const uint8_t *)in->bytes;
	AUTO_BUFFER struct buffer split = { 0 };
	struct endpoint server, again;
	size_t end = 0;

	if (tls_hello_parse(bytes, in->size, &server) != TLS_HELLO_VALID)
		return;
	if (server.host[0])
		require_one_form(&server, false);
	while (tls_hello_parse(bytes, end, &again) == TLS_HELLO_INCOMPLETE) {
		const size_t size = (size_t)(bytes[end + 3] << 8 | bytes[end + 4]);

		end += 5;
		for (size_t i = 0; i < size; i++) {
			const uint8_t record[] = { 22, 3, 1, 0, 1, bytes[end++] };

			REQUIRE(buffer_append(&split, record, sizeof(record)) == 0);
		}
		REQUIRE(tls_hello_parse(bytes, end - 1, &again) == TLS_HELLO_INCOMPLETE);
	}
	REQUIRE(split.size > TLS_MAX_HELLO ||
		(tls_hello_parse(split.data, split.size, &again) == TLS_HELLO_VALID &&
		 strcmp(again.host, server.host) == 0));
}

static void seed_hello(struct buffer *out)
{
	static const char hello[] = "\x16\3\1\0\x49"
				    "\1\0\0\x45"
				    "\3\3"
				    "thirty-two bytes, none at random"
				    "\0"
				    "\0\2\x13\1"
				    "\1\0"
				    "\0\x1a"
				    "\0\x2b\0\3\2\3\4"
				    "\0\0\0\x0b\0\x09\0\0\6"
				    "a.test"
				    "\xfe\x0d\0\0";
	struct endpoint server;

	REQUIRE(buffer_append(out, hello, sizeof(hello) - 1) == 0);
	REQUIRE(tls_hello_parse(out->data, out->size, &server) == TLS_HELLO_VALID &&
		strcmp(server.host, "a.test") == 0);
}

/* Gives what the server would get, and returns whether there was a refusal. */
static bool check_sites(const char *bytes, size_t size, struct buffer *out)
{
	const struct allow_list list = { .rules = { (char *[]){ (char[]){ "a.test" } },
						    .count = 1 } };
	AUTO_BUFFER struct buffer rest = { 0 };
	AUTO_CLOSE int from = file_of(bytes, size);
	AUTO_CLOSE int to = file_of("", 0);
	struct site_check check = { &list, { "a.test", 80 }, &rest, from, .to = to };
	const int status = site_check_run(&check);

	REQUIRE(lseek(to, 0, SEEK_SET) == 0 && read_to_end(to, 1U << 30, out) == 0);
	if (status == 0)
		REQUIRE(!check.protocol && buffer_append(out, rest.data, rest.size) == 0 &&
			read_to_end(from, 1U << 30, out) == 0);
	return check.protocol;
}

/* What has been passed on holds nothing to refuse. */
static void sites(const struct input *in)
{
	AUTO_BUFFER struct buffer once = { 0 };
	AUTO_BUFFER struct buffer twice = { 0 };

	check_sites(in->bytes, in->size, &once);
	REQUIRE(once.size >= MAX_HEAD_SIZE || !check_sites(buffer_text(&once), once.size, &twice));
}

const struct fuzz_target network_targets[] = {
	{ "endpoints", endpoints,
	  .seeds = SEEDS("*.a.test" AND "B.a.test.:443", "[2001:db8::1]:8" AND "[2001:DB8:0::1]:8",
			 "198.51.100.0/24" AND "[::ffff:198.51.100.7]:80",
			 "https://me:pw@a.test:8/p?q", "a.test" AND "a.test:80") },
	{ "proxy-requests", proxy_requests,
	  .seeds = SEEDS(
		  "CONNECT a.test:443 HTTP/1.1\r\nHost: b.test\r\n\r\n",
		  "PUT http://u@[2001:db8::1]:8?q HTTP/1.0\nContent-Length: 2\nA: b \n\nokGET",
		  "POST http://a.test/p HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\n"
		  "2;x\r\nok\r\n0\r\n\r\n") },
	{ "dns-questions", dns_questions, .make_seed = seed_question },
	{ "dns-replies", dns_replies, .make_seed = seed_question },
	{ "tls-hellos", tls_hellos, .make_seed = seed_hello },
	{ "sites", sites,
	  .seeds = SEEDS("POST / HTTP/1.1\r\nHost: a.test\r\nTransfer-Encoding: chunked\r\n\r\n"
			 "2\r\nok\r\n0\r\nA: b\r\n\r\n\r\nGET / HTTP/1.1\r\nHost: b.test\r\n\r\n",
			 "PUT http://a.test HTTP/1.0\nContent-Length: 2\n\nokSSH-2.0\n"),
	  .make_seed = seed_hello },
	{ 0 },
};
