bison = find_program('bison', version: '>=3.6')
flex = find_program('flex')

parser = custom_target(
  'parser',
  input: 'parser.y',
  output: ['parser.c', 'parser.h'],
  command: [bison, '-Wall', '-Werror', '--output=@OUTPUT0@', '--defines=@OUTPUT1@', '@INPUT@'],
)
lexer = custom_target(
  'lexer',
  input: 'lexer.l',
  output: 'lexer.c',
  command: [flex, '--outfile=@OUTPUT@', '@INPUT@'],
)

snnc_sources += [parser, lexer]
snnc_sources += files(
  'brackets.c',
  'lines.c',
  'nodes.c',
  'number_units.c',
  'parse.c',
  'syntax_errors.c',
  'tokens.c',
)
