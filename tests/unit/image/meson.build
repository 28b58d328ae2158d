foreach name : ['challenge', 'documents', 'program', 'reference']
  test('image-' + name,
    executable('test-image-' + name, 'test_@0@.c'.format(name),
      dependencies: [cmocka_dep, internal_dep]),
    suite: 'unit')
endforeach
