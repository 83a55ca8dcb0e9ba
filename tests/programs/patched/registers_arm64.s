// Functions in assembly that a patcher could get wrong. main returns 3 if all went as without it.
        .arch armv8.5-a+sve
        .macro function name
        .p2align 4
        .type \name, %function
\name:  .cfi_startproc
        .endm
        .macro end name
        .cfi_endproc
        .size \name, . - \name
        .endm
        .macro expect register, value
        cmp \register, \value
        b.ne failed
        .endm

        .text
function keeps_all
        ret
end keeps_all

function passes_on
        b keeps_all
end passes_on

// Its indirect jump looks like a tail call, but the flags are live across it.
function stays_inside
        adr x1, 1f
        cmp x0, x0
        br x1
1:      cset x0, eq
        ret
end stays_inside

function begins_with_page
        adrp x0, number
        ldr x0, [x0, :lo12:number]
        ret
end begins_with_page

function tail_if_zero
        cbz x0, keeps_all
        tbnz x0, 1, keeps_all
        ret
end tail_if_zero

function counts_down
1:      subs x0, x0, 1
        b.ne 1b
        ret
end counts_down

function has_literal
        ldr x0, 1f
        ret
1:      .quad 0xd65f03c0d65f03c0
end has_literal

        .globl main
function main
        stp x29, x30, [sp, -32]!
        .cfi_def_cfa_offset 32
        .cfi_offset 30, -24
        str x19, [sp, 16]
        mov x19, 30000
again:
        .irp n, 0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,16,17,18
        mov x\n, 100 + \n
        .endr
        .irp n, 0,1,7,8,15,16,31
        dup z\n\().b, \n + 1
        .endr
        ptrue p3.b
        bl passes_on
        .irp n, 0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,16,17,18
        expect x\n, 100 + \n
        .endr
        cntp x0, p3, p3.b
        cntb x1
        expect x0, x1
        .irp n, 0,1,7,8,15,16,31
        lastb w0, p3, z\n\().b
        expect x0, \n + 1
        .endr
        subs x19, x19, 1
        b.ne again

        bl stays_inside
        expect x0, 1
        bl begins_with_page
        expect x0, 77
        .irp n, 0,1,2
        mov x0, \n
        bl tail_if_zero
        .endr
        mov x0, 5
        bl counts_down
        bl has_literal
        lsr x0, x0, 56
        expect x0, 0xd6
        mov x0, 3
        b 1f
failed: mov x0, 1
1:      ldr x19, [sp, 16]
        ldp x29, x30, [sp], 32
        .cfi_def_cfa_offset 0
        ret
end main

        .data
number: .quad 77
        .section .note.GNU-stack, "", %progbits
