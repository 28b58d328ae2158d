foreach name : ['capture', 'env_file', 'json_text', 'units', 'witness']
  test('sandbox-' + name,
    executable('test-sandbox-' + name, 'test_@0@.c'.format(name),
      dependencies: [cmocka_dep, internal_dep]),
    suite: 'unit', timeout: 120)
endforeach
