set(CMAKE_SYSTEM_NAME Generic)
set(CMAKE_SYSTEM_PROCESSOR arm)
set(CMAKE_C_COMPILER thenar-cc CACHE FILEPATH "The C compiler")
set(CMAKE_C_COMPILER_TARGET thumbv7em-none-eabihf)
set(CMAKE_C_FLAGS_INIT -mcpu=cortex-m4)
set(CMAKE_EXE_LINKER_FLAGS_INIT -fuse-ld=lld)
# There is no C library to link CMake's own trial programs with.
set(CMAKE_TRY_COMPILE_TARGET_TYPE STATIC_LIBRARY)
