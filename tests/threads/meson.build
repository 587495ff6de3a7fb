# For the build with ThreadSanitizer: a GLib whose locks it can see, and a watch over every test.
wrap_args = []
foreach function : [
  'g_mutex_init', 'g_mutex_clear', 'g_mutex_lock', 'g_mutex_trylock', 'g_mutex_unlock',
  'g_cond_init', 'g_cond_clear', 'g_cond_signal', 'g_cond_broadcast', 'g_cond_wait', 'g_cond_wait_until',
  'g_rw_lock_reader_lock', 'g_rw_lock_writer_lock',
  'g_once_impl', 'g_once_init_enter', 'g_once_init_leave', 'g_atomic_ref_count_dec',
]
  wrap_args += '-Wl,--wrap=' + function
endforeach

glib_headers = glib.partial_dependency(compile_args: true)
glib = declare_dependency(
  link_with: static_library('visible_glib', 'glib.c', dependencies: glib_headers),
  link_args: wrap_args,
  dependencies: [glib_headers, cc.find_library('glib-2.0', static: true), dependency('libpcre2-8')],
)

add_test_setup('threads', exe_wrapper: find_program('watch'), timeout_multiplier: 2, is_default: true)
test('planted-race', executable('planted-race', 'planted.c', dependencies: glib), should_fail: true)
