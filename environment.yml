name: skerry
channels:
  - conda-forge
dependencies:
  # Tools
  - gxx=15
  - cmake
  - ninja
  - ccache
  - mold
  - clang-tools=22
  - clang-22 # Only for the built-in headers that clang-tidy reads.
  - gtest
  # Core
  - libhwy
  - xxhash
  - fmt
  - fast_float
  - libutf8proc
  - pcre2
  - zlib
  - zstd
  # Modules
  - libarrow=23
  - libparquet
  - simdjson
  - onnxruntime-cpp=*=*cpu
  - libcurl
  - openssl
  # Programs
  - cli11
  - cmark-gfm
  - nlohmann_json
  - libedit
  - yaml-cpp
  # The shard router
  - libpq
  - mariadb-connector-c
  - libhiredis
  # Peers and test oracles
  - libsqlite
