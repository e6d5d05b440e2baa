#pragma once

// What the engine needs of the operating system besides files.

#include <atomic>
#include <chrono>
#include <cstddef>
#include <cstdint>

namespace skerry::io {

/// How many forks lie between this process and the one that loaded the library. State made under another
/// value was inherited, and must be abandoned.
extern std::atomic<uint32_t> fork_depth;

/// Starts to keep `fork_depth`, and connects epochs to the system. Call before opening a database.
void set_up_process();

/// A descriptor whose locks stand for this process, and which a forked child therefore closes.
int open_lock_descriptor(const char* path);
void close_lock_descriptor(int descriptor);

/// Sleeps while `word`, which may lie in shared memory, equals `expected`. May return early.
void wait_on(std::atomic<uint32_t>& word, uint32_t expected, std::chrono::microseconds timeout);
void wake_one(std::atomic<uint32_t>& word);
void wake_all(std::atomic<uint32_t>& word);

/// Throws if little is left of this thread's stack. For code that recurses as deeply as its input is nested.
void check_stack_room();

/// Asks the processor only when first called, since that is slow in a virtual machine.
bool has_avx2();

size_t usable_cores();
size_t usable_memory_bytes();

inline constexpr size_t kHugePageBytes = size_t{2} << 20;

/// Memory straight from the system, in multiples of 64 KiB. It is aligned to kHugePageBytes and backed by
/// huge pages where that is possible.
void* map_memory(size_t size);
void unmap_memory(void* memory, size_t size);

/// Hands freed heap memory back to the system.
void return_free_memory();

uint64_t random_word();

}  // namespace skerry::io
