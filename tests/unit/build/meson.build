foreach name : ['elf_file', 'ignore']
  test('build-' + name,
    executable('test-build-' + name, 'test_@0@.c'.format(name),
      dependencies: [cmocka_dep, internal_dep]),
    suite: 'unit')
endforeach
