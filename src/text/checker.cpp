// The table gives its words row by row and the index term by term. So each side sums a hash of every row and
// every occurrence into buckets by row id, where the two must cancel out.

#include "text/checker.h"

#include <algorithm>
#include <numeric>

#include "storage/checksum.h"
#include "text/dictionary.h"
#include "text/posting_cursor.h"
#include "text/snapshot.h"

namespace skerry::text {
namespace {

uint64_t mix(uint64_t value) {
  value = (value ^ value >> 31) * 0x9e3779b97f4a7c15U;
  return value ^ value >> 29;
}

uint64_t hash_of(int64_t rowid, uint64_t content, Position position) {
  return mix(mix(mix(static_cast<uint64_t>(rowid)) + content) + position);
}

uint64_t hash_row(int64_t rowid, std::span<const uint32_t> lengths) {
  return hash_of(rowid,
                 storage::checksum({reinterpret_cast<const char*>(lengths.data()), lengths.size_bytes()}),
                 UINT32_MAX);
}

uint64_t hash_entry(int64_t rowid, const EntryReader& entry) {
  uint64_t sum = hash_row(rowid, entry.lengths());
  entry.for_each_term([&](std::string_view term, Position position) {
    sum += hash_of(rowid, storage::checksum(term), position);
  });
  return sum;
}

class Checker {
 public:
  Checker(const Settings& settings, const catalog::SearchView& view, FunctionRef<void(std::string)> report)
      : settings_(settings), view_(view), report_(report), snapshot_(settings) {}

  void check(catalog::SearchIndex::Entries entries) {
    std::vector<std::pair<int64_t, uint64_t>> changed;
    snapshot_.open(view_, [&](int64_t rowid, const EntryReader& entry) {
      changed.emplace_back(rowid, hash_entry(rowid, entry));
    });
    if (!snapshot_.stamp().is_current()) {
      report_("another version of libstemmer or utf8proc calls for REINDEX of");
      return;
    }
    buckets_.resize(std::bit_ceil(std::clamp<uint64_t>(snapshot_.rows(), kFewestBuckets, kMostBuckets)));
    for (const auto& [rowid, hash] : changed) bucket_of(rowid).sum += hash;
    for (const Source& source : snapshot_.sources()) {
      add_rows(source);
      add_terms(source);
    }
    uint64_t rows = 0;
    entries([&](int64_t rowid, std::string_view entry) {
      ++rows;
      subtract(rowid, entry,
               std::ranges::binary_search(changed, rowid, {}, &std::pair<int64_t, uint64_t>::first));
    });
    if (rows != snapshot_.rows()) report_("wrong # of entries in");
    if (knows_words_) report_sums();
  }

 private:
  static constexpr size_t kFewestBuckets = 1024;
  static constexpr size_t kMostBuckets = 1 << 17;
  struct Bucket {
    uint64_t sum = 0;
    /// The table's rows in it, and one of them.
    uint64_t rows = 0;
    int64_t rowid = 0;
  };

  Bucket& bucket_of(int64_t rowid) { return buckets_[static_cast<uint64_t>(rowid) & (buckets_.size() - 1)]; }

  void add_rows(const Source& source) {
    const Segment& segment = *source.segment;
    RowTable rows = source.rows();
    std::vector<uint64_t> words(settings_.columns);
    std::vector<uint32_t> lengths(settings_.columns);
    Doc live_rows = 0;
    int64_t previous = 0;
    for (Doc doc = 0; doc < segment.rows; ++doc) {
      const int64_t rowid = rows.rowid(doc);
      expect_sound(doc == 0 ? rowid == segment.first_rowid : rowid > previous, "the order of its rows");
      previous = rowid;
      if (rows.is_deleted(doc)) continue;
      ++live_rows;
      rows.read_column_lengths(doc, lengths.data());
      uint32_t length = 0;
      rows.read_lengths({&doc, 1}, settings_.all_columns(), &length);
      expect_sound(length == std::accumulate(lengths.begin(), lengths.end(), uint64_t{0}),
                   "the length of a row");
      for (size_t column = 0; column < words.size(); ++column) words[column] += lengths[column];
      if (!std::ranges::binary_search(source.hidden, doc)) bucket_of(rowid).sum += hash_row(rowid, lengths);
    }
    expect_sound(previous == segment.last_rowid && live_rows == segment.live_rows() && words == segment.words,
                 "the counts of a segment");
  }

