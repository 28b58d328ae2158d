foreach name : ['run', 'sandbox', 'events']
  executable('example-' + name, name + '.c', dependencies: libvitro_dep)
endforeach
