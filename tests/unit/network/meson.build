network_tests = {
  'address': [],
  'allow_list': [],
  'endpoint': [],
  'message': files('../../../src/init/proxy/message.c'),
}
foreach name, sources : network_tests
  test('network-' + name,
    executable('test-network-' + name, 'test_' + name + '.c', sources,
      dependencies: [cmocka_dep, internal_dep]),
    suite: 'unit')
endforeach
