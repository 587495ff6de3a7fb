project('picket', 'c',
  version: '0.3.0',
  meson_version: '>= 1.0.0',
  default_options: ['c_std=c17', 'warning_level=2', 'optimization=3', 'debug=true', 'b_pie=true'],
)

cc = meson.get_compiler('c')
add_project_arguments(
  '-D_GNU_SOURCE',
  '-DPICKET_VERSION="@0@"'.format(meson.project_version()),
  '-DGLIB_VERSION_MIN_REQUIRED=GLIB_VERSION_2_74',
  '-DGLIB_VERSION_MAX_ALLOWED=GLIB_VERSION_2_74',
  cc.get_supported_arguments(
    '-Wshadow', '-Wvla', '-Wformat=2', '-Wmissing-prototypes', '-Wstrict-prototypes',
    '-Wno-missing-field-initializers',
  ),
  language: 'c',
)

# Ubuntu's compiler, or a packager, may have chosen a level of _FORTIFY_SOURCE already. Its checks would hide calls
# from the sanitizers.
is_fortified = get_option('optimization') in ['2', '3', 's'] and get_option('b_sanitize') == 'none'
hardening_args = cc.get_supported_arguments('-fstack-protector-strong', '-fstack-clash-protection')
if is_fortified and cc.get_define('_FORTIFY_SOURCE', args: '-O2') == ''
  hardening_args += '-D_FORTIFY_SOURCE=2'
endif
add_project_arguments(hardening_args, language: 'c')
add_project_link_arguments('-Wl,-z,relro,-z,now', language: 'c')

# Only picket is optimised as a whole, as that takes half a minute. The tests link the same objects' plain code.
picket_link_args = []
if (get_option('lto') and cc.get_id() == 'gcc' and get_option('optimization') in ['2', '3'] and
    get_option('b_sanitize') == 'none' and not get_option('b_lto'))
  add_project_arguments('-flto', '-ffat-lto-objects', language: 'c')
  add_project_link_arguments('-fno-lto', language: 'c')
  picket_link_args = ['-flto=auto']
endif

if get_option('fuzz')
  add_project_arguments('-fsanitize=fuzzer-no-link', '-gline-tables-only', language: 'c')
endif

root = include_directories('.')
glib = dependency('glib-2.0', version: '>= 2.74', include_type: 'system')
if get_option('b_sanitize') == 'thread'
  subdir('tests/threads')
endif
base_deps = [glib, dependency('threads'), cc.find_library('m')]
archive = dependency('libarchive')
brotli = dependency('libbrotlidec')
codecs = [cc.find_library('bz2'), dependency('liblz4'), dependency('liblzma'), dependency('libzstd')]
event = [dependency('libevent'), dependency('libevent_openssl'), dependency('libevent_pthreads')]
isal = dependency('libisal')
jansson = dependency('jansson')
magic = dependency('libmagic')
nghttp2 = dependency('libnghttp2')
openssl = dependency('openssl')
pcap = dependency('libpcap', include_type: 'system')
pcre2 = dependency('libpcre2-8')
psl = dependency('libpsl')
yaml = dependency('yaml-0.1')
zlib = dependency('zlib')

subdir('proto')
subdir('net')
subdir('gpu')
subdir('node')
picket = executable('picket', picket_main, dependencies: node, link_args: picket_link_args, install: true)
subdir('ctl')
picketctl = executable('picketctl', picketctl_sources, dependencies: [net, jansson], install: true)
subdir('tests')
