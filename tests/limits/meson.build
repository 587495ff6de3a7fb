# The test programs of this folder.
make_flood = executable('picket-make-flood', 'make_flood.c', 'floods.c', dependencies: support)
programs += {
  'bystanders': files('bystanders.c', 'floods.c'),
  'counted': files('counted.c'),
  'limits-page': files('page.c'),
}
if get_option('b_sanitize') == 'none' # a sanitizer's own memory is resident too
  programs += {'resident': files('resident.c')}
endif
