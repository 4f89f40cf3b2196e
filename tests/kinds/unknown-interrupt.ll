; TEST: error m4
; CHECK: unknown-interrupt.ll:3:{{.*}}`NMI` is no kind of interrupt
define void @handler() "interrupt"="NMI" { ret void }