  void add_terms(const Source& source) {
    RowTable rows = source.rows();
    std::string previous;
    Arena arena;
    for (TermCursor terms(*source.segment, source.pages); terms.next(); previous = terms.term().bytes) {
      arena.clear();
      expect_sound(terms.term().bytes > previous &&
                       find_term(*source.segment, source.pages, terms.term(), arena) == terms.value(),
                   "the order of its terms");
      const PostingList list(terms.value(), source.pages, source.segment->rows);
      const uint64_t term_hash = storage::checksum(terms.term().bytes);
      size_t count = 0;
      cursor_.open(list, settings_);
      for_each_block(cursor_, [&] {
        count += cursor_.docs().size();
        check_bounds(*source.segment, rows, list);
        add_block(source, rows, term_hash);
      });
      expect_sound(count == list.rows(), "the count of a posting list");
    }
  }

  void check_bounds(const Segment& segment, RowTable& rows, const PostingList& list) {
    constexpr double kRoundingAllowance = 1 + 1e-9;
    if (list.is_short()) return;
    const std::span<const Doc> docs = cursor_.docs();
    const auto reference = static_cast<double>(segment.reference_length);
    const Ceiling ceiling(settings_, segment, reference);
    const double most =
        std::min(ceiling(cursor_.bound()), ceiling(list.chunk(list.find_chunk(docs[0])).bound));
    const LengthNorm norm(settings_, reference);
    std::array<uint32_t, kBlockRows> lengths;
    rows.read_lengths(docs, settings_.all_columns(), lengths.data());
    const double* frequencies = cursor_.frequencies(settings_.all_columns());
    for (size_t i = 0; i < docs.size(); ++i)
      expect_sound(saturation(frequencies[i], norm(lengths[i])) <= most * kRoundingAllowance,
                   "a bound on scores");
  }

  void add_block(const Source& source, RowTable& rows, uint64_t term_hash) {
    const std::span<const Doc> docs = cursor_.docs();
    std::array<int64_t, kBlockRows> rowids;
    std::array<bool, kBlockRows> are_deleted;
    rows.read_rowids(docs, rowids.data());
    rows.read_deleted(docs, are_deleted.data());
    occurrences_.clear();
    cursor_.read_occurrences(occurrences_);
    size_t row = 0;
    for (const Occurrence occurrence : occurrences_) {
      while (docs[row] != doc_of(occurrence)) ++row;
      if (are_deleted[row] || std::ranges::binary_search(source.hidden, docs[row])) continue;
      bucket_of(rowids[row]).sum += hash_of(rowids[row], term_hash, position_of(occurrence));
    }
  }

  void subtract(int64_t rowid, std::string_view entry, bool is_changed) {
    const auto holds_row = [rowid](const Source& source) {
      RowTable rows = source.rows();
      return find_live_row(source, rows, rowid).has_value();
    };
    if (!is_changed && std::ranges::none_of(snapshot_.sources(), holds_row)) {
      report_("row " + std::to_string(rowid) + " missing from");
      return;
    }
    knows_words_ &= !entry.empty();
    if (entry.empty()) return;
    Bucket& bucket = bucket_of(rowid);
    bucket.sum -= hash_entry(rowid, EntryReader(entry, settings_.columns));
    ++bucket.rows;
    bucket.rowid = rowid;
  }

  void report_sums() {
    bool has_unnamed = false;
    for (const Bucket& bucket : buckets_) {
      if (bucket.sum != 0 && bucket.rows == 1)
        report_("wrong words for row " + std::to_string(bucket.rowid) + " in");
      has_unnamed |= bucket.sum != 0 && bucket.rows != 1;
    }
    if (has_unnamed) report_("wrong words in");
  }

  const Settings& settings_;
  const catalog::SearchView& view_;
  FunctionRef<void(std::string)> report_;
  Snapshot snapshot_;
  std::vector<Bucket> buckets_;
  bool knows_words_ = true;
  PostingCursor cursor_;
  std::vector<Occurrence> occurrences_;
};

}  // namespace

void check_index(const Settings& settings, const catalog::SearchView& view,
                 catalog::SearchIndex::Entries entries, FunctionRef<void(std::string)> report) {
  try {
    Checker(settings, view, report).check(entries);
  } catch (const Error& error) {
    if (error.code() != ErrorCode::Corrupt) throw;
    report(error.what() + std::string(", in"));
  }
}

}  // namespace skerry::text
