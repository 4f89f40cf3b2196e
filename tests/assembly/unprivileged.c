// CMSIS spells these without an offset, which A32 has after the brackets and Thumb within them.
// TEST: run a32 t32-pic
int main(void) {
    int word = 0x1234, copy, byte;
    __asm__("ldrt %0, %1" : "=&r"(copy) : "Q"(word));
    __asm__("strt %1, %0" : "=Q"(word) : "r"(copy + 1));
    __asm__("ldrbt %0, %1" : "=&r"(byte) : "Q"(word));
    return byte != 0x35;
}
