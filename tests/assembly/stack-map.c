// The callee of a patch point finds its record by its return address, and reads every live value where that says.
// TEST: run m0 m4 a32 O0 O2 Oz with:stack-map.sites.ll
#include <stdint.h>

struct location { uint8_t kind, reserved; uint16_t size, reg, reserved2; int32_t number; };
struct record { uint64_t id; uint32_t offset; uint16_t flags, count; struct location locations[]; };
struct map {
    uint32_t version, functions, constant_count, records;
    struct { uint64_t address, frame_bytes, records; } function;
    uint64_t constants[];
};
enum { REGISTER = 1, DIRECT, INDIRECT, CONSTANT, CONSTANT_INDEX, RESERVED_BYTES = 12, VALUES = 16 };

const struct map *stack_map(void);
int sites(int, int (*)(int));
int values[VALUES];
static int kinds_seen;

/// Hands the caller's registers to `inspect`, by their DWARF numbers.
__attribute__((naked)) int probe(int x) {
    __asm__("mov r1, ip\n mov r2, sp\n mov r3, lr\n push {r1-r3, lr}\n"
            "mov r1, r10\n mov r2, r11\n push {r1, r2}\n mov r1, r8\n mov r2, r9\n push {r1, r2}\n push {r0-r7}\n"
            "mov r1, sp\n bl inspect\n add sp, #60\n pop {pc}");
}

static int holds(const struct map *map, const struct location *at, const uint32_t *registers, int64_t wanted) {
    kinds_seen |= 1 << at->kind;
    switch (at->kind) {
    case REGISTER: return (int32_t)registers[at->reg] == wanted;
    case DIRECT:
    case INDIRECT: return *(int32_t *)(registers[at->reg] + at->number) == wanted;
    case CONSTANT: return at->number == wanted;
    default: return (int64_t)map->constants[at->number] == wanted;
    }
}

/// Adds 1 if all is right.
int inspect(int x, const uint32_t *registers) {
    const struct map *map = stack_map();
    const struct record *record = (const struct record *)(map->constants + map->constant_count);
    for (unsigned i = 0; i < map->records; i++) {
        const struct location *at = record->locations;
        if (map->function.address + record->offset + RESERVED_BYTES == registers[14]) {
            int right = record->count == VALUES + 3;
            for (int value = 0; value < VALUES; value++) right &= holds(map, at++, registers, values[value]);
            return x + (right && holds(map, at, registers, -9) && holds(map, at + 1, registers, 0x0123456789abcdef)
                        && at[2].kind == DIRECT && holds(map, at + 2, registers, 40));
        }
        record = (const struct record *)(((uintptr_t)(at + record->count) + 7) / 8 * 8 + 8);
    }
    return x;
}

int main(void) {
    for (int value = 0; value < VALUES; value++) values[value] = 1000 + 37 * value;
    const struct map *map = stack_map();
    if (map->version != 3 || map->functions != 1 || map->records != 3 || map->function.frame_bytes % 8) return 1;
    return sites(40, probe) != 42 ? 2 : kinds_seen & 1 << INDIRECT ? 0 : 3;
}
