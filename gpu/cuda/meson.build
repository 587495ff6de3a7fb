# The host's side of the GPU engine. The tests also build it against a stand-in runtime.
cuda_host_sources = files('channel.c', 'engine.c', 'inbox.c', 'residents.c', '../stages/shelves.c')

nvcc = find_program('nvcc', '/usr/local/cuda/bin/nvcc', required: get_option('cuda'))
cuda_lack = get_option('cuda').disabled() ? 'the option `cuda` is disabled' : 'nvcc was not found'

# nvcc may be a wrapper far from its toolkit, so it is asked where its headers and libraries are.
if nvcc.found()
  cuda_include_args = []
  cuda_library_dirs = []
  dry_run = run_command(nvcc, '--dryrun', '-o', 'x', 'x.o', check: false)
  foreach line : (dry_run.stdout() + dry_run.stderr()).split('\n')
    if line.startswith('#$ INCLUDES=') or line.startswith('#$ LIBRARIES=')
      foreach word : line.replace('"', ' ').replace('=', ' ').split()
        if word.startswith('-I')
          cuda_include_args += '-isystem' + word.substring(2)
        elif word.startswith('-L/')
          cuda_library_dirs += word.substring(2)
        endif
      endforeach
    endif
  endforeach

  cudart = cc.find_library('cudart_static', dirs: cuda_library_dirs, required: false)
  if not cudart.found() or not cc.has_header('cuda_runtime_api.h', args: cuda_include_args)
    cuda_lack = 'the static CUDA runtime or its headers were not found'
  elif run_command(nvcc, '-E', '-x', 'cu', '/dev/null', check: false).returncode() != 0
    cuda_lack = 'nvcc does not work with this host\'s C++ compiler'
  else
    cuda_lack = ''
  endif
endif

if cuda_lack != ''
  assert(not get_option('cuda').enabled(), cuda_lack)
  message('Building the CPU engine only: ' + cuda_lack)
  gpu_sources += files('absent.c')
  subdir_done()
endif

# `all` is every generation that the toolkit supports, and PTX for those to come.
nvcc_args = get_option('gpu_archs').length() == 0 ? ['-arch=all'] : []
foreach arch : get_option('gpu_archs')
  nvcc_args += '-gencode=arch=compute_@0@,code=[sm_@0@,compute_@0@]'.format(arch)
endforeach
if get_option('werror')
  nvcc_args += '-Werror=all-warnings'
endif
nvcc_command = [nvcc, nvcc_args, '-std=c++17', '-O2', '--threads=0', '-I' + meson.project_source_root(),
                '-Xcompiler=' + ','.join(['-fPIC', '-fno-exceptions', '-fno-threadsafe-statics'] + hardening_args),
                '-MD', '-MF', '@DEPFILE@', '-c', '@INPUT@', '-o', '@OUTPUT@']

gpu_sources += cuda_host_sources
gpu_sources += custom_target('kernels',
  input: 'kernels.cu',
  output: 'kernels.o',
  depfile: 'kernels.d',
  command: nvcc_command,
)
gpu_c_args += cuda_include_args
gpu_deps += [cudart, cc.find_library('dl', required: false), cc.find_library('rt', required: false)]
