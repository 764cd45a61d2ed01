/* Builds the file that SNN_DEVICE_CODE names into the program. */
    .section .rodata
    .balign 16
    .globl snn_device_code
    .hidden snn_device_code
snn_device_code:
    .incbin SNN_DEVICE_CODE
    .byte 0
    .section .note.GNU-stack, "", %progbits
