# meson setup build && ninja -C build

project('greeting', 'c')

greeting = custom_target(
  input: 'greeting.h.m4',
  output: 'greeting.h',
  depfile: 'greeting.h.d',
  command: [
    find_program('truedep'), 'run', '--restat', '--stdout', '@OUTPUT@', '-d', '@DEPFILE@', '--',
    find_program('m4'), '-I', meson.current_source_dir() / 'include', '@INPUT@',
  ],
)

executable('hello', 'main.c', greeting)
