# Firmware for QEMU's mps2-an386 board, a Cortex-M4 with a floating-point unit:
#
#   cmake -B build --toolchain toolchain.cmake -DCMAKE_BUILD_TYPE=MinSizeRel
#   cmake --build build --target run
cmake_minimum_required(VERSION 3.21)
project(firmware C)

add_executable(firmware.elf board.c main.c start.c threads.c)
target_compile_options(firmware.elf PRIVATE -Wall -Wextra -ffreestanding -ffunction-sections -fdata-sections)
target_link_options(firmware.elf PRIVATE -nostdlib -Wl,--gc-sections -T ${CMAKE_CURRENT_SOURCE_DIR}/memory.ld)
set_target_properties(firmware.elf PROPERTIES LINK_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/memory.ld)

add_custom_target(run
  qemu-system-arm -M mps2-an386 -display none -serial stdio -semihosting -kernel $<TARGET_FILE:firmware.elf>
  USES_TERMINAL VERBATIM)
