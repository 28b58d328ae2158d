net_sources = files(
  'address.c',
  'allow_list.c',
  'dns.c',
  'endpoint.c',
  'no_proxy.c',
  'tcp.c',
  'tls_hello.c',
)
