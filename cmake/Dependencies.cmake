# Finds every outside library, and reports all that are missing at once.
#
# For the library: fmt::fmt-header-only, hwy::hwy, Threads::Threads, skerry_xxhash and skerry_fast_float.

set(missing_packages "")
macro(skerry_require found debian_package)
  if(NOT ${found})
    list(APPEND missing_packages ${debian_package})
  endif()
endmacro()

# Found by header, because not every distribution ships a CMake package for these.
macro(skerry_header_library target header debian_package)
  find_path(${target}_INCLUDE_DIR ${header})
  skerry_require(${target}_INCLUDE_DIR ${debian_package})
  add_library(${target} INTERFACE IMPORTED GLOBAL)
  target_include_directories(${target} INTERFACE ${${target}_INCLUDE_DIR})
endmacro()

find_package(Threads REQUIRED)
find_package(fmt 9 CONFIG QUIET)
skerry_require(fmt_FOUND libfmt-dev)
find_package(hwy CONFIG QUIET)
skerry_require(hwy_FOUND libhwy-dev)
skerry_header_library(skerry_xxhash xxhash.h libxxhash-dev)
target_compile_definitions(skerry_xxhash INTERFACE XXH_INLINE_ALL)
skerry_header_library(skerry_fast_float fast_float/fast_float.h libfast-float-dev)

# The text index loads utf8proc at the first character that is not ASCII. It finds Snowball's libstemmer, which
# conda-forge lacks, only when it runs, so a build needs none.
skerry_header_library(skerry_utf8proc_headers utf8proc.h libutf8proc-dev)
find_library(SKERRY_LIBUTF8PROC utf8proc)
skerry_require(SKERRY_LIBUTF8PROC libutf8proc-dev)

# PCRE2 is loaded with the first regular expression.
skerry_header_library(skerry_pcre2_headers pcre2.h libpcre2-dev)
find_library(SKERRY_LIBPCRE2 pcre2-8)
skerry_require(SKERRY_LIBPCRE2 libpcre2-dev)

# These are loaded for the first compressed file.
skerry_header_library(skerry_zlib_headers zlib.h zlib1g-dev)
find_library(SKERRY_LIBZ z)
skerry_require(SKERRY_LIBZ zlib1g-dev)
skerry_header_library(skerry_zstd_headers zstd.h libzstd-dev)
find_library(SKERRY_LIBZSTD zstd)
skerry_require(SKERRY_LIBZSTD libzstd-dev)

# The shell loads libedit itself, and only on a terminal.
skerry_header_library(skerry_libedit_headers histedit.h libedit-dev)
find_library(SKERRY_LIBEDIT edit)
skerry_require(SKERRY_LIBEDIT libedit-dev)

# It loads SQLite too, and only to import or export.
find_package(SQLite3 QUIET)
skerry_require(SQLite3_FOUND libsqlite3-dev)
if(SQLite3_FOUND AND NOT TARGET SQLite3::SQLite3)
  add_library(SQLite3::SQLite3 ALIAS SQLite::SQLite3)  # Its name before CMake 4.3.
endif()
skerry_header_library(skerry_sqlite_headers sqlite3.h libsqlite3-dev)

# For `skerry notes`, `skerry mcp` and skerry-bench.
find_package(nlohmann_json 3 CONFIG QUIET)
skerry_require(nlohmann_json_FOUND nlohmann-json3-dev)
find_package(CLI11 2 CONFIG QUIET)
skerry_require(CLI11_FOUND libcli11-dev)
find_package(yaml-cpp CONFIG QUIET)
skerry_require(yaml-cpp_FOUND libyaml-cpp-dev)
if(yaml-cpp_FOUND AND NOT TARGET yaml-cpp::yaml-cpp)
  add_library(yaml-cpp::yaml-cpp ALIAS yaml-cpp)  # Its name before 0.8.
endif()
skerry_header_library(skerry_cmark_headers cmark-gfm.h libcmark-gfm-dev)
find_library(SKERRY_LIBCMARK cmark-gfm)
skerry_require(SKERRY_LIBCMARK libcmark-gfm-dev)

if(SKERRY_BUILD_TESTS)
  find_package(GTest CONFIG QUIET)
  skerry_require(GTest_FOUND libgtest-dev)
endif()

if(missing_packages)
  list(REMOVE_DUPLICATES missing_packages)
  list(JOIN missing_packages " " missing_packages)
  message(FATAL_ERROR "Libraries are missing. On Debian or Ubuntu:\n  apt-get install ${missing_packages}\n"
                      "With micromamba, mamba or conda on PATH, ./dev installs them for you.")
endif()
