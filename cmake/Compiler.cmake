# Language, warnings and build speed. There is no -march flag: kernels pick their instruction set at run time.

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
set(CMAKE_ARCHIVE_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)

add_compile_options(-Wall -Wextra -Wshadow)
if(CMAKE_CXX_COMPILER_ID STREQUAL GNU AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 13)
  add_compile_options(-Wno-restrict)  # GCC 12 reports it falsely for plain std::string assignments.
endif()

if(SKERRY_SANITIZERS)
  add_compile_options(-fsanitize=${SKERRY_SANITIZERS} -fno-sanitize-recover=all -fno-omit-frame-pointer)
  add_link_options(-fsanitize=${SKERRY_SANITIZERS})
endif()

find_program(SKERRY_CCACHE ccache)
if(SKERRY_CCACHE AND NOT CMAKE_CXX_COMPILER_LAUNCHER)
  set(CMAKE_CXX_COMPILER_LAUNCHER ${SKERRY_CCACHE})
endif()

find_program(SKERRY_MOLD ld.mold)
if(SKERRY_MOLD)
  include(CheckLinkerFlag)
  # -B lets the compiler find the linker later, whatever PATH is then.
  cmake_path(GET SKERRY_MOLD PARENT_PATH mold_folder)
  check_linker_flag(CXX "-B${mold_folder};-fuse-ld=mold" SKERRY_MOLD_WORKS)
  if(SKERRY_MOLD_WORKS)
    # Otherwise mold returns while a child of it still has the program open, which then cannot be run.
    add_link_options(-B${mold_folder} -fuse-ld=mold LINKER:--no-fork)
  endif()
endif()

# Every shared library costs start-up time, used or not.
add_link_options(LINKER:--as-needed)
