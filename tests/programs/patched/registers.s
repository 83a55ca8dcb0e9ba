# Functions in assembly that a patcher could get wrong. main returns 3 if all went as without it.
        .macro function name
        .p2align 4
        .type \name, @function
\name:  .cfi_startproc
        .endm
        .macro end name
        .cfi_endproc
        .size \name, . - \name
        .endm

        .text
function keeps_all
        nopl 0(%rax, %rax, 1)
        ret
end keeps_all

function passes_on
        jmp keeps_all
end passes_on

# Its indirect jump looks like a tail call, but the flags and the red zone are live across it.
function stays_inside
        movq $42, -8(%rsp)
        lea 1f(%rip), %rax
        stc
        jmp *%rax
1:      mov -8(%rsp), %rax
        adc $0, %rax
        ret
end stays_inside

function gives_carry
        nopl 0(%rax, %rax, 1)
        stc
        ret
end gives_carry

function has_table
        movzbl 1f(%rip), %eax
        ret
1:      .byte 0xc3, 0x90, 0x90, 0x90, 0x90, 0x90
end has_table

function has_sequence
1:      nopl 0(%rax, %rax, 1)
2:      ret
        .pushsection __rseq_cs, "aw"
        .balign 32
        .quad 0, 1b, 2b - 1b, 2b
        .popsection
end has_sequence

# It loops back to its first instruction, and its lone ret is jumped to.
function counts_down
1:      dec %edi
        jz 2f
        cmp $1000, %edi
        jne 1b
        jmp 3f
2:      ret
3:      dec %edi
        jmp 1b
end counts_down

function tail_if_zero
        test %edi, %edi
        jz keeps_all
        ret
end tail_if_zero

function leaves_segment
        jmp elsewhere
end leaves_segment

        .pushsection distant, "ax"
elsewhere:
        ret
        .popsection

        .globl main
function main
        push %rbx
        .cfi_def_cfa_offset 16
        mov $100000, %ebx
0:      .irp register, rax, rcx, rdx, rsi, rdi, r8, r9, r10, r11
        mov %rbx, %\register
        .endr
        .irp n, 0, 1, 7, 8, 15
        vcvtsi2ss %ebx, %xmm\n, %xmm\n
        vinsertf128 $1, %xmm\n, %ymm\n, %ymm\n
        .endr
        fld1
        call passes_on
        .irp register, rax, rcx, rdx, rsi, rdi, r8, r9, r10, r11
        cmp %rbx, %\register
        jne 9f
        .endr
        .irp n, 0, 1, 7, 8, 15
        vextractf128 $1, %ymm\n, %xmm2
        vcvtss2si %xmm2, %eax
        cmp %ebx, %eax
        jne 9f
        .endr
        fistpl -4(%rsp)
        cmpl $1, -4(%rsp)
        jne 9f
        dec %ebx
        jnz 0b

        call leaves_segment
        call stays_inside
        cmp $43, %rax
        jne 9f
        call gives_carry
        jnc 9f
        call has_table
        cmp $0xc3, %eax
        jne 9f
        mov $2000, %edi
        call counts_down
        call tail_if_zero
        inc %edi
        call tail_if_zero
        mov $3, %eax
        jmp 8f
9:      mov $1, %eax
8:      pop %rbx
        .cfi_def_cfa_offset 8
        ret
end main

        .section .note.GNU-stack, "", @progbits
