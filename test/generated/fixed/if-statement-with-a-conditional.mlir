// RUN: %replay %s
// On reference: the source was refused: expected 'else', as in 'a if condition else b'

opsmith.def @f(%a: i1[], %b: i1[], %p: index) -> (%y: f32[]) {
  %v = %p > 0
  if %a[] if %v else %b[] {
    %y[] = 1
  }
}
