foreach name : ['run', 'sandbox']
  executable('example-' + name, name + '.c', dependencies: libvitro_dep)
endforeach
