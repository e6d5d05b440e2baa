#include "storage/packed.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "storage/packed.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace skerry::storage::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

/// Returns how many it did: whole vectors only.
template <typename Narrow>
size_t widen(const char* data, size_t count, uint64_t base, uint64_t* out) {
  const hn::ScalableTag<uint64_t> wide;
  const hn::Rebind<uint32_t, decltype(wide)> words;
  const hn::Rebind<Narrow, decltype(wide)> narrow;
  const auto* from = reinterpret_cast<const Narrow*>(data);
  const size_t lanes = hn::Lanes(wide);
  size_t done = 0;
  // A scan's next chunk usually lies right behind this one.
  constexpr size_t kPrefetchBytes = 4096;
  HWY_UNROLL(4)
  for (; done + lanes <= count; done += lanes) {
    __builtin_prefetch(reinterpret_cast<const char*>(from + done) + kPrefetchBytes, 0, 2);
    const auto packed = hn::LoadU(narrow, from + done);
    hn::Vec<decltype(wide)> values;
    if constexpr (sizeof(Narrow) == 8) {
      values = packed;
    } else if constexpr (sizeof(Narrow) == 4) {
      values = hn::PromoteTo(wide, packed);
    } else {
      values = hn::PromoteTo(wide, hn::PromoteTo(words, packed));
    }
    hn::StoreU(hn::Add(values, hn::Set(wide, base)), wide, out + done);
  }
  return done;
}

size_t unpack_vectors(const char* data, size_t width, size_t count, uint64_t base, uint64_t* out) {
  switch (width) {
    case 1:
      return widen<uint8_t>(data, count, base, out);
    case 2:
      return widen<uint16_t>(data, count, base, out);
    case 4:
      return widen<uint32_t>(data, count, base, out);
    case 8:
      return widen<uint64_t>(data, count, base, out);
    default:
      return 0;
  }
}

}  // namespace skerry::storage::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace skerry::storage {

HWY_EXPORT(unpack_vectors);

void PackedIntegers::unpack(size_t first, size_t count, uint64_t base, int64_t* out) const {
  constexpr size_t kFewestForVectors = 16;
  size_t done = 0;
  if (count >= kFewestForVectors) {
    done = HWY_DYNAMIC_DISPATCH(unpack_vectors)(data_ + first * width_, width_, count, base,
                                                reinterpret_cast<uint64_t*>(out));
  }
  const PackedIntegers self = *this;  // a local, which the stores below cannot alias
  for (; done < count; ++done) out[done] = static_cast<int64_t>(base + self[first + done]);
}

}  // namespace skerry::storage
#endif
