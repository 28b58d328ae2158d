test('init-tunnel',
  executable('test-init-tunnel', 'test_tunnel.c', '../../../src/init/tunnel.c',
    dependencies: [cmocka_dep, internal_dep]),
  suite: 'unit', timeout: 120)
