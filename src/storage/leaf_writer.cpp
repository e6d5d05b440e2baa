#include "storage/leaf_writer.h"

#include <algorithm>
#include <bit>

#include "base/vector.h"

namespace skerry::storage {
namespace {

constexpr size_t kLeafKeyBytes = size_t{16} << 10;

// An insert or a delete rewrites the whole leaf, which argues for small ones. A scan pays for each chunk,
// which argues for many rows however wide the table is.
constexpr size_t kLeafBytesPerColumn = size_t{32} << 10;
constexpr size_t kLargestLeafBytes = size_t{512} << 10;

template <typename T>
void drop_front(std::vector<T>& items, size_t count) {
  items.erase(items.begin(), items.begin() + static_cast<ptrdiff_t>(count));
}

/// The largest shift at which every chunk stays within kChunkBytes.
size_t chunk_shift_for(std::span<const ValueView> values) {
  constexpr size_t kSmallestShift = std::bit_width(kChunkBytes / kLongestInlineBytes) - 1;
  std::array<size_t, (kBatchRows >> kSmallestShift)> sizes{};
  for (size_t i = 0; i < values.size(); ++i) sizes[i >> kSmallestShift] += string_size(values[i]);
  size_t shift = kSmallestShift;
  for (size_t count = sizes.size() / 2; count > 0; count /= 2, ++shift) {
    for (size_t i = 0; i < count; ++i) {
      sizes[i] = sizes[2 * i] + sizes[2 * i + 1];
      if (sizes[i] > kChunkBytes) return shift;
    }
  }
  return shift;
}

}  // namespace

LeafWriter::LeafWriter(PageWriter& pages, const TreeShape& shape)
    : pages_(pages),
      key_kind_(shape.key_kind),
      leaf_bytes_(std::clamp(shape.defaults.size() * kLeafBytesPerColumn, 2 * kLeafBytesPerColumn,
                             kLargestLeafBytes)),
      fill_per_value_byte_(kFull / leaf_bytes_),
      columns_(shape.defaults.size()) {}

void LeafWriter::add_row(Key key, std::span<const ValueView> values) {
  uint64_t bytes = 0;
  for (size_t column = 0; column < values.size(); ++column) {
    const ValueView value = values[column];
    bytes += is_long(value) ? long_value_ref(value).size : value.is_number() ? 8 : string_size(value);
    columns_[column].push_back(value);
  }
  const uint64_t fill = std::max(
      {kFull / kBatchRows, key.bytes.size() * (kFull / kLeafKeyBytes), bytes * fill_per_value_byte_});
  fill_through_.push_back((keys_.empty() ? fill_written_ : fill_through_.back()) + fill);
  keys_.push_back(key);
  // A leaf's worth is held back, so that flush() can even out the last two.
  while (!keys_.empty() && fill_of(keys_.size()) > 2 * kFull) write_leaf_of(rows_within(kFull));
}

size_t LeafWriter::rows_within(uint64_t fill) const {
  const auto end = std::ranges::partition_point(
      fill_through_, [&](uint64_t through) { return through - fill_written_ <= fill; });
  return std::max<size_t>(1, static_cast<size_t>(end - fill_through_.begin()));
}

void LeafWriter::flush(bool at_right_edge) {
  while (!keys_.empty()) {
    const uint64_t fill = fill_of(keys_.size());
    write_leaf_of(rows_within(at_right_edge || fill <= kFull ? kFull : fill / 2));
  }
  arenas_.clear();
}

void LeafWriter::write_leaf_of(size_t rows) {
  // Whole chunks only: a stub at the end of every leaf would cost a pointer and a header in each column.
  if (constexpr size_t kRound = 256; rows > kRound && rows + kRound < keys_.size()) rows -= rows % kRound;
  std::vector<LeafColumn> columns;
  chunks_.clear();
  for (std::vector<ValueView>& values : columns_) {
    columns.push_back(write_column({values.data(), rows}));
    drop_front(values, rows);
  }
  write_leaf(page_, key_kind_, {keys_.data(), rows}, columns, chunks_);
  leaves_->push_back({OwnedKey(keys_.front()), pages_.write(page_), rows});

  fill_written_ = fill_through_[rows - 1];
  drop_front(keys_, rows);
  drop_front(fill_through_, rows);
  rows_written_ += rows;
  while (!arenas_.empty() && arenas_.front().second <= rows_written_) arenas_.pop_front();
}

LeafColumn LeafWriter::write_column(std::span<const ValueView> values) {
  Zone zone;
  zone.include(values);
  const size_t shift = chunk_shift_for(values);
  const LeafColumn column{static_cast<uint32_t>(chunks_.size()),
                          static_cast<uint8_t>(shift),
                          zone.type,
                          0,
                          zone.smallest,
                          zone.largest};
  for (size_t first = 0; first < values.size(); first += size_t{1} << shift) {
    chunks_.push_back(
        write_chunk(values.subspan(first, std::min(size_t{1} << shift, values.size() - first))));
  }
  return column;
}

PageRef LeafWriter::write_chunk(std::span<const ValueView> values) {
  PageRef ref = pages_.write(chunk_writer_.encode(values));
  for (const ValueView value : values) {
    if (is_long(value)) ref.long_value_kib += (long_value_ref(value).size + 1023) / 1024;
  }
  return ref;
}

ValueView LeafWriter::place_long(ValueView value, Arena& arena) {
  const auto* ref = arena.make<PageRef>(pages_.write(value.bytes()));
  return {value.type() == Type::Text ? kLongText : kLongBlob,
          {reinterpret_cast<const char*>(ref), sizeof *ref}};
}

}  // namespace skerry::storage
